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

}  // namespace
}  // namespace smx
