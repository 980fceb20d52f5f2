// The life of a subgraph or runtime: an object whose `allocator` member also holds the object itself.
#pragma once

#include <new>

#include "smxpack.h"
#include "src/platform/allocator.h"
#include "src/platform/error.h"

namespace smx::subgraph {

template <class Object>
smx_status delete_object(Object* object) {
  if (object == nullptr) return smx_status_success;
  const smx_allocator allocator = object->allocator;
  object->~Object();
  allocator.deallocate(allocator.context, object);
  return smx_status_success;
}

// Hands the object out only if build(object) succeeds.
template <class Object, class Build>
smx_status create_object(Object** object_out, const Build& build) {
  const smx_allocator allocator = current_allocator();
  void* memory = allocator.allocate(allocator.context, sizeof(Object));
  SMX_CHECK(memory, smx_status_out_of_memory, "cannot allocate %zu bytes", sizeof(Object));
  auto* object = new (memory) Object{allocator};
  const smx_status status = build(*object);
  if (status == smx_status_success) {
    *object_out = object;
  } else {
    delete_object(object);
  }
  return status;
}

}  // namespace smx::subgraph
