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
  bool changes_logits() const { return scale != 1 || soft_cap != 0 || has(kBias) || has(kMask) || has(kSinks); }
  size_t offset(size_t i) const { return offsets.index_at(static_cast<ptrdiff_t>(i) * offsets_stride); }

  // Some rows leave the `packed` kernel sooner, because the `rows` kernel skips what is out of bounds, and applies a
  // scale and a bias itself.
  size_t longest_packed() const {
    const bool is_plain = !is_log() && !changes_logits() && compute->lanes > 2;
    return (is_bounded() ? kPackedVectors / 2 : is_plain ? 2 * kPackedVectors : kPackedVectors) * compute->lanes;
  }

  // The channels that the bounds leave live in the row that is `row` steps of the innermost loop from `position`.
  Range live_range(const Position& position, size_t row) const {
    const auto offset_of = [&](Operand operand) {
      return position[operand] + static_cast<ptrdiff_t>(row) * rows.innermost().strides[operand];
    };
    const size_t length = has(kLengths) ? operands[kLengths].index_at(offset_of(kLengths)) : channels.count();
    const bool is_causal = (flags & SMX_FLAG_CAUSAL) != 0;
    if (!is_causal && window == 0) return {0, length};
    // The planner has clamped the offset and the window, so nothing overflows.
    const int64_t key = offset_of(kQuery) + query_offset;
    const auto clamp = [&](int64_t k) {
      return static_cast<size_t>(std::clamp<int64_t>(k, 0, static_cast<int64_t>(length)));
    };
    const auto reach = static_cast<int64_t>(window);
    return {window != 0 ? clamp(key + 1 - reach) : 0, clamp(key + (is_causal ? 1 : reach))};
  }
};

inline size_t numbers_in(const SoftmaxPlan& plan, size_t bytes) {
  return plan.compute->number_size == sizeof(float) ? bytes / sizeof(float) : bytes / sizeof(double);
}

// Leaves `plan` as it was if it fails. `flags` join those of the options.
smx_status plan_softmax(const smx_input* input, const smx_output* output, int32_t axis,
                        const smx_softmax_options* options, uint32_t flags, SoftmaxPlan& plan);

smx_status run_softmax(const SoftmaxPlan& plan, const smx_executor* executor);

}  // namespace smx
