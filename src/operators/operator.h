// What all operator objects share. Each kind derives from smx_operator, adds its plan, and names its create call in
// a static member kMaker.
#pragma once

#include <new>
#include <type_traits>

#include "src/operators/tensor.h"
#include "src/platform/allocator.h"

struct smx_operator {
  // The kMaker of its kind.
  const char* maker;
  uint32_t flags;
  smx_allocator allocator;
  // Null until a setup succeeds.
  smx_status (*run)(const smx_operator& op, const smx_executor* executor);
};

namespace smx {

// Makes an operator of the kind Op. All other arguments must have been checked.
template <class Op>
smx_status create_operator(uint32_t flags, uint32_t allowed_flags, smx_operator_t* op_out) {
  static_assert(std::is_trivially_destructible_v<Op> && alignof(Op) <= alignof(double));
  SMX_REQUIRE(op_out != nullptr, "op_out is NULL");
  SMX_TRY(check_flags(flags, allowed_flags | SMX_FLAG_YIELD_WORKERS));
  const smx_allocator allocator = current_allocator();
  void* memory = allocator.allocate(allocator.context, sizeof(Op));
  SMX_CHECK(memory != nullptr, smx_status_out_of_memory, "%s could not allocate %zu bytes", Op::kMaker, sizeof(Op));
  *op_out = new (memory) Op;
  **op_out = {Op::kMaker, flags, allocator, nullptr};
  return smx_status_success;
}

// Checks that a setup call was given an operator of its own kind.
template <class Op>
smx_status check_operator(const smx_operator* op) {
  SMX_REQUIRE(op != nullptr, "op is NULL");
  SMX_REQUIRE(op->maker == Op::kMaker, "op comes from %s, but this call takes one from %s", op->maker, Op::kMaker);
  return smx_status_success;
}

}  // namespace smx
