// The loop over a run of elements. It owns unrolling and tails, so that kernels state only what happens to a vector.
#pragma once

#include "src/simd/memory.h"
#include "src/simd/quad.h"
#include "src/ukernels/kernels.h"

namespace smx {
namespace {

constexpr size_t kCacheLine = 64;

template <class V>
SMX_INLINE bool is_streaming(uint32_t flags) {
  return kStreams<V> && (flags & kFlagStream) != 0;
}

// Whether vectors can be streamed to `first`, and to all that is a multiple of `strides` elements from it.
template <class V, class E>
SMX_INLINE bool is_aligned(const E* first, ptrdiff_t strides = 0) {
  return (reinterpret_cast<uintptr_t>(first) | static_cast<uintptr_t>(strides) * sizeof(E)) % (V::kLanes * sizeof(E)) ==
         0;
}

// A place in the run: four whole vectors from element `index` on.
template <class V>
struct FourVectors {
  static constexpr size_t kLength = 4 * V::kLanes;
  size_t index;

  SMX_INLINE size_t end() const { return index + kLength; }
  // f(element index) for each vector here.
  template <class F>
  SMX_INLINE auto each(F f) const {
    return make_quad([&](size_t i) { return f(index + i * V::kLanes); });
  }
  template <class E>
  SMX_INLINE Quad<V> load(const E* run) const {
    return each([&](size_t i) { return smx::load<V>(run + i); });
  }
  template <class E, class X>
  SMX_INLINE void store(E* run, const X& x) const {
    for_each_part([&](size_t i) { smx::store(run + index + i * V::kLanes, part(x, i)); });
  }
  // Stores to a buffer that has room for whole vectors.
  template <class E>
  SMX_INLINE void store_whole(E* run, const Quad<V>& x) const {
    store(run, x);
  }
  template <class E>
  SMX_INLINE void store(E* run, const Quad<V>& x, bool streams) const {
    if (!kStreams<V> || !streams) return store(run, x);
    for_each_part([&](size_t i) { stream(run + index + i * V::kLanes, x.part[i]); });
  }
  // x, with `fill` in the lanes past the run's end.
  SMX_INLINE Quad<V> keep(const Quad<V>& x, V /*fill*/) const { return x; }

  template <class E, Prefetch kWhen = Prefetch::kSoon>
  SMX_INLINE void prefetch(const void* run) const {
#pragma GCC unroll 4
    for (size_t byte = 0; byte < kLength * sizeof(E); byte += kCacheLine)
      smx::prefetch<kWhen>(run, index * sizeof(E) + byte);
  }
};

// A place in the run: up to one vector.
template <class V>
struct FirstLanes {
  size_t index, count;

  SMX_INLINE size_t end() const { return index + count; }

  template <class F>
  SMX_INLINE auto each(F f) const {
    return f(index);
  }
  template <class E>
  SMX_INLINE V load(const E* run) const {
    return load_first<V>(run + index, count);
  }
  template <class E>
  SMX_INLINE void store(E* run, V x, bool /*streams*/ = false) const {
    store_first(run + index, count, x);
  }
  template <class E>
  SMX_INLINE void store_whole(E* run, V x) const {
    smx::store(run + index, x);
  }
  SMX_INLINE V keep(V x, V fill) const { return keep_first(x, count, fill); }

  template <class E, Prefetch kWhen = Prefetch::kSoon>
  SMX_INLINE void prefetch(const void* run) const {
    smx::prefetch<kWhen>(run, index * sizeof(E));
  }
};

// A place in the run: one whole vector.
template <class V>
struct OneVector : FirstLanes<V> {
  template <class E>
  SMX_INLINE V load(const E* run) const {
    return smx::load<V>(run + this->index);
  }
  template <class E>
  SMX_INLINE void store(E* run, V x, bool /*streams*/ = false) const {
    this->store_whole(run, x);
  }
  SMX_INLINE V keep(V x, V /*fill*/) const { return x; }
};

// Not the few vectors at a block's end: a prefetch that comes once a block halves the speed of reading memory on Zen 5.
template <class E, class V>
SMX_INLINE void prefetch_quads(FourVectors<V> at, const void* ahead) {
  at.template prefetch<E>(ahead);
}
template <class E, class V>
SMX_INLINE void prefetch_quads(FirstLanes<V>, const void*) {}

// Calls body(place) for the elements from `begin` to `end`, a vector at a time.
template <class V, class Body>
SMX_INLINE void sweep_singly(size_t begin, size_t end, const Body& body) {
#pragma GCC unroll 1
  for (size_t i = begin; i < end; i += V::kLanes) body(FirstLanes<V>{i, least(V::kLanes, end - i)});
}

// The same from the start, with whole vectors in a loop of their own that needs no masks.
template <class V, class Body>
SMX_INLINE void sweep_plainly(size_t length, const Body& body) {
  size_t i = 0;
#pragma GCC unroll 1
  for (; i + V::kLanes <= length; i += V::kLanes) body(OneVector<V>{{i, V::kLanes}});
  if (V::kLanes > 1 && i < length) body(FirstLanes<V>{i, length - i});
}

// How many of `length` elements are taken four vectors at a time.
template <class V>
SMX_INLINE constexpr size_t in_fours(size_t length) {
  return !kUnrolls<V> ? 0 : length - length % FourVectors<V>::kLength;
}

// Calls body(place) for `length` elements, in order, and between(), if given, when it is done with whole quads.
template <class V, class Body, class... Between>
SMX_INLINE void sweep(size_t length, const Body& body, const Between&... between) {
  if constexpr (!kUnrolls<V> && V::kLanes > 2) {
    (between(), ...);
    sweep_plainly<V>(length, body);
  } else {
    const size_t whole = in_fours<V>(length);
#pragma GCC unroll 1
    for (size_t i = 0; i < whole; i += FourVectors<V>::kLength) body(FourVectors<V>{i});
    (between(), ...);
    sweep_singly<V>(whole, length, body);
  }
}

template <class V, class E>
SMX_KERNEL void fill(E* run, size_t length, V value) {
  sweep<V>(length, [&](auto at) { at.store(run, value); });
}

}  // namespace
}  // namespace smx
