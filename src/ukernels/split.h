// A row's sum, split into one maximal term and the rest. The logarithm needs that: beside a dominant class the rest is
// lost in the whole sum, yet log1p(rest / top) is all that the dominant class's log-probability consists of.
#pragma once

#include "src/math/log.h"
#include "src/ukernels/frame.h"
#include "src/ukernels/sum.h"

namespace smx {
namespace {

// Turns logits into log-probabilities.
template <class V>
struct Shifter {
  V max, log;

  template <class X>
  SMX_INLINE X operator()(const X& x) const {
    return (x - max) - log;
  }
  // The output for a masked element.
  SMX_INLINE V masked() const { return splat<V>(-kInfinity<LaneOf<V>>) - log; }
  SMX_INLINE Mask<V> is_number() const { return equal(log, log); }
};

template <class V>
struct Split {
  // The largest logit, and its term. If the row has a NaN, so does `rest`, but these two may not.
  V max, top;
  Sum<V> rest;

  SMX_INLINE Shifter<V> shifter(uint32_t flags) const {
    const V others = rest.value();
    const Mask<V> is_masked = equal(top + others, splat<V>(0));
    return {select(is_masked, splat<V>(0), max), select(is_masked, masked_row_constant<V>(flags), log1p(others / top))};
  }
};

// Builds a Split in one pass. Each lane holds back its largest logit so far, and sums whatever that displaces or beats.
template <class V>
struct Splitter {
  V held;
  Sum<V> rest;

  SMX_INLINE static Splitter empty() { return {splat<V>(-kInfinity<LaneOf<V>>), Sum<V>::zero()}; }

  SMX_INLINE V admit(V x) {
    const V loser = min(held, x);
    held = max(x, held);
    return loser;
  }
  SMX_INLINE Quad<V> admit(const Quad<V>& x) {
    return make_quad([&](size_t i) { return admit(x.part[i]); });
  }

  template <class X, class AnyFrame>
  SMX_INLINE void add(const X& x, const AnyFrame& frame) {
    rest.add(frame.term(admit(x)));
  }

  // For lanes that are rows of their own.
  template <class AnyFrame>
  SMX_INLINE Split<V> finish(const AnyFrame& frame) const {
    return {held, frame.term(held), rest};
  }

  // For lanes that share rows: all the held logits but one join the rest.
  template <class AnyFrame, class Lanes>
  SMX_INLINE Split<V> finish(const AnyFrame& frame, const Lanes& lanes) const {
    const V zero = splat<V>(0), one = splat<V>(1);
    const V max = fold_max(held, lanes);
    const V terms = frame.term(held);
    const Mask<V> is_max = equal(held, max);
    const V top = fold_max(select(is_max, terms, zero), lanes);
    const V ties = fold_sum(select(is_max, one, zero), lanes) - one;
    Sum<V> sum = rest;
    sum.add(select(is_max, zero, terms));
    sum = fold_sum(sum, lanes);
    return {max, top, {fma(ties, top, sum.total), sum.excess}};
  }
};

}  // namespace
}  // namespace smx
