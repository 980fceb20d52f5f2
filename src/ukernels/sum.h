// Sums whose error does not grow with their length, and the folding of a vector's lanes into one value.
#pragma once

#include "src/simd/quad.h"

namespace smx {
namespace {

// A sum of non-negative terms, and how much rounding has added to it.
template <class V>
struct Sum {
  V total, excess;

  SMX_INLINE static Sum zero() { return {splat<V>(0), splat<V>(0)}; }

  // a + b, exactly.
  SMX_INLINE static Sum of(V a, V b) {
    const V total = a + b;
    return {total, (total - max(a, b)) - min(a, b)};
  }
  SMX_INLINE static Sum of(const Sum& a, const Sum& b) {
    const Sum totals = of(a.total, b.total);
    return {totals.total, (a.excess + b.excess) + totals.excess};
  }

  // Kahan's step, once for a whole quad.
  template <class X>
  SMX_INLINE void add(const X& terms) {
    const V addend = sum_parts(terms) - excess;
    const V next = total + addend;
    excess = (next - total) - addend;
    total = next;
  }

  SMX_INLINE V value() const { return total - excess; }
};

// A Lanes type says which lanes belong to one row. Its pair_up(step) calls step(partner) until all of those have met,
// where partner(v) brings each lane the value of its partner in that step.
template <class V>
struct AllLanes {
  template <size_t kDistance = 1, class Step>
  SMX_INLINE void pair_up([[maybe_unused]] const Step& step) const {
    if constexpr (kDistance < V::kLanes) {
      step([](V v) { return exchange<kDistance>(v); });
      pair_up<2 * kDistance>(step);
    }
  }
};

// After a fold, every lane of a row holds the row's result.
template <class V, class Lanes>
SMX_INLINE V fold_max(V v, const Lanes& lanes) {
  lanes.pair_up([&](auto partner) { v = max(v, partner(v)); });
  return v;
}
template <class V, class Lanes>
SMX_INLINE V fold_sum(V v, const Lanes& lanes) {
  lanes.pair_up([&](auto partner) { v = v + partner(v); });
  return v;
}
template <class V, class Lanes>
SMX_INLINE Sum<V> fold_sum(Sum<V> sum, const Lanes& lanes) {
  lanes.pair_up([&](auto partner) { sum = Sum<V>::of(sum, {partner(sum.total), partner(sum.excess)}); });
  return sum;
}

}  // namespace
}  // namespace smx
