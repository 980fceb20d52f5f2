// Runs a cross-entropy. With smoothing e over C classes, weights w and target t, a row's loss is the sum over j of
// -q[j] log p[j], where q[j] = e / C * w[j], plus (1 - e) w[t] at the target. Its gradient is p * sum(q) - q.
#include <cmath>

#include "src/operators/cross-entropy.h"
#include "src/operators/element.h"
#include "src/operators/total.h"

namespace smx {
namespace {

// A run's view of the plan, with what it learns from the targets and weights before it writes anything.
class Run : CrossEntropy {
 public:
  explicit Run(const CrossEntropy& plan) : CrossEntropy(plan), classes_(rows.channels.count()) {}

  smx_status read_targets() {
    const FloatingPointScope scope;
    size_t row = 0, ignored = 0, wrong_row = SIZE_MAX;
    long long wrong = 0;
    Total counted, all;
    rows.rows.for_each_stretch(0, rows.rows.count(), [&](const Place& place, size_t count) {
      uint64_t highest = 0;
      ignored += for_each_target(place, count, [&](size_t, uint64_t target) { highest = std::max(highest, target); });
      if (highest >= classes_) [[unlikely]] {
        for_each_target(place, count, [&](size_t r, int64_t target) {
          if (static_cast<uint64_t>(target) >= classes_ && wrong_row == SIZE_MAX) wrong_row = row + r, wrong = target;
        });
      }
      if (weights.is_present() && reduction == smx_reduction_mean && wrong_row == SIZE_MAX) {
        for_each_target(place, count, [&](size_t, int64_t target) { counted.add(weight_of(target)); });
      }
      row += count;
    });
    SMX_REQUIRE(wrong_row == SIZE_MAX, "targets: row %zu has target %lld, out of range for %zu classes", wrong_row,
                wrong, classes_);
    if (reduction == smx_reduction_mean) {
      divisor_ = weights.is_present() ? counted.value() : static_cast<double>(row - ignored);
    }
    if (smoothing == 0 || classes_ == 0) return smx_status_success;
    for (size_t c = 0; weights.is_present() && c < classes_; ++c) all.add(weight_of(static_cast<int64_t>(c)));
    spread_ = smoothing / static_cast<double>(classes_);
    spread_total_ = weights.is_present() ? spread_ * all.value() : smoothing;
    return smx_status_success;
  }

  // The rows are summed in segments that depend on the shape alone, so threads do not change a bit.
  void compute(const smx_executor* executor) const {
    constexpr size_t kMaxSegments = 256, kSegmentElements = 32768;
    const size_t elements = rows.rows.count() * classes_, granules = rows.granules();
    const size_t segments = std::min({granules, elements / kSegmentElements + 1, kMaxSegments});
    const smx_executor* within = rows.within_rows(executor);
    double sums[kMaxSegments];
    parallel_ranges(within != nullptr ? nullptr : executor, segments, elements, [&](size_t begin, size_t end) {
      const FloatingPointScope scope;
      for (size_t s = begin; s < end; ++s) {
        Total total;
        rows.for_each_batch({part_begin(granules, segments, s), part_begin(granules, segments, s + 1)},
                            [&](const Place& place, size_t count) { run_batch(place, count, within, total); });
        sums[s] = total.value();
      }
    });
    if (reduction == smx_reduction_none) return;
    const FloatingPointScope scope;
    Total total;
    total.absorb(sums, segments);
    double result = divisor_ != 0 ? total.value() / divisor_ : NAN;
    store_doubles(&result, 1, loss, 0, 1);
  }

 private:
  // Second passes take a batch in panels of up to this many channels.
  size_t panel_channels() const { return rows.capacity() / (rows.is_columnar ? kBatchRows : 2); }

  double weight_of(int64_t target) const {
    return weights.is_present() ? float_at(weights, static_cast<ptrdiff_t>(target) * weights_stride) : 1;
  }

  // Calls body(row, target) for the rows of a stretch that count, and returns how many do not.
  template <class Body>
  size_t for_each_target(const Place& place, size_t count, const Body& body) const {
    size_t ignored = 0;
    const auto walk = [&, stride = rows.down()[kTargets], ignores = has_ignore_index,
                       index = ignore_index](const auto* all) {
      for (size_t r = 0; r < count; ++r) {
        const int64_t target = all[static_cast<ptrdiff_t>(r) * stride];
        if (ignores && target == index) [[unlikely]] {
          ++ignored;
        } else {
          body(r, target);
        }
      }
    };
    const void* first = targets.at(place[kTargets]);
    targets.type == smx_datatype_int32 ? walk(static_cast<const int32_t*>(first))
                                       : walk(static_cast<const int64_t*>(first));
    return ignored;
  }

  // Calls body(panel, its rows, its channels, their weights if they are spread, staging) to cover some of a batch.
  template <class Body>
  [[gnu::noinline]] void for_each_panel(const Place& place, size_t count, Range channels, const Body& body) const {
    Staging staging;
    alignas(64) std::byte staged_weights[Staging::kBytes / 2];
    const bool has_weights = weights.is_present() && smoothing != 0;
    for (size_t c = channels.begin; c < channels.end; c += panel_channels()) {
      const Range range = {c, std::min(channels.end, c + panel_channels())};
      if (has_weights) {
        rows.compute->load[weights.type]({staged_weights, 1, range.length(), 0},
                                         {weights.at(static_cast<ptrdiff_t>(c) * weights_stride), 0, weights_stride}, 1,
                                         0);
      }
      const size_t most = rows.capacity() / range.length();
      for (size_t r = 0; r < count; r += most) {
        const Range some = {r, std::min(count, r + most)};
        body(rows.view(place.advanced(rows.down(), r), some.length(), range, staging), some, range,
             has_weights ? staged_weights : nullptr, staging);
      }
    }
  }

