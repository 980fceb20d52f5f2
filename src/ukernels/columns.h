// Softmax along an inner axis, a tile at a time.
#pragma once

#include "src/ukernels/partial.h"
#include "src/ukernels/split.h"
#include "src/ukernels/tile.h"

namespace smx {
namespace {

template <class V>
constexpr size_t kWidestTile = sizeof(PerVector<V>) / sizeof(LaneOf<V>);

// A tile's frames: one that serves every vector, or one each.
template <class V, bool kSaturates>
SMX_INLINE auto frame_of(UsualFrame<V, kSaturates> frame, size_t) {
  return frame;
}
template <class V>
SMX_INLINE const Frame<V>& frame_of(const Frame<V>* frames, size_t vector) {
  return frames[vector];
}

// How far ahead to prefetch: to the next tile, or down a narrow one.
template <class V, class E, class Tile>
SMX_INLINE size_t prefetch_distance(const Tile& tile) {
  return Tile::kSharesColumns ? kPrefetchBytes : tile.vectors * V::kLanes * sizeof(E);
}

template <class V, class E>
SMX_INLINE bool streams_to(Lines<E> y, uint32_t flags) {
  const uintptr_t alignment = reinterpret_cast<uintptr_t>(y.first) | static_cast<uintptr_t>(y.stride) * sizeof(E);
  return (flags & kFlagStream) != 0 && alignment % (V::kLanes * sizeof(E)) == 0;
}

// Sets each column's frame from its maximum. Returns whether all were usual.
template <class V, class Tile, class E>
SMX_KERNEL bool find_frames(const Tile& tile, Lines<const E> x, Frame<V>* frames) {
  const V lowest = splat<V>(-kInfinity<LaneOf<V>>);
  PerVector<V> maxima;
  for (size_t v = 0; v < tile.vectors; ++v) maxima[v] = lowest;
  tile.sweep_in_any_order(
      [&](auto at) { maxima[at.vector] = max(max_parts(at.keep(at.load(x), lowest)), maxima[at.vector]); });
  bool usual = true;
  for (size_t v = 0; v < tile.vectors; ++v) {
    const V max = fold_max(maxima[v], tile);
    frames[v] = Window<V>{}.frame(max);
    usual &= all(Window<V>{}.holds(max), tile.lanes());
  }
  return usual;
}

// Sums each column's terms, and stores them too unless `terms` is null.
template <class V, class Tile, class E, class Frames>
SMX_KERNEL void sum_columns(const Tile& tile, Lines<const E> x, Frames frames, Lines<LaneOf<V>> terms, V* results) {
  PerVector<V, Sum<V>> sums;
  for (size_t v = 0; v < tile.vectors; ++v) sums[v] = Sum<V>::zero();
  const size_t ahead = prefetch_distance<V, E>(tile);
  Tile(tile).sweep([&](auto at) {
    at.template prefetch<Prefetch::kLater>(x, ahead);
    const auto term = at.keep(frame_of(frames, at.vector).term(at.load(x)), splat<V>(0));
    if (terms.first != nullptr) at.store(terms, term);
    sums[at.vector].add(term);
  });
  for (size_t v = 0; v < tile.vectors; ++v) results[v] = fold(sums[v], tile).value();
}

// y = map_of(vector)(from).
template <class V, class Tile, class From, class To, class MapOf>
SMX_KERNEL void write_tile(const Tile& tile, Lines<From> from, Lines<To> y, uint32_t flags, MapOf map_of) {
  const bool streams = streams_to<V>(y, flags);
  const size_t ahead = streams ? 0 : prefetch_distance<V, To>(tile);
  Tile(tile).sweep_in_any_order([&](auto at) {
    if (ahead != 0) at.template prefetch<Prefetch::kToWrite>(y, ahead);
    at.store(y, map_of(at.vector)(at.load(from)), streams);
  });
}

template <class V, class E>
SMX_KERNEL bool softmax_columns(const Columns& columns, uint32_t flags) {
  using T = LaneOf<V>;
  // Terms wait in the scratch if a tile of a few cache lines fits there. Otherwise they are computed twice.
  const size_t fitting = columns.terms_capacity / columns.channels / V::kLanes * V::kLanes;
  const size_t tile_width = fitting * sizeof(T) >= 4 * kCacheLine ? least(fitting, kWidestTile<V> / 2) : kWidestTile<V>;
  bool expect_usual = true, any_nan = false;
  for_each_tile<V, E, E>(columns, tile_width, flags, [&](const auto& tile, Lines<const E> x, Lines<E> y) {
    const size_t pitch = tile.vectors * V::kLanes;
    const bool keeps = tile.lines * pitch <= columns.terms_capacity;
    const Lines<T> terms = {keeps ? static_cast<T*>(columns.terms) : nullptr, static_cast<ptrdiff_t>(pitch)};
    PerVector<V> scales;
    PerVector<V, Frame<V>> frames;
    bool done = expect_usual;
    if (expect_usual) [[likely]] {
      sum_columns(tile, x, UsualFrame<V, true>{}, terms, scales);
      for (size_t v = 0; v < tile.vectors; ++v) {
        done &= all(proves_usual(scales[v], columns.channels), tile.lanes());
        scales[v] = reciprocal(scales[v]);
        if (!keeps) frames[v] = Frame<V>::usual();
      }
    }
    if (!done) [[unlikely]] {
      expect_usual = find_frames(tile, x, frames);
      sum_columns(tile, x, static_cast<const Frame<V>*>(frames), terms, scales);
      for (size_t v = 0; v < tile.vectors; ++v) {
        const auto scaler = Scaler<V>::for_any(scales[v], flags);
        any_nan |= !all(scaler.is_number(), tile.lanes());
        scales[v] = scaler.scale;
      }
    }
    if (keeps) {
      write_tile<V>(tile, terms, y, flags, [&](size_t v) { return Scaler<V>{scales[v]}; });
    } else {
      write_tile<V>(tile, x, y, flags, [&](size_t v) { return Rescaler<V>{frames[v], {scales[v]}}; });
    }
  });
  if ((flags & kFlagStream) != 0) end_streaming(V{});
  return any_nan;
}

template <class V, class Tile, class E, class Frames>
SMX_KERNEL void split_columns(const Tile& tile, Lines<const E> x, Frames frames, Split<V>* splits) {
  PerVector<V, Splitter<V>> splitters;
  for (size_t v = 0; v < tile.vectors; ++v) splitters[v] = Splitter<V>::empty();
  const size_t ahead = prefetch_distance<V, E>(tile);
  Tile(tile).sweep([&](auto at) {
    at.template prefetch<Prefetch::kLater>(x, ahead);
    splitters[at.vector].add(at.keep(at.load(x), splat<V>(-kInfinity<LaneOf<V>>)), frame_of(frames, at.vector));
  });
  for (size_t v = 0; v < tile.vectors; ++v) splits[v] = fold(splitters[v].finish(frame_of(frames, v)), tile);
}

// Each column's Split, in the frame of Window::for_log.
template <class V, class Tile, class E>
SMX_INLINE void measure_tile(const Tile& tile, Lines<const E> x, size_t channels, uint32_t /*flags*/,
                             Split<V>* splits) {
  const auto window = Window<V>::for_log(channels);
  split_columns(tile, x, UsualFrame<V, false>{}, splits);
  bool usual = true;
  for (size_t v = 0; v < tile.vectors; ++v) usual &= all(window.holds(splits[v].max), tile.lanes());
  if (usual) [[likely]] {
    return;
  }
  PerVector<V, Frame<V>> frames;
  for (size_t v = 0; v < tile.vectors; ++v) frames[v] = window.frame(splits[v].max);
  split_columns(tile, x, static_cast<const Frame<V>*>(frames), splits);
}

template <class V, class E>
SMX_KERNEL bool log_softmax_columns(const Columns& columns, uint32_t flags) {
  bool any_nan = false;
  const size_t tile_width = columns.channels <= 32 ? kWidestTile<V> / 2 : kWidestTile<V>;
  for_each_tile<V, E, E>(columns, tile_width, flags, [&](const auto& tile, Lines<const E> x, Lines<E> y) {
    PerVector<V, Split<V>> splits;
    measure_tile(tile, x, columns.channels, flags, splits);
    PerVector<V, Shifter<V>> shifters;
    for (size_t v = 0; v < tile.vectors; ++v) {
      shifters[v] = splits[v].shifter(flags);
      any_nan |= !all(shifters[v].is_number(), tile.lanes());
    }
    write_tile<V>(tile, x, y, flags, [&](size_t v) { return shifters[v]; });
  });
  if ((flags & kFlagStream) != 0) end_streaming(V{});
  return any_nan;
}

}  // namespace
}  // namespace smx
