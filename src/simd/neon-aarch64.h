// The part of neon.h that is AArch64's alone: doubles, and table instructions on whole registers.
#pragma once

#include "src/simd/neon.h"

namespace smx {
namespace {

using F64 = Vec<double, 2>;

template <>
constexpr bool kHasFma<F64> = true;

SMX_INLINE F64 fma(F64 a, F64 b, F64 c) { return {vfmaq_f64(c.v, a.v, b.v)}; }
template <size_t kIndex>
struct OneLane {
  float32x4_t v;
};
template <size_t kIndex>
SMX_INLINE OneLane<kIndex> shared_factor(F32, const float (&factors)[4]) {
  float32x4_t all = {factors[0], factors[1], factors[2], factors[3]};
  // Or GCC would give each constant a register again.
  asm("" : "+w"(all));
  return {all};
}
template <size_t kIndex>
SMX_INLINE F32 fma(F32 a, OneLane<kIndex> b, F32 c) {
  return {vfmaq_laneq_f32(c.v, a.v, b.v, kIndex)};
}

SMX_INLINE F64 min(F64 a, F64 b) { return {vminq_f64(a.v, b.v)}; }
SMX_INLINE F64 max(F64 a, F64 b) { return {vmaxq_f64(a.v, b.v)}; }
SMX_INLINE F64 select(Mask<F64> mask, F64 yes, F64 no) { return {vbslq_f64((uint64x2_t)mask.v, yes.v, no.v)}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) { return vaddvq_u32((uint32x4_t)mask.v & uint32x4_t{1, 2, 4, 8}); }

SMX_INLINE F32 permute(F32 a, Bits<F32> index) {
  return {(float32x4_t)vqtbl1q_u8((uint8x16_t)a.v, bytes_of_lanes(index))};
}
SMX_INLINE F64 permute(F64 a, Bits<F64> index) {
  return {vbslq_f64(vtstq_u64(index.v, vdupq_n_u64(1)), vdupq_laneq_f64(a.v, 1), vdupq_laneq_f64(a.v, 0))};
}

}  // namespace
}  // namespace smx
