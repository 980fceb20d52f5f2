// What x86 instruction sets share: streaming stores, and the conversions of eight lanes.
#pragma once

#include <immintrin.h>

#include "src/simd/memory.h"
#include "src/simd/vector.h"

namespace smx {
namespace {

template <class T, size_t N>
  requires(sizeof(T) * N >= 16)
SMX_INLINE void stream_raw(void* to, Vec<T, N> raw) {
  if constexpr (sizeof(raw) == 64) {
    _mm512_stream_si512(static_cast<__m512i*>(to), (__m512i)raw.v);
  } else if constexpr (sizeof(raw) == 32) {
    _mm256_stream_si256(static_cast<__m256i*>(to), (__m256i)raw.v);
  } else {
    _mm_stream_si128(static_cast<__m128i*>(to), (__m128i)raw.v);
  }
}

template <class T, size_t N>
  requires(sizeof(T) * N >= 16)
SMX_INLINE void end_streaming(Vec<T, N>) {
  _mm_sfence();
}

#ifdef __AVX2__
// These serve AVX2's floats and AVX-512's doubles.
SMX_INLINE Vec<float, 8> from_half(Vec<uint16_t, 8> half) { return {_mm256_cvtph_ps((__m128i)half.v)}; }
SMX_INLINE Vec<uint16_t, 8> to_half(Vec<float, 8> a) {
  return bit_cast<Vec<uint16_t, 8>>(_mm256_cvtps_ph(a.v, _MM_FROUND_TO_NEAREST_INT));
}
SMX_INLINE Vec<uint32_t, 8> convert(Vec<uint16_t, 8> a, uint32_t) {
  return bit_cast<Vec<uint32_t, 8>>(_mm256_cvtepu16_epi32((__m128i)a.v));
}
SMX_INLINE Vec<int32_t, 8> convert(Vec<int8_t, 8> a, int32_t) {
  return bit_cast<Vec<int32_t, 8>>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bit_cast<int64_t>(a))));
}
SMX_INLINE Vec<int32_t, 8> convert(Vec<uint8_t, 8> a, int32_t) {
  return bit_cast<Vec<int32_t, 8>>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bit_cast<int64_t>(a))));
}
#endif

}  // namespace
}  // namespace smx
