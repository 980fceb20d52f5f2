// One lane, on a core that reads a table faster than it multiplies, and may have FMA.
#pragma once

#include "src/simd/scalar.h"

namespace smx {
namespace {

template <>
constexpr int kTableBits<F32> = 4;

#if defined(__FP_FAST_FMAF) || defined(__ARM_FEATURE_FMA)
template <>
constexpr bool kHasFma<F32> = true;
SMX_INLINE F32 fma(F32 a, F32 b, F32 c) { return {__builtin_fmaf(a.v, b.v, c.v)}; }
#endif

}  // namespace
}  // namespace smx
