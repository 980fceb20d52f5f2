// Columns, cut into strips one vector wide. Each lane follows one column down the channels, so an inner axis needs no
// transposing. A tile is a handful of strips: neighbours in a wide slice, or the same strip of several narrow slices.
#pragma once

#include "src/math/exp.h"
#include "src/ukernels/kernels.h"
#include "src/ukernels/sum.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

template <class V>
constexpr size_t kMaxStrips = least(1536 / sizeof(V), 48);

// A value for each strip of a tile.
template <class V, class Value = V>
using PerStrip = Value[kMaxStrips<V>];

// A tile's elements in one tensor: `stride` apart from line to line, and `step` from strip to strip.
template <class E>
struct Grid {
  E* first;
  ptrdiff_t stride, step;

  SMX_INLINE E* at(size_t line, size_t strip) const {
    return first + static_cast<ptrdiff_t>(line) * stride + static_cast<ptrdiff_t>(strip) * step;
  }
};

// A place in a tile: kCount lines, 1 or 4, of one strip. Only `lanes` are live, and of the last line only `limit`.
template <class V, size_t kCount>
struct Down {
  size_t line, strip, lanes, limit = V::kLanes;

  // The same place in a tile that has other lanes.
  SMX_INLINE Down with(size_t other_lanes) const { return {line, strip, other_lanes, limit}; }

  template <class E>
  SMX_INLINE auto load(const Grid<E>& grid) const {
    if (is_whole()) return load_whole(grid);
    return gather([&](size_t i) { return load_first<V>(address(grid, i), live()); });
  }
  // From a buffer that has room for whole vectors.
  template <class E>
  SMX_INLINE auto load_whole(const Grid<E>& grid) const {
    return gather([&](size_t i) { return smx::load<V>(address(grid, i)); });
  }
  // Only whole, aligned strips can stream.
  template <class E, class X>
  SMX_INLINE void store(const Grid<E>& grid, const X& x, bool streams = false) const {
    if (kStreams<V> && streams) return each([&](size_t i) { stream(address(grid, i), part(x, i)); });
    if (is_whole()) return each([&](size_t i) { smx::store(address(grid, i), part(x, i)); });
    each([&](size_t i) { store_first(address(grid, i), live(), part(x, i)); });
  }
  // Lanes that are never live can hold anything. This fills those that are live in other lines, but not here.
  template <class X>
  SMX_INLINE X keep(const X& x, [[maybe_unused]] V fill) const {
    if constexpr (kCount == 1) {
      if (limit < V::kLanes) return keep_first(x, limit, fill);
    }
    return x;
  }

 private:
  SMX_INLINE size_t live() const { return kCount == 1 ? least(lanes, limit) : lanes; }
  SMX_INLINE bool is_whole() const { return V::kLanes == 1 || live() == V::kLanes; }
  template <class E>
  SMX_INLINE E* address(const Grid<E>& grid, size_t i) const {
    return grid.at(line, strip) + static_cast<ptrdiff_t>(i) * grid.stride;
  }
  template <class F>
  SMX_INLINE static auto gather(const F& f) {
    if constexpr (kCount == 1) {
      return f(0);
    } else {
      return make_quad(f);
    }
  }
  template <class F>
  SMX_INLINE static void each(const F& f) {
    if constexpr (kCount == 1) {
      f(0);
    } else {
      for_each_part(f);
    }
  }
};

// What all the strips of some Columns have in common. With kFlagFold a line holds 2^folds channels side by side, and
// the last line may hold fewer.
template <class V>
class StripShape {
  // The exp of f64 is so long that unrolling it would not pay for the code.
  static constexpr bool kInFours = kUnrolls<V> && sizeof(LaneOf<V>) == 4;

 public:
  size_t lines, channels_in_line = 1;

  SMX_KERNEL StripShape(const Columns& columns, uint32_t flags) {  // NOLINT(*-member-init)
    for (; (flags & kFlagFold) != 0 && 2 * channels_in_line * columns.width <= V::kLanes; channels_in_line *= 2) {
      // Lanes that are `distance` apart, within blocks of twice that, hold the same column.
      const V distance = splat<V>(static_cast<int>(channels_in_line * columns.width));
      const V block = round_to((iota<V>() + splat<V>(0.5)) / (distance + distance) - splat<V>(0.5), 1);
      const V middle = fma(block, distance + distance, distance);
      const V partner = select(less(iota<V>(), middle), iota<V>() + distance, iota<V>() - distance);
      partners_[folds_++] = to_bits(partner + splat<V>(uint64_t{1} << Format<LaneOf<V>>::kFractionBits));
    }
    const size_t whole_lines = columns.channels >> folds_;
    last_limit_ = (columns.channels & (channels_in_line - 1)) * columns.width;
    lines = whole_lines + (last_limit_ != 0 ? 1 : 0);
    if (last_limit_ == 0) last_limit_ = V::kLanes;

    lines_in_fours_ = kInFours ? whole_lines - whole_lines % 4 : 0;
  }

