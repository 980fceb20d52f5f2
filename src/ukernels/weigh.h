// The total weight of the logits in an interval, from which a sampler finds its thresholds and its token.
#pragma once

#include "src/math/exp.h"
#include "src/ukernels/select.h"

namespace smx {
namespace {

// Calls add(weight_from) wherever a logit reaches the interval. weight_from(low) weighs those from `low` to its top.
template <class V, class Add>
SMX_INLINE void sweep_weights(const float* x, size_t length, Weighting weighting, Interval within, const Add& add) {
  // The difference of two halves cannot overflow.
  const V half = splat<V>(0.5), offset = splat<V>(weighting.max / -2), slope = splat<V>(2 * weighting.slope);
  const V zero = splat<V>(0), low = splat<V>(within.low), high = splat<V>(within.high);
  sweep<V>(length, [&](auto at) {
    const auto logits = at.keep(at.load(x), splat<V>(kNan<float>));
    if (!reaches(logits, low)) return;
    const auto weights = Exp<V>::template scaled<0>(max(Exp<V>::floor(zero), fma(logits, half, offset) * slope));
    add([&](V from) {
      return sum_parts(at.each([&](size_t i) {
        const size_t k = (i - at.index) / V::kLanes;
        return select(is_between(from, part(logits, k), high), part(weights, k), zero);
      }));
    });
  });
}

template <class V>
SMX_INLINE double total_of(const Sum<V>& lanes) {
  const Sum<V> sum = fold(lanes, AllLanes<V>{});
  return static_cast<double>(lane(sum.total, 0)) - lane(sum.excess, 0);
}

template <class V>
SMX_KERNEL double weigh(const float* x, size_t length, Weighting weighting, Interval within) {
  auto sum = Sum<V>::zero();
  sweep_weights<V>(x, length, weighting, within, [&](auto weight_from) { sum.add(weight_from(splat<V>(within.low))); });
  return total_of(sum);
}

template <class V>
SMX_KERNEL void weigh_nested(const float* x, size_t length, Weighting weighting, const float (&ascending_lows)[kNested],
                             float high, double (&add_to)[kNested]) {
  static_assert(kNested == 4);
  const Quad<V> lows = make_quad([&](size_t i) { return splat<V>(ascending_lows[i]); });
  auto sums = make_quad([](size_t) { return Sum<V>::zero(); });
  sweep_weights<V>(x, length, weighting, {ascending_lows[0], high}, [&](auto weight_from) {
    for_each_part([&](size_t i) { sums.part[i].add(weight_from(lows.part[i])); });
  });
  for_each_part([&](size_t i) { add_to[i] += total_of(sums.part[i]); });
}

}  // namespace
}  // namespace smx
