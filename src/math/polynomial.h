// Horner's rule on vectors and quads.
#pragma once

#include "src/simd/quad.h"

namespace smx {
namespace {

// Coefficient(kFirst) + Coefficient(kFirst + 1) x + ... up to Coefficient(kCount - 1), all known at compile time.
template <double (*Coefficient)(size_t), size_t kCount, size_t kFirst = 0, class X>
SMX_INLINE auto polynomial(const X& x) {
  constexpr double kValue = Coefficient(kFirst);
  if constexpr (kFirst + 1 == kCount) {
    return splat<VectorOf<X>>(kValue);
  } else {
    return fma(polynomial<Coefficient, kCount, kFirst + 1>(x), x, splat<VectorOf<X>>(kValue));
  }
}

// The same as (c0 + c1 x) + x^2 ((c2 + c3 x) + ...), in which only every other addend is a constant.
template <double (*Coefficient)(size_t), size_t kCount, size_t kFirst, class X>
SMX_INLINE auto polynomial_in_pairs(const X& x, const X& square) {
  if constexpr (kFirst + 2 >= kCount) {
    return polynomial<Coefficient, kCount, kFirst>(x);
  } else {
    return fma(polynomial_in_pairs<Coefficient, kCount, kFirst + 2>(x, square), square,
               polynomial<Coefficient, kFirst + 2, kFirst>(x));
  }
}

}  // namespace
}  // namespace smx