  // Calls body(place) all over a tile, from its first line to its last, and before(first line, count), if given, as it
  // comes to new lines.
  template <class Body, class... Before>
  SMX_INLINE void sweep(size_t strips, size_t lanes, const Body& body, const Before&... before) const {
    const size_t all = lines, fours = lines_in_fours_, last_limit = last_limit_;
    if constexpr (kInFours) {
      for (size_t line = 0; line < fours; line += 4) {
        (before(line, 4), ...);
        for (size_t s = 0; s < strips; ++s) body(Down<V, 4>{line, s, lanes});
      }
    }
    for (size_t line = fours; line < all; ++line) {
      (before(line, 1), ...);
      const size_t limit = line + 1 == all ? last_limit : V::kLanes;
      for (size_t s = 0; s < strips; ++s) body(Down<V, 1>{line, s, lanes, limit});
    }
  }

  // As AllLanes::pair_up.
  template <class Step>
  SMX_INLINE void pair_up([[maybe_unused]] const Step& step) const {
    if constexpr (V::kLanes > 1) {
      for (size_t fold = 0; fold < folds_; ++fold) step([&](V v) { return permute(v, partners_[fold]); });
    }
  }

 private:
  Bits<V> partners_[4];
  size_t folds_ = 0, last_limit_, lines_in_fours_;
};

template <class E, class Out = E>
struct Tile {
  size_t strips, lanes;
  Grid<const E> input;
  Grid<Out> output;
  // How far on in the input a tile that comes soon lies.
  ptrdiff_t ahead;
};

// Calls body(tile) for tiles of up to `most` strips that cover the columns.
template <class V, class E, class Out = E, class Body>
SMX_INLINE void for_each_tile(const Columns& columns, const StripShape<V>& shape, size_t most, const Body& body) {
  constexpr auto kLanes = static_cast<ptrdiff_t>(V::kLanes);
  const auto folded = static_cast<ptrdiff_t>(shape.channels_in_line);
  const size_t width = columns.width * shape.channels_in_line, whole = width / V::kLanes;
  const ptrdiff_t x_slice = columns.input_slice_stride, y_slice = columns.output_slice_stride;
  // Slices that share tiles are gone through once for each strip, so together they must stay in the cache.
  constexpr size_t kSharedBytes = 128 << 10;
  const size_t together = least(most, kSharedBytes / (columns.channels * columns.width * sizeof(E)) + 1);
  for (size_t first = 0; first < columns.slices; first += together) {
    const size_t slices = least(together, columns.slices - first);
    // Strips before `neighbours` are tiled within each slice, in tiles of nearly equal width.
    const size_t neighbours = whole >= least(4, slices) ? whole : 0;
    const size_t tiles = (neighbours + most - 1) / most,
                 widest = tiles > 1 ? (neighbours + tiles - 1) / tiles : neighbours;
    for (size_t slice = 0, strip = 0; strip * V::kLanes < width;) {
      const auto at_slice = static_cast<ptrdiff_t>(first + slice), at_column = static_cast<ptrdiff_t>(strip) * kLanes;
      Tile<E, Out> tile = {
          slices,
          least(V::kLanes, width - strip * V::kLanes),
          {static_cast<const E*>(columns.input) + at_slice * x_slice + at_column, columns.input_stride * folded,
           x_slice},
          {static_cast<Out*>(columns.output) + at_slice * y_slice + at_column, columns.output_stride * folded, y_slice},
          slices > 1 ? static_cast<ptrdiff_t>(slices) * x_slice : static_cast<ptrdiff_t>(kPrefetchBytes / sizeof(E))};
      if (strip < neighbours) {
        tile.strips = least(widest, neighbours - strip);
        tile.input.step = tile.output.step = kLanes;
        strip += tile.strips;
        tile.ahead = strip < neighbours ? static_cast<ptrdiff_t>(tile.strips) * kLanes : x_slice - at_column;
        if (strip == neighbours) {
          slice = slice + 1 < slices ? slice + 1 : 0;
          if (slice != 0) strip = 0;
        }
      } else {
        ++strip;
      }
      body(tile);
    }
  }
}

// `flags` without kFlagStream unless every whole strip is aligned for it.
template <class V, class E>
SMX_INLINE uint32_t streamable(const Columns& columns, uint32_t flags) {
  const ptrdiff_t strides = columns.output_stride | (columns.slices > 1 ? columns.output_slice_stride : 0);
  return is_aligned<V>(static_cast<const E*>(columns.output), strides) && (flags & kFlagFold) == 0
             ? flags
             : flags & ~kFlagStream;
}

// The last pass over a tile, to = maps[strip](from), as a job that the first pass over the next tile can do on its way.
template <class V, class From, class To, class Map>
struct TileWriter {
  const Map* maps = nullptr;
  Grid<const From> from = {};
  Grid<To> to = {};
  size_t strips = 0, lanes = 0;
  bool streams = false;

  template <class E>
  SMX_INLINE static TileWriter make(const Tile<E, To>& tile, Grid<const From> from, const Map* maps, uint32_t flags) {
    return {maps, from, tile.output, tile.strips, tile.lanes, is_streaming<V>(flags) && tile.lanes == V::kLanes};
  }

  template <class Place>
  SMX_INLINE void write(Place at) const {
    if (at.strip < strips) at.with(lanes).store(to, maps[at.strip](at.with(lanes).load(from)), streams);
  }

  SMX_KERNEL void finish(const StripShape<V>& shape) {
    shape.sweep(strips, lanes, [job = *this](auto at) { job.write(at); });
    strips = 0;
  }
};

// Stands in for a TileWriter where no tile waits.
struct NoTileWriter {
  template <class Place>
  SMX_INLINE void write(Place) const {}
};

}  // namespace
}  // namespace smx
