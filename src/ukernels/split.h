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

  SMX_INLINE static Split of(const Split& a, const Split& b) {
    const Sum<V> loser = {min(a.top, b.top), splat<V>(0)};
    return {smx::max(a.max, b.max), smx::max(a.top, b.top), Sum<V>::of(Sum<V>::of(a.rest, b.rest), loser)};
  }
  template <class Shuffle>
  SMX_INLINE static Split shuffled(const Split& a, const Split& b, const Shuffle& shuffle) {
    return {shuffle(a.max, b.max), shuffle(a.top, b.top), Sum<V>::shuffled(a.rest, b.rest, shuffle)};
  }

  // This where `kept` is set, and the other elsewhere.
  SMX_INLINE Split where(Mask<V> kept, const Split& other) const {
    return shuffled(*this, other, [&](V a, V b) { return select(kept, a, b); });
  }

  SMX_KERNEL Shifter<V> shifter(uint32_t flags) const {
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

  // Each lane's own Split.
  template <class AnyFrame>
  SMX_INLINE Split<V> finish(const AnyFrame& frame) const {
    return {held, frame.term(held), rest};
  }
};

}  // namespace
}  // namespace smx
