// Rows that are taken in pieces: a piece's partial result, the merge of two, and the pass that writes a piece out.
//
// A Partial is a Split in the frame of its maximum's Anchor, so frames differ by exact powers of two.
#pragma once

#include "src/ukernels/row-passes.h"

namespace smx {
namespace {

template <class V>
SMX_INLINE Partial to_partial(V max, V exponent, const Sum<V>& rest) {
  const double largest = lane(max, 0), total = lane(rest.total, 0), excess = lane(rest.excess, 0);
  // The rest is NaN beside +inf too, which the maximum still shows unless there is a NaN as well.
  if (total != total || largest == kInfinity<double>) return {largest, 0, kNan<double>, 0};
  return {largest, lane(exponent, 0), total, -excess};
}

template <class V>
SMX_INLINE Split<V> to_split(const Partial& partial) {
  const V max = splat<V>(partial.max);
  return {max, Anchor(max).frame().term(max), {splat<V>(partial.rest), splat<V>(-partial.rest_error)}};
}

template <class V, class E>
SMX_KERNEL bool has_nan(const E* x, size_t length) {
  bool found = false;
  sweep_singly<V>(0, length, [&](auto at) { found |= !all(equal(at.load(x), at.load(x))); });
  return found;
}

// For a Split of `length` logits in the frame of Window::for_log.
template <class V>
SMX_KERNEL Partial to_partial(const Split<V>& split, size_t length) {
  const Anchor<V> anchor(split.max);
  const V zero = splat<V>(0);
  const V factor =
      Frame<V>::make(zero, anchor.exponent - Window<V>::for_log(length).exponent(split.max, anchor)).term(zero);
  return to_partial(split.max, anchor.exponent, Sum<V>{split.rest.total * factor, split.rest.excess * factor});
}

template <class V, class E>
SMX_KERNEL Partial rpartial(const void* input, size_t length) {
  const auto* x = static_cast<const E*>(input);
  Partial partial = to_partial(measure_row<V>(x, length), length);
  if (partial.rest != partial.rest && has_nan<V>(x, length)) partial.max = kNan<double>;
  return partial;
}

template <class V>
SMX_KERNEL Partial merge(const Partial& a, const Partial& b) {
  const bool a_leads = a.max >= b.max || a.max != a.max;
  const Partial& high = a_leads ? a : b;
  const Partial& low = a_leads ? b : a;
  if (low.max == -kInfinity<double> || high.rest != high.rest) return high;
  const V high_max = splat<V>(high.max), low_max = splat<V>(low.max);
  const Anchor<V> to(high_max), from(low_max);
  // The factor between the frames is applied in two steps, lest it vanish before the product does.
  const V factor = Frame<V>::make(to.offset, to.exponent - from.exponent - splat<V>(32)).term(from.offset);
  const auto rescale = [&](double value) { return splat<V>(value) * splat<V>(0x1p-32) * factor; };
  Sum<V> rest =
      Sum<V>::of({splat<V>(high.rest), splat<V>(-high.rest_error)}, {rescale(low.rest), rescale(-low.rest_error)});
  rest = Sum<V>::of(rest, {to.frame().term(low_max), splat<V>(0)});
  return to_partial(high_max, to.exponent, rest);
}

// Turns logits into probabilities, computing their terms again.
template <class V, class AnyFrame = Frame<V>>
struct Rescaler {
  AnyFrame frame;
  Scaler<V> scaler;

  template <class X>
  SMX_INLINE X operator()(const X& x) const {
    return scaler(frame.term(x));
  }
};

template <class V, class E>
SMX_KERNEL double raddexp(const void* input, size_t length, void* terms) {
  const auto* x = static_cast<const E*>(input);
  auto lanes = Sum<V>::zero();
  sweep<V>(length, [&](auto at) {
    at.template prefetch<E>(bytes_after(x, kPrefetchBytes));
    const auto term = at.keep(UsualFrame<V, true>{}.term(at.load(x)), splat<V>(0));
    if (terms != nullptr) at.store(static_cast<LaneOf<V>*>(terms), term);
    lanes.add(term);
  });
  const Sum<V> sum = fold_rows<V>(&lanes, 1);
  return static_cast<double>(lane(sum.total, 0)) - lane(sum.excess, 0);
}

template <class V>
bool sum_proves_usual(double sum, size_t length) {
  return all(proves_usual(splat<V>(sum), length));
}

template <class V, class E>
SMX_KERNEL void vexpscale(const void* input, void* output, size_t length, double sum, uint32_t flags) {
  write_row<V>(static_cast<const E*>(input), static_cast<E*>(output), length,
               Rescaler<V, UsualFrame<V, false>>{{}, {reciprocal(splat<V>(sum))}}, flags);
}

template <class V>
SMX_KERNEL Rescaler<V> to_rescaler(const Partial& whole, uint32_t flags) {
  const Split<V> split = to_split<V>(whole);
  const V sum = Sum<V>::of(split.rest, {split.top, splat<V>(0)}).value();
  return {Anchor(split.max).frame(), Scaler<V>::for_any(sum, flags)};
}

template <class V>
SMX_KERNEL Shifter<V> to_shifter(const Partial& whole, uint32_t flags) {
  return to_split<V>(whole).shifter(flags);
}

template <class V, class E, auto kToMap>
SMX_KERNEL void normalize(const void* input, void* output, size_t length, const Partial& whole, uint32_t flags) {
  write_row<V>(static_cast<const E*>(input), static_cast<E*>(output), length, kToMap(whole, flags), flags);
}

}  // namespace
}  // namespace smx
