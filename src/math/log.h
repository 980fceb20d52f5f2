// Logarithms.
#pragma once

#include "src/math/exp-constants.h"
#include "src/math/polynomial.h"

namespace smx {
namespace {

// log((1 + s) / (1 - s)) = 2 s + s^3 (2/3 + 2/5 s^2 + ...).
constexpr double log_series(size_t k) { return 2.0 / static_cast<double>(2 * k + 3); }

// A positive normal x as 2^power times a number between sqrt(1/2) and sqrt(2).
template <class V>
struct Binade {
  V power;
  // Subtracting this from a number's bits divides it by 2^power.
  Bits<V> shift;

  SMX_INLINE explicit Binade(V x) {
    constexpr int kFractionBits = Format<LaneOf<V>>::kFractionBits;
    const Bits<V> one = to_bits(splat<V>(1));
    const Bits<V> biased = (to_bits(x) + (one - to_bits(splat<V>(0x1.6a09e667f3bcdp-1)))) >> kFractionBits;
    const V whole = splat<V>(uint64_t{1} << kFractionBits);
    power = from_bits(biased | to_bits(whole)) - (whole + splat<V>(Format<LaneOf<V>>::kBias));
    shift = (biased << kFractionBits) - one;
  }
};

// log(2^power * (1 + f)) for 1 + f between sqrt(1/2) and sqrt(2).
template <class V>
SMX_INLINE V log_of_parts(V power, V f) {
  using T = LaneOf<V>;
  const V s = f / (f + splat<V>(2));
  const V square = s * s;
  // 2 s = f - s f, so f enters exactly and the rounded part is at most a fifth of it.
  const V correction = s * fma(square, polynomial < log_series, sizeof(T) == 4 ? 4 : 10 > (square), splat<V>(0) - f);
  return fma(power, splat<V>(Format<T>::kLn2High), f + fma(power, splat<V>(Format<T>::kLn2Low), correction));
}

// log(1 + t) for t from 0 to 2^100, or NaN. Within 1.6 ULP; test/math checks it.
template <class V>
SMX_INLINE V log1p(V t) {
  const V one = splat<V>(1);
  const Binade<V> binade(one + t);
  const V inverse = from_bits(to_bits(one) - binade.shift);
  return log_of_parts(binade.power, fma(t, inverse, inverse - one));
}

}  // namespace
}  // namespace smx
