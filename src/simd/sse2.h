// SSE2, which every x86-64 CPU has.
#pragma once

#include "src/simd/x86.h"

namespace smx {
namespace {

using F32 = Vec<float, 4>;
using F64 = Vec<double, 2>;

// Four vectors' worth of exp does not fit in these registers, and few CPUs still run this code.
template <>
constexpr bool kUnrolls<F32> = false;

SMX_INLINE F32 min(F32 a, F32 b) { return {_mm_min_ps(a.v, b.v)}; }
SMX_INLINE F64 min(F64 a, F64 b) { return {_mm_min_pd(a.v, b.v)}; }
SMX_INLINE F32 max(F32 a, F32 b) { return {_mm_max_ps(a.v, b.v)}; }
SMX_INLINE F64 max(F64 a, F64 b) { return {_mm_max_pd(a.v, b.v)}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) { return _mm_movemask_ps((__m128)mask.v); }
SMX_INLINE uint32_t lane_bits(Mask<F64> mask) { return _mm_movemask_pd((__m128d)mask.v); }

}  // namespace
}  // namespace smx
