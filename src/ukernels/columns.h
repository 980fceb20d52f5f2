// Softmax along an inner axis, a tile at a time. One tile is written while the next is summed.
#pragma once

#include "src/ukernels/few-channels.h"
#include "src/ukernels/flat-slices.h"
#include "src/ukernels/line-streamer.h"
#include "src/ukernels/partial.h"
#include "src/ukernels/split.h"
#include "src/ukernels/tile.h"

namespace smx {
namespace {

// A tile's frames: one that serves every strip, or one each.
template <class V, bool kSaturates>
SMX_INLINE auto frame_of(UsualFrame<V, kSaturates> frame, size_t) {
  return frame;
}
template <class V>
SMX_INLINE Frame<V> frame_of(const Frame<V>* frames, size_t strip) {
  return frames[strip];
}

// Whether a pass prefetches a later tile's input, and this tile's output.
struct Prefetching {
  bool input, output;

  // It pays only beyond the cache, and only for short columns, whose tiles are small enough to be fetched whole.
  template <class E>
  SMX_INLINE static Prefetching choose(const Columns& columns, bool outgrows_cache, bool streams) {
    constexpr size_t kCachedBytes = 8 << 20, kLongestColumn = 64;
    const bool is_large =
        outgrows_cache || columns.slices * columns.channels * columns.width * sizeof(E) > kCachedBytes;
    const bool pays = is_large && columns.channels <= kLongestColumn;
    return {pays, pays && !streams && columns.input != columns.output};
  }
  // What to do before some lines of a tile. A second try finds them in the cache, and narrow vectors never wait.
  template <class V, class Writer, class AnyTile>
  SMX_INLINE auto job(const AnyTile& tile) const {
    return [&]([[maybe_unused]] size_t first, [[maybe_unused]] size_t count) {
      if constexpr (kStreams<V> && !std::is_same_v<Writer, NoTileWriter>) {
        if (input) [[unlikely]] {
          issue(tile, first, count);
        }
      }
    };
  }

