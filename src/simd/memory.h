// Loads and stores, whole and partial, between each storage type and a vector of floats. Only the element's own
// alignment is needed, and a partial access touches no byte past its count.
#pragma once

#include <fp16.h>

#include "src/simd/vector.h"

namespace smx {
namespace {

enum class Half : uint16_t {};
enum class Bfloat : uint16_t {};

// Elements of type E as they lie in memory, one for each lane of V.
template <class E, class V>
using Raw = Vec<std::conditional_t<std::is_enum_v<E>, uint16_t, E>, V::kLanes>;

template <class R>
SMX_INLINE R load_raw(const void* from) {
  typename R::Native raw;
  __builtin_memcpy(&raw, from, sizeof(raw));
  return {raw};
}
template <class T, size_t N>
SMX_INLINE void store_raw(void* to, Vec<T, N> raw) {
  __builtin_memcpy(to, &raw.v, sizeof(raw));
}

// Reads `count` lanes, from none to all, and zeroes the others.
template <class T, size_t N>
SMX_INLINE void load_lanes(const void* from, size_t count, Vec<T, N>& raw) {
  const T* lanes = static_cast<const T*>(from);
  raw = count == N ? load_raw<Vec<T, N>>(from)
                   : generate<Vec<T, N>>([&](size_t i) { return i + 1 < N && i < count ? lanes[i] : T{0}; });
}
template <class T, size_t N>
SMX_INLINE void store_lanes(void* to, size_t count, Vec<T, N> raw) {
  if (count == N) return store_raw(to, raw);
  auto* target = static_cast<char*>(to);
  const auto* source = reinterpret_cast<const char*>(&raw);
#pragma GCC unroll 4
  for (size_t lanes = N / 2; lanes > 0; lanes /= 2) {
    if ((count & lanes) == 0) continue;
    __builtin_memcpy(target, source, lanes * sizeof(T));
    target += lanes * sizeof(T);
    source += lanes * sizeof(T);
  }
}

// Whether streaming is worth its code. Narrower vectors compute more slowly than memory moves.
template <class V>
constexpr bool kStreams = sizeof(V) >= 32;

// A store that bypasses the cache, to an address aligned to the vector's size. end_streaming() must follow.
template <class T, size_t N>
SMX_INLINE void stream_raw(void* to, Vec<T, N> raw) {
  store_raw(to, raw);
}
template <class T, size_t N>
SMX_INLINE void end_streaming(Vec<T, N>) {}

// An address for prefetch(), which may lie outside any object.
SMX_INLINE const void* bytes_after(const void* base, size_t bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes);  // NOLINT(*-no-int-to-ptr)
}

enum class Prefetch : uint8_t { kSoon, kLater, kToWrite };
template <Prefetch kWhen = Prefetch::kSoon>
SMX_INLINE void prefetch(const void* base, size_t bytes) {
  __builtin_prefetch(bytes_after(base, bytes), kWhen == Prefetch::kToWrite, kWhen == Prefetch::kSoon ? 3 : 2);
}

template <size_t N>
SMX_INLINE Vec<float, N> from_half(Vec<uint16_t, N> half) {
  return generate<Vec<float, N>>([&](size_t i) { return fp16_ieee_to_fp32_value(lane(half, i)); });
}
template <size_t N>
SMX_INLINE Vec<uint16_t, N> to_half(Vec<float, N> a) {
  return generate<Vec<uint16_t, N>>([&](size_t i) { return fp16_ieee_from_fp32_value(lane(a, i)); });
}

// The upper half of each lane.
template <size_t N>
SMX_INLINE Vec<uint16_t, N> upper_halves(Vec<uint32_t, N> a) {
  return convert(a >> 16, uint16_t{});
}

template <class V, class E>
SMX_INLINE V widen(Raw<E, V> raw) {
  if constexpr (std::is_same_v<E, Half>) {
    return convert(from_half(raw), LaneOf<V>{});
  } else if constexpr (std::is_same_v<E, Bfloat>) {
    return convert(from_bits(convert(raw, uint32_t{}) << 16), LaneOf<V>{});
  } else if constexpr (sizeof(E) == 1) {
    return convert(convert(raw, int32_t{}), LaneOf<V>{});
  } else {
    return convert(raw, LaneOf<V>{});
  }
}

// Rounds to nearest, ties to even. For 8-bit types the lanes must be in range; for Bfloat a NaN's lower half must be
// zero, as it is in the default NaN and any that came from a Bfloat.
template <class E, class V>
SMX_INLINE Raw<E, V> narrow(V a) {
  using Words = Vec<uint32_t, V::kLanes>;
  if constexpr (std::is_same_v<E, Half>) {
    return to_half(convert(a, float{}));
  } else if constexpr (std::is_same_v<E, Bfloat>) {
    const Words bits = to_bits(convert(a, float{}));
    return upper_halves(bits + splat<Words>(0x7FFF) + ((bits >> 16) & splat<Words>(1)));
  } else if constexpr (sizeof(E) == 1) {
    const auto rounder = splat<Vec<float, V::kLanes>>(0x1.8p23F);
    const auto bytes = convert(to_bits(convert(a, float{}) + rounder), uint8_t{});
    return {bit_cast<typename Raw<E, V>::Native>(bytes.v)};
  } else {
    return convert(a, E{});
  }
}

template <class V, class E>
SMX_INLINE V load(const E* from) {
  return widen<V, E>(load_raw<Raw<E, V>>(from));
}
// The lanes past `count` are zero.
template <class V, class E>
SMX_INLINE V load_first(const E* from, size_t count) {
  Raw<E, V> raw;
  load_lanes(from, count, raw);
  return widen<V, E>(raw);
}

template <class V, class E>
SMX_INLINE void store(E* to, V a) {
  store_raw(to, narrow<E>(a));
}
template <class V, class E>
SMX_INLINE void store_first(E* to, size_t count, V a) {
  store_lanes(to, count, narrow<E>(a));
}
template <class V, class E>
SMX_INLINE void stream(E* to, V a) {
  stream_raw(to, narrow<E>(a));
}

}  // namespace
}  // namespace smx
