// exp(x) / 2^exponent for a whole-number exponent. Scaling by a power of two is exact, so unlike exp(x - max) this
// rounds nothing before the exponential.
//
// Within 1.5 ULP for |x| <= 300 (f64: 2,200) where the result is normal. test/math checks it.
#pragma once

#include "src/math/exp-constants.h"
#include "src/math/polynomial.h"
#include "src/simd/quad.h"

namespace smx {
namespace {

// x = (n + j / 2^kBits) ln 2 + r, so exp(x) = 2^n * table[j] * exp(r).
template <class V, int kBits = kTableBits<V>>
class Exp {
  using T = LaneOf<V>;
  using Word = LaneOf<Bits<V>>;
  static constexpr int kFractionBits = Format<T>::kFractionBits;
  // Stretching rounds r, which only a table makes small enough to bear it.
  static constexpr bool kStretched = kHasFma<V> && sizeof(T) == 4 && kBits != 0;
  static constexpr size_t kCoefficients = sizeof(ExpPolynomial<T, kBits>::c) / sizeof(double);
  // Adding this rounds to a multiple of 2^-kBits, and leaves n and j in the sum's lowest bits.
  static constexpr T kRounder = T{1.5} * (Word{1} << (kFractionBits - kBits));

  // Each entry lacks the j that shifting n into the exponent field brings along.
  struct Table {
    alignas(sizeof(Word) << kBits) Word entries[1 << kBits];
  };
  template <int kExponent>
  static constexpr Table kTable = [] {
    Table table{};
    for (Word j = 0; j < (1 << kBits); ++j) {
      table.entries[j] = bit_cast<Word>(static_cast<T>(kPowersOfTwo[j << (4 - kBits)])) -
                         (j << (kFractionBits - kBits)) - (static_cast<Word>(kExponent) << kFractionBits);
    }
    return table;
  }();

  static constexpr double coefficient(size_t k) {
    double c = ExpPolynomial<T, kBits>::c[k];
    for (size_t i = 0; kStretched && i <= k; ++i) c /= kStretch;
    return c;
  }

 public:
  // The x at which the result is exactly +0. Callers raise any lower x to it, -inf included.
  SMX_INLINE static V floor(V exponent) { return (exponent - splat<V>(Format<T>::kBias)) * splat<V>(kLn2); }
  // The x beyond which the result would overflow into garbage.
  SMX_INLINE static V ceiling(V exponent) { return (exponent + splat<V>(Format<T>::kBias)) * splat<V>(kLn2); }

  // What multiplies a result by 2^count when given as `shift`.
  SMX_INLINE static Bits<V> shift(V count) { return to_bits(count + splat<V>(kRounder)) << (kFractionBits - kBits); }

  // The result is scale + scale * r * factor.
  template <class X>
  struct Parts {
    X scale, r, factor;
  };

  template <int kExponent, class X, class... Shift>
  SMX_INLINE static Parts<X> parts(const X& x, const Shift&... shift) {
    // With no table to carry the exponent's bias, the rounder does.
    const V rounder = splat<V>(kRounder + (kBits == 0 ? Format<T>::kBias - kExponent : 0));
    constexpr T kFactors[4] = {static_cast<T>(kLog2E), -Format<T>::kLn2High, -Format<T>::kLn2Low};
    const X z = fma(x, shared_factor<0>(rounder, kFactors), rounder);
    X r;
    if constexpr (kStretched) {
      r = fma(x, splat<V>(kStretch), fma(z, splat<V>(-kStretchedLn2), splat<V>(kRounder * kStretchedLn2)));
    } else {
      const X n = z - rounder;
      r = fma(n, shared_factor<2>(rounder, kFactors), fma(n, shared_factor<1>(rounder, kFactors), x));
    }
    const auto power = ((to_bits(z) << (kFractionBits - kBits)) + ... + shift);
    X scale;
    if constexpr (kBits == 0) {
      scale = from_bits(power);
    } else {
      scale = from_bits(power + lookup(kTable<kExponent>.entries, to_bits(z)));
    }
    return {scale, r, polynomial<coefficient, kCoefficients>(r)};
  }

  // exp(x) / 2^kExponent, times what an optional shift stands for. x lies between floor and ceiling, or is NaN.
  template <int kExponent, class X, class... Shift>
  SMX_INLINE static X scaled(const X& x, const Shift&... shift) {
    const Parts<X> p = parts<kExponent>(x, shift...);
    if constexpr (kFmaOverwrites<V>) {
      static_assert(static_cast<T>(coefficient(0)) == 1);
      const X square = p.r * p.r;
      return fma(fma(polynomial_in_pairs<coefficient, kCoefficients, 1>(p.r, square), square, p.r), p.scale, p.scale);
    } else {
      return fma(p.scale * p.r, p.factor, p.scale);
    }
  }
};

// The nearest multiple of a power of two `unit`, for |x| < 2^22 units.
template <class V>
SMX_INLINE V round_to(V x, LaneOf<V> unit) {
  const V rounder = splat<V>(unit * LaneOf<V>{1.5} * (uint64_t{1} << Format<LaneOf<V>>::kFractionBits));
  return (x + rounder) - rounder;
}

}  // namespace
}  // namespace smx
