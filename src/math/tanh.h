// The hyperbolic tangent.
#pragma once

#include "src/math/exp.h"

namespace smx {
namespace {

// For any x. Within 4 ULP; test/math checks it.
template <class V>
SMX_INLINE V tanh(V x) {
  const V magnitude = abs(x);
  // Without a table the scale is a power of two, so exp - 1 loses nothing near zero. Past 20 the result is 1.
  const auto p = Exp<V, 0>::template parts<0>(min(splat<V>(40), magnitude + magnitude));
  const V expm1 = fma(p.scale * p.r, p.factor, p.scale - splat<V>(1));
  return from_bits(to_bits(expm1 / (expm1 + splat<V>(2))) | (to_bits(x) ^ to_bits(magnitude)));
}

}  // namespace
}  // namespace smx
