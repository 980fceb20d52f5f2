// The part of neon.h that is Armv7's alone. Its NEON has no doubles and no division, and always flushes subnormals.
#pragma once

#include "src/simd/neon.h"

namespace smx {
namespace {

using F64 = Vec<double, 1>;

// Because of the flushing, GCC computes on generic float vectors lane by lane. Division is left that way.
SMX_INLINE F32 operator+(F32 a, F32 b) { return {vaddq_f32(a.v, b.v)}; }
SMX_INLINE F32 operator-(F32 a, F32 b) { return {vsubq_f32(a.v, b.v)}; }
SMX_INLINE F32 operator*(F32 a, F32 b) { return {vmulq_f32(a.v, b.v)}; }

// GCC 12 does the same to its own comparison intrinsics.
#define SMX_COMPARISON(name, instruction)                                \
  SMX_INLINE Mask<F32> name(F32 a, F32 b) {                              \
    int32x4_t mask;                                                      \
    asm(instruction " %q0, %q1, %q2" : "=w"(mask) : "w"(b.v), "w"(a.v)); \
    return {mask};                                                       \
  }
SMX_COMPARISON(less, "vcgt.f32")
SMX_COMPARISON(less_equal, "vcge.f32")
SMX_COMPARISON(equal, "vceq.f32")
#undef SMX_COMPARISON
SMX_INLINE Mask<F32> unequal(F32 a, F32 b) { return {~equal(a, b).v}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) {
  const uint32x4_t bits = (uint32x4_t)mask.v & uint32x4_t{1, 2, 4, 8};
  const uint32x2_t pairs = vget_low_u32(bits) | vget_high_u32(bits);
  return vget_lane_u32(vpadd_u32(pairs, pairs), 0);
}

SMX_INLINE F32 permute(F32 a, Bits<F32> index) {
  const uint8x8x2_t table = {vget_low_u8((uint8x16_t)a.v), vget_high_u8((uint8x16_t)a.v)};
  const uint8x16_t bytes = bytes_of_lanes(index);
  return {(float32x4_t)vcombine_u8(vtbl2_u8(table, vget_low_u8(bytes)), vtbl2_u8(table, vget_high_u8(bytes)))};
}

}  // namespace
}  // namespace smx
