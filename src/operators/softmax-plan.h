// A softmax call with its arguments checked, its shape collapsed and its route chosen.
#pragma once

#include "src/operators/loops.h"
#include "src/operators/tensor.h"
#include "src/ukernels/kernels.h"

namespace smx {

constexpr uint32_t kRowFlags = SMX_FLAG_LOG | SMX_FLAG_MASKED_ROWS_NAN | SMX_FLAG_NAN_ROWS_ZERO;
constexpr uint32_t kSoftmaxFlags = kRowFlags | SMX_FLAG_FLATTEN_FROM_AXIS | SMX_FLAG_CAUSAL | SMX_FLAG_INVERT_MASK;

// What is walked in step. kQuery is no tensor: its offset is the row's query index.
enum Operand : uint8_t { kInput, kOutput, kBias, kMask, kLengths, kSinks, kQuery, kOperandCount };
using Position = Offsets<kOperandCount>;

// Channels [begin, end) of a row.
struct Range {
  size_t begin, end;

  size_t length() const { return end - begin; }
};

struct SoftmaxPlan {
  // The choice depends on types, options, channel count and layout, but not on how many rows there are. Where it does
  // (kPacked or kStagedRows, by the stride between rows) both give the same bits.
  enum class Route : uint8_t { kNothing, kPacked, kRows, kColumns, kStagedRows, kStagedColumns };
  Route route;

  const ComputeKernels* compute;
  // Those for the input's type if the route is direct, and for the compute type if it is staged.
  const SoftmaxKernels* kernels;
  uint32_t flags;

  Elements operands[kQuery];
  Loops<kOperandCount> rows, channels;
  // The column routes take this loop out of `rows`.
  Loops<kOperandCount>::Loop inner;

  double input_scale, input_zero_point, output_scale, output_zero_point;
  double scale, soft_cap, mask_value;
  smx_mask_mode mask_mode;
  int64_t query_offset;
  size_t window;
  Elements offsets;
  ptrdiff_t offsets_stride;
  size_t sequences;

  bool has(Operand operand) const { return operands[operand].is_present(); }
  std::byte* at(Operand operand, const Position& position) const { return operands[operand].at(position[operand]); }
  bool is_log() const { return (flags & SMX_FLAG_LOG) != 0; }
  bool is_bounded() const { return (flags & SMX_FLAG_CAUSAL) != 0 || window != 0 || has(kLengths); }
  size_t offset(size_t i) const { return offsets.index_at(static_cast<ptrdiff_t>(i) * offsets_stride); }

  // Bounded rows leave the `packed` kernel sooner, because the `rows` kernel skips what is out of bounds.
  size_t longest_packed() const { return (is_bounded() ? kPackedVectors / 2 : kPackedVectors) * compute->lanes; }

  // The channels that the bounds leave live in the row at `position`.
  Range live_range(const Position& position) const;
};

inline size_t numbers_in(const SoftmaxPlan& plan, size_t bytes) {
  return plan.compute->number_size == sizeof(float) ? bytes / sizeof(float) : bytes / sizeof(double);
}

// Leaves `plan` as it was if it fails. `flags` join those of the options.
smx_status plan_softmax(const smx_input* input, const smx_output* output, int32_t axis,
                        const smx_softmax_options* options, uint32_t flags, SoftmaxPlan& plan);

smx_status run_softmax(const SoftmaxPlan& plan, const smx_executor* executor);

}  // namespace smx
