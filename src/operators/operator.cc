#include "src/operators/operator.h"

#include "src/platform/parallel.h"

smx_status smx_run_operator_with_executor(smx_operator_t op, const smx_executor* executor) {
  SMX_REQUIRE(op != nullptr, "op is NULL");
  SMX_CHECK(op->run != nullptr, smx_status_invalid_state, "op, from %s, was run before any setup succeeded", op->maker);
  return op->run(*op, executor);
}

smx_status smx_run_operator(smx_operator_t op, pthreadpool_t threadpool) {
  if (op == nullptr || threadpool == nullptr) return smx_run_operator_with_executor(op, nullptr);
  const smx_executor executor = smx::pool_executor(threadpool, op->flags);
  return smx_run_operator_with_executor(op, &executor);
}

smx_status smx_delete_operator(smx_operator_t op) {
  if (op != nullptr) op->allocator.deallocate(op->allocator.context, op);
  return smx_status_success;
}
