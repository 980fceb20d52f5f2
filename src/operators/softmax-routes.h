// The ways in which a SoftmaxPlan reaches the kernels. Direct routes hand them the caller's memory; staged routes go
// through blocks in the compute type.
#pragma once

#include "src/operators/softmax-plan.h"

namespace smx {

// Rows longer than this are taken in two passes, in segments that threads can share.
constexpr size_t kLongRow = size_t{1} << 18;

// An address to prefetch from, which may lie outside the tensor.
inline const void* ahead_of(const std::byte* base, ptrdiff_t bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes);  // NOLINT(*-no-int-to-ptr)
}

// The rows of a stretch of plan.rows, from `position` on. A long row is shared out to `executor`.
void run_rows(const SoftmaxPlan& plan, const Position& position, size_t count, const smx_executor* executor);
void run_staged_rows(const SoftmaxPlan& plan, const Position& position, size_t count, const smx_executor* executor);

// The live channels of one row, of either route, in two passes.
void run_long_row(const SoftmaxPlan& plan, const Position& position, Range live, const smx_executor* executor);

// Some of the sequences of the row at `position`.
void run_sequences(const SoftmaxPlan& plan, const Position& position, Range sequences, const smx_executor* executor);
void run_staged_sequences(const SoftmaxPlan& plan, const Position& position, Range sequences,
                          const smx_executor* executor);

// `width` columns of each of a stretch of slices.
void run_columns(const SoftmaxPlan& plan, const Position& position, size_t slices, size_t width);
void run_staged_columns(const SoftmaxPlan& plan, const Position& position, size_t slices, size_t width);

// The longest row that run_rows takes in one piece.
size_t longest_direct_row(const SoftmaxPlan& plan);

// Whether the innermost loop of plan.rows is better staged as columns than gathered as rows.
bool fits_staged_columns(const SoftmaxPlan& plan);

// Writes one number to some channels of the row at `position`.
void fill_output(const SoftmaxPlan& plan, const Position& position, Range range, double value);

}  // namespace smx
