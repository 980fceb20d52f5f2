// AVX2 with FMA and F16C.
#pragma once

#include "src/simd/x86.h"

namespace smx {
namespace {

using F32 = Vec<float, 8>;
using F64 = Vec<double, 4>;

template <>
constexpr bool kHasFma<F32> = true;
template <>
constexpr bool kHasFma<F64> = true;
template <>
constexpr int kTableBits<F32> = 3;

SMX_INLINE F32 fma(F32 a, F32 b, F32 c) { return {_mm256_fmadd_ps(a.v, b.v, c.v)}; }
SMX_INLINE F64 fma(F64 a, F64 b, F64 c) { return {_mm256_fmadd_pd(a.v, b.v, c.v)}; }
SMX_INLINE F32 min(F32 a, F32 b) { return {_mm256_min_ps(a.v, b.v)}; }
SMX_INLINE F64 min(F64 a, F64 b) { return {_mm256_min_pd(a.v, b.v)}; }
SMX_INLINE F32 max(F32 a, F32 b) { return {_mm256_max_ps(a.v, b.v)}; }
SMX_INLINE F64 max(F64 a, F64 b) { return {_mm256_max_pd(a.v, b.v)}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) { return _mm256_movemask_ps((__m256)mask.v); }
SMX_INLINE uint32_t lane_bits(Mask<F64> mask) { return _mm256_movemask_pd((__m256d)mask.v); }

SMX_INLINE F32 permute(F32 a, Bits<F32> index) { return {_mm256_permutevar8x32_ps(a.v, (__m256i)index.v)}; }
SMX_INLINE F64 permute(F64 a, Bits<F64> index) {
  const __m256i halves = _mm256_shuffle_epi32((__m256i)(index.v + index.v), 0xA0) | _mm256_set1_epi64x(1LL << 32);
  return {(__m256d)_mm256_permutevar8x32_ps((__m256)a.v, halves)};
}
SMX_INLINE Bits<F32> lookup(const uint32_t (&table)[8], Bits<F32> index) {
  return to_bits(permute(load_raw<F32>(table), index));
}

// For the four doubles.
SMX_INLINE Vec<float, 4> from_half(Vec<uint16_t, 4> half) {
  return {_mm_cvtph_ps(_mm_cvtsi64_si128(bit_cast<int64_t>(half)))};
}
SMX_INLINE Vec<uint16_t, 4> to_half(Vec<float, 4> a) {
  return bit_cast<Vec<uint16_t, 4>>(_mm_cvtsi128_si64(_mm_cvtps_ph(a.v, _MM_FROUND_TO_NEAREST_INT)));
}

SMX_INLINE F32 evens(F32 a, F32 b) {
  return {(__m256)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a.v, b.v, 0x88), 0xD8)};
}
SMX_INLINE F32 odds(F32 a, F32 b) {
  return {(__m256)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a.v, b.v, 0xDD), 0xD8)};
}

SMX_INLINE __m256i first_words(size_t count) { return (__m256i)less(iota<Mask<F32>>(), splat<Mask<F32>>(count)).v; }

template <class T, size_t N>
  requires(sizeof(T) >= 4 && sizeof(T) * N == 32)
SMX_INLINE void load_lanes(const void* from, size_t count, Vec<T, N>& raw) {
  raw.v = (typename Vec<T, N>::Native)_mm256_maskload_ps(static_cast<const float*>(from), first_words(count * 8 / N));
}
template <class T, size_t N>
  requires(sizeof(T) >= 4 && sizeof(T) * N == 32)
SMX_INLINE void store_lanes(void* to, size_t count, Vec<T, N> raw) {
  if (count == N) return store_raw(to, raw);
  _mm256_maskstore_ps(static_cast<float*>(to), first_words(count * 8 / N), (__m256)raw.v);
}
SMX_INLINE void load_lanes(const void* from, size_t count, Vec<uint16_t, 8>& raw) {
  using Halves = Vec<uint16_t, 8>;
  raw.v =
      (Halves::Native)_mm_maskload_epi32(static_cast<const int*>(from), _mm256_castsi256_si128(first_words(count / 2)));
  if (count % 2 == 0) return;
  const auto is_last = iota<Halves>().v == splat<Halves>(count - 1).v;
  raw.v = is_last ? splat<Halves>(static_cast<const uint16_t*>(from)[count - 1]).v : raw.v;
}

SMX_INLINE Vec<uint16_t, 8> upper_halves(Bits<F32> a) {
  const __m256i gathered = _mm256_shuffle_epi8((__m256i)a.v, _mm256_set1_epi64x(0x0F0E0B0A07060302));
  return bit_cast<Vec<uint16_t, 8>>(_mm256_castsi256_si128(_mm256_permute4x64_epi64(gathered, 0x08)));
}
SMX_INLINE Vec<uint8_t, 8> convert(Bits<F32> a, uint8_t) {
  const __m256i gathered = _mm256_shuffle_epi8((__m256i)a.v, _mm256_set1_epi32(0x0C080400));
  const __m256i joined = _mm256_permutevar8x32_epi32(gathered, _mm256_set1_epi64x(4LL << 32));
  return bit_cast<Vec<uint8_t, 8>>(_mm_cvtsi128_si64(_mm256_castsi256_si128(joined)));
}

}  // namespace
}  // namespace smx
