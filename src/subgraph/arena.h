// The one block of memory that a runtime's intermediate values share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// Which values share a slot depends on their lifetimes alone and is settled once. A change of shapes only resizes the
// slots, so both take linear time.
class Arena {
 public:
  explicit Arena(const smx_allocator& allocator) : allocator_(allocator), tenants_(allocator), slots_(allocator) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { release(); }

  // Records every value's lifetime, and gives each intermediate one a slot.
  smx_status plan(Graph& graph);

  // Points the intermediate values at room for their shapes, growing the block only if it is too small.
  smx_status place(Array<Value>& values);

 private:
  struct Tenant {
    ValueId id;
    uint32_t slot;
  };
  struct Slot {
    size_t offset, bytes;
  };

  void release();

  const smx_allocator& allocator_;
  Array<Tenant> tenants_;
  Array<Slot> slots_;
  std::byte* block_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace smx::subgraph
