// Moves parts of a softmax's tensors into and out of blocks in the compute type, applying its options on the way in.
#pragma once

#include "src/operators/softmax-plan.h"

namespace smx {

class Stager {
 public:
  // A block's room, which is a little more than 4,096 floats so that such a row can have a sink.
  static constexpr size_t kBytes = (16 << 10) + 64;

  explicit Stager(const SoftmaxPlan& plan) : plan_(plan) {}  // NOLINT(*-member-init)

  static size_t capacity(const SoftmaxPlan& plan) { return numbers_in(plan, kBytes); }
  std::byte* logits(size_t index = 0) { return numbers_ + index * plan_.compute->number_size; }
  // As large as the logits, and right after them. Only the load of a bias uses it.
  std::byte* spare() { return numbers_ + kBytes; }

  // Fills a block with the finished logits from `position` on; a step along its rows is `down`, and within one `along`.
  void load(const Block& block, const Position& position, const Position& down, const Position& along);
  // Takes a block's row 0 as channels `range` of the row at `position`, and so on down plan.rows' innermost loop.
  void load_rows(const Block& block, const Position& position, Range range);

 private:
  alignas(64) std::byte numbers_[2 * kBytes];

  const SoftmaxPlan& plan_;
};

// Puts the sinks of the rows from `position` on into a block of one column.
void load_sinks(const SoftmaxPlan& plan, const Block& block, const Position& position);

// The counterparts of Stager::load and load_rows.
void store(const SoftmaxPlan& plan, const Block& block, const Position& position, const Position& down,
           const Position& along);
void store_rows(const SoftmaxPlan& plan, const Block& block, const Position& position, Range range);

// Whether an operand can serve a kernel as numbers, where it is.
bool holds_numbers(const SoftmaxPlan& plan, Operand operand, const Position& along);

// The kernels that can take the input's rows as their logits, where they are. Null if the rows must be staged.
const SoftmaxKernels* direct_reader(const SoftmaxPlan& plan);

// Whether kernels can write numbers straight to the output's rows.
inline bool writes_directly(const SoftmaxPlan& plan) {
  return plan.channels.depth() == 1 && holds_numbers(plan, kOutput, plan.channels.innermost().strides);
}

inline Block one_row(void* data, size_t length) { return {data, 1, length, static_cast<ptrdiff_t>(length)}; }

// Blocks are meant to stay in the cache.
inline uint32_t block_flags(const SoftmaxPlan& plan) { return plan.flags & ~kFlagStream; }

inline void settle_nans(const SoftmaxPlan& plan, const Block& block, bool any_nan) {
  if (any_nan && (plan.flags & SMX_FLAG_NAN_ROWS_ZERO) != 0) plan.compute->zero_nans(block);
}

}  // namespace smx
