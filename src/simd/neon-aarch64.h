// The part of neon.h that is AArch64's alone: doubles, and table instructions on whole registers.
#pragma once

#include "src/simd/neon.h"

namespace smx {
namespace {

using F64 = Vec<double, 2>;

template <>
constexpr bool kHasFma<F64> = true;
// A table of eight takes a pair of registers, which GCC spills.
template <>
constexpr int kTableBits<F32> = 2;

SMX_INLINE F64 fma(F64 a, F64 b, F64 c) { return {vfmaq_f64(c.v, a.v, b.v)}; }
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

// The compiler transposes the table: its entries' first bytes, then their second bytes, and so on. A byte's position is
// then its lane's index under a constant, which is cheaper than bytes_of_lanes.
SMX_INLINE Bits<F32> lookup(const uint32_t (&table)[4], Bits<F32> index) {
  using Bytes = Vec<uint8_t, 16>;
  const auto transposed = generate<Bytes>([&](size_t i) { return table[i % 4] >> (i / 4 * 8); });
  const auto lane_starts = generate<Bytes>([](size_t i) { return i / 4 * 4; });
  const auto groups = generate<Bytes>([](size_t i) { return i % 4 * 4; });
  const uint8x16_t positions = vbslq_u8(vdupq_n_u8(3), vqtbl1q_u8((uint8x16_t)index.v, lane_starts.v), groups.v);
  return {(uint32x4_t)vqtbl1q_u8(transposed.v, positions)};
}

}  // namespace
}  // namespace smx
