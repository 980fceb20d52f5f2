// AVX-512 as Skylake has it: F, BW, DQ and VL, with BMI2.
#pragma once

// GCC 12 warns about the undefined vectors in its own intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "src/simd/x86.h"

namespace smx {
namespace {

using F32 = Vec<float, 16>;
using F64 = Vec<double, 8>;

template <>
constexpr bool kHasFma<F32> = true;
template <>
constexpr bool kHasFma<F64> = true;
template <>
constexpr int kTableBits<F32> = 4;
template <>
constexpr int kTableBits<F64> = 3;

SMX_INLINE F32 fma(F32 a, F32 b, F32 c) { return {_mm512_fmadd_ps(a.v, b.v, c.v)}; }
SMX_INLINE F64 fma(F64 a, F64 b, F64 c) { return {_mm512_fmadd_pd(a.v, b.v, c.v)}; }
SMX_INLINE F32 min(F32 a, F32 b) { return {_mm512_min_ps(a.v, b.v)}; }
SMX_INLINE F64 min(F64 a, F64 b) { return {_mm512_min_pd(a.v, b.v)}; }
SMX_INLINE F32 max(F32 a, F32 b) { return {_mm512_max_ps(a.v, b.v)}; }
SMX_INLINE F64 max(F64 a, F64 b) { return {_mm512_max_pd(a.v, b.v)}; }

// Rounding the reciprocal up and the product down costs nothing here, and needs no clamp.
constexpr int kRoundUp = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
constexpr int kRoundDown = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;
SMX_INLINE F32 reciprocal(F32 sum) { return {_mm512_div_round_ps(_mm512_set1_ps(1), sum.v, kRoundUp)}; }
SMX_INLINE F64 reciprocal(F64 sum) { return {_mm512_div_round_pd(_mm512_set1_pd(1), sum.v, kRoundUp)}; }
SMX_INLINE F32 probability(F32 term, F32 reciprocal) { return {_mm512_mul_round_ps(term.v, reciprocal.v, kRoundDown)}; }
SMX_INLINE F64 probability(F64 term, F64 reciprocal) { return {_mm512_mul_round_pd(term.v, reciprocal.v, kRoundDown)}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) { return _mm512_movepi32_mask((__m512i)mask.v); }
SMX_INLINE uint32_t lane_bits(Mask<F64> mask) { return _mm512_movepi64_mask((__m512i)mask.v); }

SMX_INLINE F32 permute(F32 a, Bits<F32> index) { return {_mm512_permutexvar_ps((__m512i)index.v, a.v)}; }
SMX_INLINE F64 permute(F64 a, Bits<F64> index) { return {_mm512_permutexvar_pd((__m512i)index.v, a.v)}; }
SMX_INLINE Bits<F32> lookup(const uint32_t (&table)[16], Bits<F32> index) {
  return to_bits(permute(load_raw<F32>(table), index));
}
SMX_INLINE Bits<F64> lookup(const uint64_t (&table)[8], Bits<F64> index) {
  return to_bits(permute(load_raw<F64>(table), index));
}

SMX_INLINE __mmask16 first_lanes(size_t count) { return _bzhi_u32(0xFFFF, count); }
SMX_INLINE F32 keep_first(F32 a, size_t count, F32 fill) {
  return {_mm512_mask_mov_ps(fill.v, first_lanes(count), a.v)};
}
SMX_INLINE F64 keep_first(F64 a, size_t count, F64 fill) {
  return {_mm512_mask_mov_pd(fill.v, first_lanes(count), a.v)};
}

using Halves = Vec<uint16_t, 16>;

SMX_INLINE void load_lanes(const void* from, size_t count, F32& raw) {
  raw.v = _mm512_maskz_loadu_ps(first_lanes(count), from);
}
SMX_INLINE void load_lanes(const void* from, size_t count, F64& raw) {
  raw.v = _mm512_maskz_loadu_pd(first_lanes(count), from);
}
// Narrower elements, under a mask of bytes.
SMX_INLINE __mmask32 first_bytes(size_t count) { return _bzhi_u32(0xFFFFFFFF, count); }
template <class T, size_t N>
  requires(sizeof(T) * N <= 32)
SMX_INLINE void load_lanes(const void* from, size_t count, Vec<T, N>& raw) {
  if constexpr (sizeof(raw) == 32) {
    raw = bit_cast<Vec<T, N>>(_mm256_maskz_loadu_epi8(first_bytes(count * sizeof(T)), from));
  } else {
    const __m128i bytes = _mm_maskz_loadu_epi8(first_bytes(count * sizeof(T)), from);
    raw = load_raw<Vec<T, N>>(&bytes);
  }
}

SMX_INLINE void store_lanes(void* to, size_t count, F32 raw) { _mm512_mask_storeu_ps(to, first_lanes(count), raw.v); }
SMX_INLINE void store_lanes(void* to, size_t count, F64 raw) { _mm512_mask_storeu_pd(to, first_lanes(count), raw.v); }
template <class T, size_t N>
  requires(sizeof(T) * N <= 32)
SMX_INLINE void store_lanes(void* to, size_t count, Vec<T, N> raw) {
  if constexpr (sizeof(raw) == 32) {
    _mm256_mask_storeu_epi8(to, first_bytes(count * sizeof(T)), (__m256i)raw.v);
  } else if constexpr (sizeof(raw) == 16) {
    _mm_mask_storeu_epi8(to, first_bytes(count * sizeof(T)), (__m128i)raw.v);
  } else {
    _mm_mask_storeu_epi8(to, first_bytes(count * sizeof(T)), _mm_cvtsi64_si128(bit_cast<int64_t>(raw)));
  }
}

SMX_INLINE F32 from_half(Halves half) { return {_mm512_cvtph_ps((__m256i)half.v)}; }
SMX_INLINE Halves to_half(F32 a) { return {(Halves::Native)_mm512_cvtps_ph(a.v, _MM_FROUND_TO_NEAREST_INT)}; }

SMX_INLINE F64 convert(Vec<float, 8> a, double) { return {_mm512_cvtps_pd(a.v)}; }
SMX_INLINE F64 convert(Vec<int32_t, 8> a, double) { return {_mm512_cvtepi32_pd((__m256i)a.v)}; }
SMX_INLINE Bits<F32> convert(Halves a, uint32_t) { return {(Bits<F32>::Native)_mm512_cvtepu16_epi32((__m256i)a.v)}; }
SMX_INLINE Mask<F32> convert(Vec<int8_t, 16> a, int32_t) {
  return {(Mask<F32>::Native)_mm512_cvtepi8_epi32((__m128i)a.v)};
}
SMX_INLINE Mask<F32> convert(Vec<uint8_t, 16> a, int32_t) {
  return {(Mask<F32>::Native)_mm512_cvtepu8_epi32((__m128i)a.v)};
}

SMX_INLINE Vec<uint8_t, 16> convert(Bits<F32> a, uint8_t) {
  return {(Vec<uint8_t, 16>::Native)_mm512_cvtepi32_epi8((__m512i)a.v)};
}
SMX_INLINE Halves upper_halves(Bits<F32> a) {
  const auto odd = generate<Vec<uint16_t, 32>>([](size_t i) { return 2 * i + 1; });
  return {(Halves::Native)_mm512_castsi512_si256(_mm512_permutexvar_epi16((__m512i)odd.v, (__m512i)a.v))};
}

}  // namespace
}  // namespace smx
