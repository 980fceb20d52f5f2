// NEON: what AArch64 and Armv7 share. The last lines bring in the rest.
#pragma once

#include <arm_neon.h>

#include "src/simd/memory.h"
#include "src/simd/vector.h"

namespace smx {
namespace {

using F32 = Vec<float, 4>;

// A table in exp would save fewer steps than looking it up takes here, and its constants would spill.
template <>
constexpr bool kFmaOverwrites<F32> = true;

#ifdef __ARM_FEATURE_FMA
template <>
constexpr bool kHasFma<F32> = true;
SMX_INLINE F32 fma(F32 a, F32 b, F32 c) { return {vfmaq_f32(c.v, a.v, b.v)}; }
#else
SMX_INLINE F32 fma(F32 a, F32 b, F32 c) { return {vmlaq_f32(c.v, a.v, b.v)}; }
#endif
SMX_INLINE F32 min(F32 a, F32 b) { return {vminq_f32(a.v, b.v)}; }
SMX_INLINE F32 max(F32 a, F32 b) { return {vmaxq_f32(a.v, b.v)}; }
SMX_INLINE F32 abs(F32 a) { return {vabsq_f32(a.v)}; }
SMX_INLINE F32 select(Mask<F32> mask, F32 yes, F32 no) { return {vbslq_f32((uint32x4_t)mask.v, yes.v, no.v)}; }

// The bytes of the lanes that `index` names, for a table instruction.
SMX_INLINE uint8x16_t bytes_of_lanes(Bits<F32> index) { return (uint8x16_t)((index.v & 3) * 0x04040404 + 0x03020100); }

// Lanes go straight between memory and the register: a detour over the stack would stall the load that follows it.
SMX_INLINE void load_lanes(const void* from, size_t count, F32& raw) {
  const auto* lanes = static_cast<const float*>(from);
  const float32x2_t zero = vdup_n_f32(0);
  if (count == 4) {
    raw.v = vld1q_f32(lanes);
  } else if (count >= 2) {
    raw.v = vcombine_f32(vld1_f32(lanes), count == 3 ? vld1_lane_f32(lanes + 2, zero, 0) : zero);
  } else {
    raw.v = vcombine_f32(count == 1 ? vld1_lane_f32(lanes, zero, 0) : zero, zero);
  }
}
SMX_INLINE void store_lanes(void* to, size_t count, F32 raw) {
  auto* lanes = static_cast<float*>(to);
  if (count == 4) return vst1q_f32(lanes, raw.v);
  if (count >= 2) vst1_f32(lanes, vget_low_f32(raw.v));
  if (count == 3) vst1q_lane_f32(lanes + 2, raw.v, 2);
  if (count == 1) vst1q_lane_f32(lanes, raw.v, 0);
}

// Bit 1 stands for conversion to and from fp16, which the first NEON units lack.
constexpr bool kConvertsHalf = (__ARM_FP & 2) != 0;
#if __ARM_FP & 2
SMX_INLINE F32 from_half(Vec<uint16_t, 4> half) { return {vcvt_f32_f16((float16x4_t)half.v)}; }
SMX_INLINE Vec<uint16_t, 4> to_half(F32 a) { return {(uint16x4_t)vcvt_f16_f32(a.v)}; }
#endif

SMX_INLINE F32 convert(Mask<F32> a, float) { return {vcvtq_f32_s32(a.v)}; }
SMX_INLINE Bits<F32> convert(Vec<uint16_t, 4> a, uint32_t) { return {vmovl_u16(a.v)}; }
SMX_INLINE Mask<F32> convert(Vec<int8_t, 4> a, int32_t) {
  return {vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)vdup_n_u32(bit_cast<uint32_t>(a)))))};
}
SMX_INLINE Mask<F32> convert(Vec<uint8_t, 4> a, int32_t) {
  return {(int32x4_t)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(bit_cast<uint32_t>(a)))))};
}
SMX_INLINE Vec<uint8_t, 4> convert(Bits<F32> a, uint8_t) {
  const uint16x4_t halves = vmovn_u32(a.v);
  return bit_cast<Vec<uint8_t, 4>>(vget_lane_u32((uint32x2_t)vmovn_u16(vcombine_u16(halves, halves)), 0));
}
SMX_INLINE Vec<uint16_t, 4> upper_halves(Bits<F32> a) { return {vshrn_n_u32(a.v, 16)}; }

}  // namespace
}  // namespace smx

#ifdef __aarch64__
#include "src/simd/neon-aarch64.h"
#else
#include "src/simd/neon-armv7.h"
#endif