  void run_batch(const Place& place, size_t count, const smx_executor* within, Total& total) const {
    Measures measures;
    PerRow losses;
    rows.measure(place, count, within, measures);
    find_plain_losses(place, count, measures, losses);
    if (weights.is_present() || smoothing != 0) weigh_losses(place, count, measures, losses);
    if (gradient.is_present() && classes_ != 0) write_gradient(place, count, within, measures);
    if (reduction != smx_reduction_none) return total.absorb(losses, count);
    store_doubles(losses, count, loss, place[kLoss], rows.down()[kLoss]);
  }

  [[gnu::flatten]] void find_plain_losses(const Place& place, size_t count, Measures& measures, PerRow& losses) const {
    // Every log-probability of a fully masked row is -inf, which -inf less -inf would not give.
    for (size_t r = 0; r < count; ++r) measures.max[r] = measures.max[r] == -INFINITY ? 0 : measures.max[r];
    if (has_ignore_index) std::fill_n(losses, count, 0);
    const auto find = [&, down = rows.down()[0], along = rows.along()[0]](Elements logits) {
      for_each_target(place, count, [&](size_t r, int64_t target) {
        losses[r] =
            (measures.max[r] - float_at(logits, static_cast<ptrdiff_t>(r) * down + target * along)) + measures.log[r];
      });
    };
    // The commonest type gets a loop of its own.
    std::byte* first = rows.logits.at(place[0]);
    rows.logits.type == smx_datatype_fp32 ? find({first, smx_datatype_fp32}) : find({first, rows.logits.type});
  }

  void weigh_losses(const Place& place, size_t count, const Measures& measures, PerRow& losses) const {
    PerRow spread;
    for (size_t r = 0; r < count; ++r) spread[r] = spread_total_ * measures.log[r];
    for_each_panel(place, count, {0, smoothing != 0 ? classes_ : 0},
                   [&](const Panel& x, Range some, Range, const void* w, Staging&) {
                     rows.fused->add_gaps(x, measures.max + some.begin, w, spread_, spread + some.begin);
                   });
    for_each_target(place, count, [&](size_t r, int64_t target) {
      losses[r] = (1 - smoothing) * weight_of(target) * losses[r] + spread[r];
    });
  }

  void write_gradient(const Place& place, size_t count, const smx_executor* within, const Measures& measures) const {
    PerRow scales, spreads;
    const double factor = 1 / divisor_;
    const auto target_part = [&](int64_t target) { return (1 - smoothing) * weight_of(target) * factor; };
    std::fill_n(scales, count, 0);
    std::fill_n(spreads, count, 0);
    for_each_target(place, count, [&](size_t r, int64_t target) {
      scales[r] = (target_part(target) + spread_total_ * factor) * measures.share[r];
      spreads[r] = spread_ * factor;
    });
    const bool is_direct = rows.holds_numbers(gradient, kGradient);
    const auto write = [&](const Panel& x, Range some, Range range, const void* w, Staging& staging) {
      const Place first = place.advanced(rows.down(), some.begin).advanced(rows.along(), range.begin);
      Panel y = x;
      y.data = is_direct ? gradient.at(first[kGradient]) : staging.bytes;
      y.row_stride =
          !is_direct ? static_cast<ptrdiff_t>(x.length) : (x.is_columnar ? rows.along() : rows.down())[kGradient];
      rows.fused->rescale(x, {measures.max + some.begin, scales + some.begin, spreads + some.begin, w}, y.data,
                          y.row_stride);
      for_each_target(first, some.length(), [&](size_t r, int64_t target) {
        const size_t c = static_cast<size_t>(target) - range.begin;
        if (c < range.length()) subtract(y, r, c, target_part(target));
      });
      if (!is_direct) rows.store(y, gradient, kGradient, first);
    };
    const size_t piece = panel_channels();
    parallel_ranges(within, (classes_ + piece - 1) / piece, classes_, [&](size_t begin, size_t end) {
      const FloatingPointScope scope;
      for_each_panel(place, count, {begin * piece, std::min(classes_, end * piece)}, write);
    });
  }

  void subtract(const Panel& panel, size_t row, size_t channel, double amount) const {
    if (panel.is_columnar) std::swap(row, channel);
    const ptrdiff_t offset = static_cast<ptrdiff_t>(row) * panel.row_stride + static_cast<ptrdiff_t>(channel);
    if (rows.number_type == smx_datatype_fp64) {
      static_cast<double*>(panel.data)[offset] -= amount;
    } else {
      static_cast<float*>(panel.data)[offset] -= static_cast<float>(amount);
    }
  }

  size_t classes_;
  // What the sum of the losses is divided by.
  double divisor_ = 1;
  // e / C, and that times the sum of the weights.
  double spread_ = 0, spread_total_ = 0;
};

}  // namespace

smx_status CrossEntropy::run(const smx_executor* executor) const {
  SMX_TRY(check_executor(executor));
  Run run(*this);
  SMX_TRY(run.read_targets());
  run.compute(executor);
  return smx_status_success;
}

}  // namespace smx
