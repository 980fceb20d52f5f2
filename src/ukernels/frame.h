// How a row's logits become terms that neither overflow nor vanish: term = exp(x - offset) / 2^exponent.
//
// The frame, (offset, exponent), depends only on the row's maximum, and is the same "usual" one for all moderate
// maxima. So a kernel can assume it, skip the search for the maximum, and check afterwards. Whether it assumed or
// searched, the row ends up in the same frame and gets the same bits.
#pragma once

#include "smxpack.h"
#include "src/math/exp.h"

namespace smx {
namespace {

template <class T>
struct Limits;
template <>
struct Limits<float> {
  // Maxima from kLowest to kHighest are usual. Their terms lie within [2^4, 2^88]: what flushes to zero beside them is
  // negligible, and 2^38 of them still have a normal reciprocal.
  static constexpr int kUsualExponent = -36;
  static constexpr float kLowest = -22, kHighest = 36;
  // A mean term above the first, and a sum below the second, prove that the maximum is usual.
  static constexpr float kLowestMean = 0x1p5F, kHighestSum = 0x1p87F;
  // From here on, subtracting a number near the maximum is exact for every logit that matters.
  static constexpr float kOffsetFrom = 210;
};
template <>
struct Limits<double> {
  static constexpr int kUsualExponent = -320;
  static constexpr double kLowest = -200, kHighest = 200;
  static constexpr double kLowestMean = 0x1p32, kHighestSum = 0x1p608;
  static constexpr double kOffsetFrom = 1420;
};

// The usual frame, with its constants folded in. A kernel that judges it by the sum needs kSaturates, so that a logit
// that is too large gives a large term.
template <class V, bool kSaturates>
struct UsualFrame {
  static constexpr int kExponent = Limits<LaneOf<V>>::kUsualExponent;

  template <class X>
  SMX_INLINE X term(X x) const {
    x = max(Exp<V>::floor(splat<V>(kExponent)), x);
    if constexpr (kSaturates) x = min(Exp<V>::ceiling(splat<V>(kExponent)), x);
    return Exp<V>::template scaled<kExponent>(x);
  }
};

// Any frame, lane by lane, for logits no larger than the maximum that it was made for.
template <class V>
struct Frame {
  static constexpr int kUsualExponent = Limits<LaneOf<V>>::kUsualExponent;
  V offset, floor;
  Bits<V> shift;

  SMX_INLINE static Frame make(V offset, V exponent) {
    return {offset, Exp<V>::floor(exponent), Exp<V>::shift(splat<V>(kUsualExponent) - exponent)};
  }
  SMX_INLINE static Frame usual() { return make(splat<V>(0), splat<V>(kUsualExponent)); }

  // The frames that `pick` makes of this one's lanes.
  template <class Pick>
  SMX_INLINE Frame picked(const Pick& pick) const {
    return {pick(offset), pick(floor), to_bits(pick(from_bits(shift)))};
  }
  SMX_INLINE Frame of_lane(size_t k) const {
    return picked([k](V v) { return permute(v, splat<Bits<V>>(k)); });
  }

  template <class X>
  SMX_INLINE X term(const X& x) const {
    return Exp<V>::template scaled<kUsualExponent>(max(floor, x - offset), shift);
  }
};

// The frame that gives a maximum a term near 2^40.
template <class V>
struct Anchor {
  V offset, exponent;

  SMX_KERNEL explicit Anchor(V max) {
    const V zero = splat<V>(0);
    max = select(equal(max, splat<V>(-kInfinity<LaneOf<V>>)), zero, max);
    // Pieces of a row with nearby maxima share a rounded offset, and so merge without error.
    const V nearby = select(less(abs(max), splat<V>(0x1p24)), round_to(max, 16), max);
    offset = select(less(splat<V>(Limits<LaneOf<V>>::kOffsetFrom), abs(max)), nearby, zero);
    exponent = round_to((max - offset) * splat<V>(kLog2E), 1) - splat<V>(40);
  }

  SMX_KERNEL Frame<V> frame() const { return Frame<V>::make(offset, exponent); }
};

// The maxima that are usual for one kind of row.
template <class V>
struct Window {
  using L = Limits<LaneOf<V>>;
  V lowest = splat<V>(L::kLowest);

  // Log-softmax shows the sum of all the small terms, so each doubling of a row's length needs one more bit of room.
  SMX_INLINE static Window for_log(size_t length) {
    const int doublings = 64 - __builtin_clzll(static_cast<uint64_t>(length >> 8) | 1);
    return {splat<V>(L::kLowest + static_cast<LaneOf<V>>(doublings) * static_cast<LaneOf<V>>(kLn2))};
  }

  SMX_INLINE Mask<V> holds(V max) const { return less_equal(lowest, max) & less_equal(max, splat<V>(L::kHighest)); }
  SMX_INLINE V exponent(V max, const Anchor<V>& anchor) const {
    return select(holds(max), splat<V>(L::kUsualExponent), anchor.exponent);
  }
  SMX_KERNEL Frame<V> frame(V max) const {
    const Anchor<V> anchor(max);
    return Frame<V>::make(anchor.offset, exponent(max, anchor));
  }
};

// Whether the sum of `length` terms in the usual frame proves that frame right, for the default Window.
template <class V>
SMX_INLINE Mask<V> proves_usual(V sum, size_t length) {
  using L = Limits<LaneOf<V>>;
  const V lowest = splat<V>(static_cast<LaneOf<V>>(static_cast<ptrdiff_t>(length)) * L::kLowestMean);
  return less_equal(lowest, sum) & less_equal(sum, splat<V>(L::kHighestSum));
}

// What a fully masked row is multiplied by, or has subtracted from it.
template <class V>
SMX_INLINE V masked_row_constant(uint32_t flags) {
  return splat<V>((flags & SMX_FLAG_MASKED_ROWS_NAN) != 0 ? kNan<LaneOf<V>> : 0);
}

// Turns terms into probabilities.
template <class V>
struct Scaler {
  V scale;

  // Only a fully masked row sums to zero.
  SMX_INLINE static Scaler for_any(V sum, uint32_t flags) {
    return {select(equal(sum, splat<V>(0)), masked_row_constant<V>(flags), reciprocal(sum))};
  }
  template <class X>
  SMX_INLINE X operator()(const X& term) const {
    return probability(term, scale);
  }
  // The output for a masked element.
  SMX_INLINE V masked() const { return splat<V>(0) * scale; }
  SMX_INLINE Mask<V> is_number() const { return equal(scale, scale); }
};

}  // namespace
}  // namespace smx