  template <class AnyTile>
  SMX_INLINE void issue(const AnyTile& tile, size_t first, size_t count) const {
    for (size_t s = 0; s < tile.strips; ++s) {
      for (size_t line = first; line < first + count; ++line) {
        prefetch<Prefetch::kLater>(tile.input.at(line, s), tile.ahead * sizeof(*tile.input.first));
        if (output) prefetch<Prefetch::kToWrite>(tile.output.at(line, s), 0);
      }
    }
  }
};

// Sums each column's terms, and stores them unless `terms` is null. It does the writer's job on the way.
template <class V, class E, class Frames, class Writer>
SMX_KERNEL void sum_columns(const StripShape<V>& shape, const Tile<E> tile, Frames frames, const Grid<LaneOf<V>> terms,
                            Prefetching prefetching, const Writer writer, V* results) {
  PerStrip<V, Sum<V>> sums;
  for (size_t s = 0; s < tile.strips; ++s) sums[s] = Sum<V>::zero();
  shape.sweep(
      tile.strips, tile.lanes,
      [=, &sums](auto at) {
        const auto term = at.keep(frame_of(frames, at.strip).term(at.load(tile.input)), splat<V>(0));
        writer.write(at);
        if (terms.first != nullptr) at.store(terms, term);
        sums[at.strip].add(term);
      },
      prefetching.job<V, Writer>(tile));
  for (size_t s = 0; s < tile.strips; ++s) results[s] = fold(sums[s], shape).value();
}

// Sets each column's frame from its maximum. Returns whether all were usual.
template <class V, class E>
SMX_KERNEL bool find_frames(const StripShape<V>& shape, const Tile<E>& tile, Frame<V>* frames) {
  const V lowest = splat<V>(-kInfinity<LaneOf<V>>);
  PerStrip<V> maxima;
  for (size_t s = 0; s < tile.strips; ++s) maxima[s] = lowest;
  shape.sweep(tile.strips, tile.lanes, [&, x = tile.input](auto at) {
    maxima[at.strip] = max(max_parts(at.keep(at.load(x), lowest)), maxima[at.strip]);
  });
  bool usual = true;
  for (size_t s = 0; s < tile.strips; ++s) {
    const V max = fold_max(maxima[s], shape);
    frames[s] = Window<V>{}.frame(max);
    usual &= all(Window<V>{}.holds(max), tile.lanes);
  }
  return usual;
}

// Writes a tile whose terms found no room. Null frames are the usual ones.
template <class V, class E>
SMX_KERNEL void recompute_columns(const StripShape<V>& shape, const Tile<E>& tile, const Frame<V>* frames,
                                  const Scaler<V>* scalers, uint32_t flags) {
  PerStrip<V, Rescaler<V>> rescalers;
  for (size_t s = 0; s < tile.strips; ++s)
    rescalers[s] = {frames != nullptr ? frames[s] : Frame<V>::usual(), scalers[s]};
  TileWriter<V, E, E, Rescaler<V>>::make(tile, tile.input, rescalers, flags).finish(shape);
}

// How many strips of terms to keep in the scratch. None if that would leave a tile fewer than `fewest_bytes` of a wide
// slice.
template <class V>
SMX_INLINE size_t strips_in_scratch(const Columns& columns, const StripShape<V>& shape, size_t fewest_bytes) {
  const size_t fitting = columns.terms_capacity / (shape.lines * V::kLanes);
  const size_t enough = least(fewest_bytes / sizeof(V), (columns.width + V::kLanes - 1) / V::kLanes);
  // Half of the scratch leaves more of L1 to the input and the output.
  return fitting < least(enough, kMaxStrips<V>) ? 0
                                                : least(kMaxStrips<V>, fitting >= 4 * enough ? fitting / 2 : fitting);
}

template <class V, class E>
SMX_KERNEL bool softmax_tiles(const StripShape<V>& shape, const Columns& columns, uint32_t flags,
                              LineStreamer<V, E>* streamer = nullptr) {
  using T = LaneOf<V>;
  using Writer = TileWriter<V, T, E, Scaler<V>>;

  const bool outgrows_cache = is_streaming<V>(flags);
  flags = streamable<V, E>(columns, flags);
  // Terms wait in the scratch, or else in the output, or else are computed again. Tiles only a few cache lines wide
  // make poor use of memory, but are better than computing twice what is in the cache.
  const bool streams = is_streaming<V>(flags);
  const bool output_has_room = std::is_same_v<E, T> && columns.input != columns.output && !streams;
  const size_t kept = strips_in_scratch(columns, shape, output_has_room || streams ? 1024 : 256);
  const auto prefetching = Prefetching::choose<E>(columns, outgrows_cache, streams || streamer != nullptr);
  Writer writer;
  PerStrip<V, Scaler<V>> scalers;
  bool expect_usual = true, any_nan = false;
  for_each_tile<V, E>(columns, shape, kept != 0 ? kept : kMaxStrips<V>, [&](const Tile<E>& tile) {
    Grid<T> terms = {kept != 0 ? static_cast<T*>(columns.terms) : nullptr, static_cast<ptrdiff_t>(kept * V::kLanes),
                     V::kLanes};
    if constexpr (std::is_same_v<E, T>) {
      if (kept == 0 && output_has_room) terms = tile.output;
    }
    PerStrip<V> sums;
    PerStrip<V, Frame<V>> frames;
    bool is_usual = expect_usual;
    if (!expect_usual || writer.strips > tile.strips) writer.finish(shape);
    if (expect_usual) [[likely]] {
      sum_columns(shape, tile, UsualFrame<V, true>{}, terms, prefetching, writer, sums);
      for (size_t s = 0; s < tile.strips; ++s) {
        is_usual &= all(proves_usual(sums[s], columns.channels), tile.lanes);
        scalers[s] = {reciprocal(sums[s])};
      }
    }
    if (!is_usual) [[unlikely]] {
      expect_usual = find_frames(shape, tile, frames);
      sum_columns(shape, tile, static_cast<const Frame<V>*>(frames), terms, prefetching, NoTileWriter{}, sums);
      for (size_t s = 0; s < tile.strips; ++s) {
        scalers[s] = Scaler<V>::for_any(sums[s], flags);
        any_nan |= !all(scalers[s].is_number(), tile.lanes);
      }
    }
    if (terms.first == nullptr) return recompute_columns(shape, tile, is_usual ? nullptr : frames, scalers, flags);
    writer = Writer::make(tile, {terms.first, terms.stride, terms.step}, scalers, flags);
    if constexpr (kStreamsLines<V, E>) {
      if (streamer == nullptr || kept == 0 || tile.lanes != V::kLanes || tile.output.step != V::kLanes) return;
      streamer->write(tile, shape.lines, terms, &scalers->scale);
      writer.strips = 0;
    }
  });
  writer.finish(shape);
  if (is_streaming<V>(flags)) end_streaming(V{});
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool stream_tiles(const StripShape<V>& shape, const Columns& columns, uint32_t flags) {
  LineStreamer<V, E> streamer;
  const bool any_nan = softmax_tiles<V, E>(shape, columns, flags, &streamer);
  streamer.close();
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool softmax_columns(const Columns& columns, uint32_t flags) {
  // f32 has two more kernels, and the staged types reach them too.
  constexpr bool kHasShortcuts = std::is_same_v<E, float> && kUnrolls<V>;
  if constexpr (kHasShortcuts) {
    if (columns.channels <= kFewChannels && (flags & kFlagFold) == 0) return softmax_few_channels<V, E>(columns, flags);
  }
  const StripShape<V> shape(columns, flags);
  if constexpr (kHasShortcuts) {
    if (suits_flat_slices<V>(columns, shape)) {
      const auto done = static_cast<ptrdiff_t>(softmax_flat_slices<V, E>(shape, columns));
      Columns rest = columns;
      rest.slices -= done;
      if (rest.slices == 0) return false;
      rest.input = static_cast<const E*>(columns.input) + done * columns.input_slice_stride;
      rest.output = static_cast<E*>(columns.output) + done * columns.output_slice_stride;
      return softmax_tiles<V, E>(shape, rest, flags);
    }
  }
  if constexpr (kStreamsLines<V, E>) {
    if (streamable<V, E>(columns, flags) != flags && (flags & kFlagFold) == 0 &&
        shape.lines <= LineStreamer<V, E>::kMaxLines)
      return stream_tiles<V, E>(shape, columns, flags);
  }
  return softmax_tiles<V, E>(shape, columns, flags);
}

template <class V, class AnyTile, class Frames, class Writer>
SMX_KERNEL void split_columns(const StripShape<V>& shape, const AnyTile tile, Frames frames, Prefetching prefetching,
                              const Writer writer, Split<V>* splits) {
  PerStrip<V, Splitter<V>> splitters;
  for (size_t s = 0; s < tile.strips; ++s) splitters[s] = Splitter<V>::empty();
  shape.sweep(
      tile.strips, tile.lanes,
      [=, &splitters](auto at) {
        splitters[at.strip].add(at.keep(at.load(tile.input), splat<V>(-kInfinity<LaneOf<V>>)),
                                frame_of(frames, at.strip));
        writer.write(at);
      },
      prefetching.job<V, Writer>(tile));
  for (size_t s = 0; s < tile.strips; ++s) splits[s] = fold(splitters[s].finish(frame_of(frames, s)), shape);
}

// Each column's Split, in the frame of Window::for_log. It does the writer's job on the way.
template <class V, class AnyTile, class Writer>
SMX_INLINE void measure_tile(const StripShape<V>& shape, const AnyTile& tile, size_t channels, Prefetching prefetching,
                             const Writer& writer, Split<V>* splits) {
  const auto window = Window<V>::for_log(channels);
  split_columns(shape, tile, UsualFrame<V, false>{}, prefetching, writer, splits);
  bool usual = true;
  for (size_t s = 0; s < tile.strips; ++s) usual &= all(window.holds(splits[s].max), tile.lanes);
  if (usual) [[likely]] {
    return;
  }
  PerStrip<V, Frame<V>> frames;
  for (size_t s = 0; s < tile.strips; ++s) frames[s] = window.frame(splits[s].max);
  split_columns(shape, tile, static_cast<const Frame<V>*>(frames), {}, NoTileWriter{}, splits);
}

template <class V, class E>
SMX_KERNEL bool log_softmax_columns(const Columns& columns, uint32_t flags) {
  using Writer = TileWriter<V, E, E, Shifter<V>>;
  const bool outgrows_cache = is_streaming<V>(flags);
  flags = streamable<V, E>(columns, flags);
  const StripShape<V> shape(columns, flags);
  const auto prefetching = Prefetching::choose<E>(columns, outgrows_cache, is_streaming<V>(flags));
  Writer writer;
  PerStrip<V, Shifter<V>> shifters;
  bool any_nan = false;
  for_each_tile<V, E>(columns, shape, columns.channels <= 32 ? kMaxStrips<V> / 2 : kMaxStrips<V>,
                      [&](const Tile<E>& tile) {
                        PerStrip<V, Split<V>> splits;
                        if (writer.strips > tile.strips) writer.finish(shape);
                        measure_tile(shape, tile, columns.channels, prefetching, writer, splits);
                        for (size_t s = 0; s < tile.strips; ++s) {
                          shifters[s] = splits[s].shifter(flags);
                          any_nan |= !all(shifters[s].is_number(), tile.lanes);
                        }
                        writer = Writer::make(tile, tile.input, shifters, flags);
                      });
  writer.finish(shape);
  if (is_streaming<V>(flags)) end_streaming(V{});
  return any_nan;
}

}  // namespace
}  // namespace smx
