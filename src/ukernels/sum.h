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

  // Applies a shuffle of two vectors to each field of two sums.
  template <class Shuffle>
  SMX_INLINE static Sum shuffled(const Sum& a, const Sum& b, const Shuffle& shuffle) {
    return {shuffle(a.total, b.total), shuffle(a.excess, b.excess)};
  }
};

// A maximum, in the form that fold() and fold_rows() take.
template <class V>
struct Largest {
  V value;

  SMX_INLINE static Largest of(Largest a, Largest b) { return {max(a.value, b.value)}; }
  template <class Shuffle>
  SMX_INLINE static Largest shuffled(Largest a, Largest b, const Shuffle& shuffle) {
    return {shuffle(a.value, b.value)};
  }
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
// A Total is a Sum, or anything else that has `of` and `shuffled`.
template <class Total, class Lanes>
SMX_INLINE Total fold(Total total, const Lanes& lanes) {
  lanes.pair_up([&](auto partner) {
    total = Total::of(total, Total::shuffled(total, total, [&](auto v, auto) { return partner(v); }));
  });
  return total;
}

template <class V, class Lanes>
SMX_INLINE V fold_max(V v, const Lanes& lanes) {
  return fold(Largest<V>{v}, lanes).value;
}

// Halves the lanes that each row takes up, and puts the rows of `b` after those of `a`.
template <class Total>
SMX_INLINE Total join(const Total& a, const Total& b) {
  return Total::of(Total::shuffled(a, b, [](auto x, auto y) { return evens(x, y); }),
                   Total::shuffled(a, b, [](auto x, auto y) { return odds(x, y); }));
}

// Lane k gets what fold(totals[k], AllLanes) would give, to the bit. It overwrites `totals`.
template <class V, class Total>
SMX_KERNEL Total fold_rows(Total* totals, size_t count) {
  if constexpr (V::kLanes > 1) {
    if (count == 1) return fold(totals[0], AllLanes<V>{});
#pragma GCC unroll 1
    for (size_t width = V::kLanes; width > 1; width /= 2, count = (count + 1) / 2) {
#pragma GCC unroll 1
      for (size_t k = 0; k < count; k += 2) totals[k / 2] = join(totals[k], totals[least(k + 1, count - 1)]);
    }
  }
  return totals[0];
}

}  // namespace
}  // namespace smx
