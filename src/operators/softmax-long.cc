// Rows that are taken in two passes over pieces, which threads can share: one to sum a row, and one to write it.
#include <atomic>
#include <cmath>

#include "src/operators/long-row.h"
#include "src/operators/softmax-routes.h"
#include "src/operators/stager.h"
#include "src/operators/total.h"

namespace smx {
namespace {

class LongRow {
 public:
  LongRow(const SoftmaxPlan& plan, const Position& position, Range live, const smx_executor* executor)
      : plan_(plan), position_(position), live_(live), executor_(executor), reader_(direct_reader(plan)) {}

  // Assumes the usual frame, as the `rows` kernel does. If the sum disproves that, it returns false and the input is
  // intact.
  bool try_usual() const {
    // The first logits tell of most rows that would fail.
    constexpr size_t kSample = 16;
    {
      const FloatingPointScope scope;
      const size_t count = std::min(kSample, live_.length());
      if (!plan_.compute->proves_usual(add_usual(0, count, nullptr), 1)) return false;
    }
    const bool keeps_terms = writes_directly(plan_) && (plan_.flags & kFlagStream) == 0 &&
                             plan_.operands[kInput].data != plan_.operands[kOutput].data;
    const double sum = sum_usual(keeps_terms);
    if (!plan_.compute->proves_usual(sum, live_.length() + 1)) return false;
    if (keeps_terms) {
      write_in_pieces(live_.length(), kDirectPiece, executor_, [&](size_t first, size_t count) {
        plan_.kernels->vscale(at(kOutput, first), count, sum, at(kOutput, first));
      });
    } else {
      write(false, [&](const void* x, void* y, size_t count, uint32_t flags) {
        plan_.kernels->vexpscale(x, y, count, sum, flags);
      });
    }
    fill_sides(0);
    return true;
  }

  void run_carefully() const {
    const Partial whole = measure();
    const bool is_nan =
        std::isnan(whole.rest) || (whole.max == -INFINITY && (plan_.flags & SMX_FLAG_MASKED_ROWS_NAN) != 0);
    write(is_nan, [&](const void* x, void* y, size_t count, uint32_t flags) {
      plan_.kernels->normalize[plan_.is_log()](x, y, count, whole, flags);
    });
    const double nan = (plan_.flags & SMX_FLAG_NAN_ROWS_ZERO) != 0 ? 0 : NAN;
    fill_sides(is_nan ? nan : plan_.is_log() ? -INFINITY : 0);
  }

 private:
  static constexpr size_t kDirectPiece = 4 * kPartialLength;

  size_t staged_piece() const { return Stager::capacity(plan_) & ~size_t{255}; }
  size_t read_piece() const { return reader_ != nullptr ? kPartialLength : staged_piece(); }
  Range range_of(size_t first, size_t count) const { return {live_.begin + first, live_.begin + first + count}; }
  // For an operand whose channels are adjacent.
  std::byte* at(Operand operand, size_t first) const {
    return plan_.operands[operand].at(position_[operand] + static_cast<ptrdiff_t>(live_.begin + first));
  }

  // Out of line, so that the direct routes, which have scratch of their own, never hold a Stager.
  template <class Body>
  [[gnu::noinline]] auto with_stager(const Body& body) const {
    Stager stager(plan_);
    return body(stager);
  }

  // Returns body(kernels, logits) for a piece.
  template <class Body>
  auto read(size_t first, size_t count, const Body& body) const {
    if (reader_ != nullptr) return body(*reader_, at(kInput, first));
    return with_stager([&](Stager& stager) {
      stager.load_rows(one_row(stager.logits(), count), position_, range_of(first, count));
      return body(*plan_.kernels, stager.logits());
    });
  }

  double add_usual(size_t first, size_t count, void* terms) const {
    return read(first, count, [&](const SoftmaxKernels& k, const void* x) { return k.raddexp(x, count, terms); });
  }

  // The sink as a number of the compute type, in a double's room.
  double sink() const {
    double room = 0;
    load_sinks(plan_, one_row(&room, 1), position_);
    return room;
  }

  double sum_usual(bool keeps_terms) const {
    std::atomic<bool> has_failed = false;
    Total total = reduce_in_pieces(
        live_.length(), read_piece(), executor_,
        [&](size_t first, size_t count) {
          Total own;
          if (has_failed.load(std::memory_order_relaxed)) return own;
          own.add(add_usual(first, count, keeps_terms ? at(kOutput, first) : nullptr));
          // With a length of zero, only a sum that is too large or NaN fails.
          if (!plan_.compute->proves_usual(own.value(), 0)) has_failed.store(true, std::memory_order_relaxed);
          return own;
        },
        [](Total a, const Total& b) { return a.add(b), a; });
    const FloatingPointScope scope;
    if (plan_.has(kSinks)) {
      const double logit = sink();
      total.add(plan_.kernels->raddexp(&logit, 1, nullptr));
    }
    return has_failed ? NAN : total.value();
  }

  Partial measure() const {
    Partial whole = {-INFINITY, 0, 0, 0};
    if (live_.length() != 0) {
      whole = reduce_in_pieces(
          live_.length(), read_piece(), executor_,
          [&](size_t first, size_t n) {
            return read(first, n, [&](const SoftmaxKernels& k, const void* x) { return k.rpartial(x, n); });
          },
          plan_.compute->merge);
    }
    if (!plan_.has(kSinks)) return whole;
    const FloatingPointScope scope;
    const double logit = sink();
    return plan_.compute->merge(whole, plan_.kernels->rpartial(&logit, 1));
  }

  // Calls map(logits, results, count, flags), a kernel of plan.kernels, to write each piece.
  template <class Map>
  void write(bool is_nan, const Map& map) const {
    const bool reads = reader_ == plan_.kernels,
               writes = plan_.route == SoftmaxPlan::Route::kRows || writes_directly(plan_);
    const size_t piece = reads && writes ? kDirectPiece : staged_piece();
    write_in_pieces(live_.length(), piece, executor_, [&](size_t first, size_t count) {
      if (reads && writes) {
        map(at(kInput, first), at(kOutput, first), count, plan_.flags);
        return settle_nans(plan_, one_row(at(kOutput, first), count), is_nan);
      }
      with_stager([&](Stager& stager) {
        if (!reads) stager.load_rows(one_row(stager.logits(), count), position_, range_of(first, count));
        const Block results = one_row(writes ? at(kOutput, first) : stager.logits(), count);
        map(reads ? at(kInput, first) : stager.logits(), results.data, count,
            writes ? plan_.flags : block_flags(plan_));
        settle_nans(plan_, results, is_nan);
        if (!writes) store_rows(plan_, results, position_, range_of(first, count));
      });
    });
  }

  void fill_sides(double value) const {
    if (!plan_.is_bounded()) return;
    fill_output(plan_, position_, {0, live_.begin}, value);
    fill_output(plan_, position_, {live_.end, plan_.channels.count()}, value);
  }

  const SoftmaxPlan& plan_;
  const Position& position_;
  Range live_;
  const smx_executor* executor_;
  const SoftmaxKernels* reader_;
};

}  // namespace

void run_long_row(const SoftmaxPlan& plan, const Position& position, Range live, const smx_executor* executor) {
  const LongRow row(plan, position, live, executor);
  if (plan.is_log() || live.length() == 0 || !row.try_usual()) row.run_carefully();
}

}  // namespace smx
