// A tile of columns: each lane follows one column down the channels, so an inner axis needs no transposing.
#pragma once

#include "src/ukernels/kernels.h"
#include "src/ukernels/sum.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// The widest tile, in bytes of numbers.
constexpr size_t kTileBytes = 2048;

// A value for each vector across a tile.
template <class V, class Value = V>
using PerVector = Value[least(kTileBytes / sizeof(V), 32)];

// Lines of elements, `stride` apart.
template <class E>
struct Lines {
  E* first;
  ptrdiff_t stride;

  SMX_INLINE E* at(size_t line, size_t column) const { return first + static_cast<ptrdiff_t>(line) * stride + column; }
};

// A place in a tile: vector `vector` of kCount lines, 1 or 4, with `lanes` live lanes unless kWhole.
template <class V, size_t kCount, bool kWhole>
struct Down {
  size_t line, vector, lanes;

  template <class E>
  SMX_INLINE auto load(Lines<E> lines) const {
    const auto one = [&](size_t i) {
      return kWhole ? smx::load<V>(address(lines, i)) : load_first<V>(address(lines, i), lanes);
    };
    if constexpr (kCount == 1) {
      return one(0);
    } else {
      return make_quad(one);
    }
  }
  template <class E, class X>
  SMX_INLINE void store(Lines<E> lines, const X& x, bool streams = false) const {
    if constexpr (!kWhole) {
      each([&](size_t i) { store_first(address(lines, i), lanes, part(x, i)); });
    } else if (streams) {
      each([&](size_t i) { stream(address(lines, i), part(x, i)); });
    } else {
      each([&](size_t i) { smx::store(address(lines, i), part(x, i)); });
    }
  }
  // Lanes that are never live can hold anything. This fills those that are live in other lines, but not here.
  template <class X>
  SMX_INLINE X keep(const X& x, [[maybe_unused]] V fill) const {
    if constexpr (kWhole || kCount != 1) {
      return x;
    } else {
      return keep_first(x, lanes, fill);
    }
  }
  template <Prefetch kWhen, class E>
  SMX_INLINE void prefetch(Lines<E> lines, size_t bytes) const {
    each([&](size_t i) { smx::prefetch<kWhen>(address(lines, i), bytes); });
  }

 private:
  template <class E>
  SMX_INLINE E* address(Lines<E> lines, size_t i) const {
    return lines.at(line + i, vector * V::kLanes);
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

// How many lines are taken four at a time. For f64, whose exp is long, that would not pay for its code.
template <class V>
SMX_INLINE size_t lines_in_fours(size_t lines) {
  return V::kLanes > 2 && sizeof(LaneOf<V>) == 4 ? lines - lines % 4 : 0;
}

// Whole vectors of columns.
template <class V>
struct WideTile {
  static constexpr bool kSharesColumns = false;
  size_t lines, vectors;

  SMX_INLINE static size_t lanes() { return V::kLanes; }

  template <class Body>
  SMX_INLINE void sweep_in_any_order(const Body& body) const {
    sweep(body);
  }

  template <class Body>
  SMX_INLINE void sweep(const Body& body) const {
    size_t line = 0;
    for (; line < lines_in_fours<V>(lines); line += 4) {
#pragma GCC unroll 1
      for (size_t v = 0; v < vectors; ++v) body(Down<V, 4, true>{line, v, V::kLanes});
    }
#pragma GCC unroll 1
    for (; line < lines; ++line) {
#pragma GCC unroll 1
      for (size_t v = 0; v < vectors; ++v) body(Down<V, 1, true>{line, v, V::kLanes});
    }
  }

  template <class Step>
  SMX_INLINE void pair_up(const Step&) const {}
};

// Less than a vector of columns. If they are dense, a line can hold 2^folds channels side by side.
template <class V>
class NarrowTile {
 public:
  static constexpr bool kSharesColumns = true;
  static constexpr size_t vectors = 1;
  size_t lines, channels_in_line = 1;

  SMX_INLINE NarrowTile(size_t channels, size_t width, bool is_dense) {  // NOLINT(*-member-init)
    for (; is_dense && 2 * channels_in_line * width <= V::kLanes; channels_in_line *= 2) {
      // Lanes that are `distance` apart within blocks of twice that hold the same column.
      const size_t distance = channels_in_line * width;
      LaneOf<Bits<V>> partners[V::kLanes];
      for (size_t i = 0, place = 0; i < V::kLanes; ++i, place = place + 1 == 2 * distance ? 0 : place + 1) {
        partners[i] = place < distance ? i + distance : i - distance;
      }
      partners_[folds_++] = load_raw<Bits<V>>(partners);
    }
    lanes_ = channels_in_line * width;
    whole_lines_ = channels >> folds_;
    last_lanes_ = (channels & (channels_in_line - 1)) * width;
    lines = whole_lines_ + (last_lanes_ != 0 ? 1 : 0);
  }

  SMX_INLINE size_t lanes() const { return lanes_; }

  template <class Body>
  SMX_INLINE void sweep(const Body& body) const {
    const size_t fours = lines_in_fours<V>(whole_lines_);
    for (size_t line = 0; line < fours; line += 4) body(Down<V, 4, false>{line, 0, lanes_});
    sweep_in_any_order(body, fours);
  }

  // For passes that sum nothing.
  template <class Body>
  SMX_INLINE void sweep_in_any_order(const Body& body, size_t line = 0) const {
#pragma GCC unroll 1
    for (; line < lines; ++line) body(Down<V, 1, false>{line, 0, line < whole_lines_ ? lanes_ : last_lanes_});
  }

  template <class Step>
  SMX_INLINE void pair_up(const Step& step) const {
#pragma GCC unroll 1
    for (size_t fold = 0; fold < folds_; ++fold) step([&](V v) { return permute(v, partners_[fold]); });
  }

 private:
  Bits<V> partners_[4];
  size_t folds_ = 0, lanes_, whole_lines_, last_lanes_;
};

// Cuts Columns into tiles no wider than `tile_width` and calls body(tile, x, y) for each.
template <class V, class E, class Out, class Body>
SMX_INLINE void for_each_tile(const Columns& columns, size_t tile_width, uint32_t flags, const Body& body) {
  const size_t wide = columns.width - columns.width % V::kLanes;
  const NarrowTile<V> narrow(columns.channels, columns.width - wide, (flags & kFlagFold) != 0);
  const auto folded = static_cast<ptrdiff_t>(narrow.channels_in_line);
  for (size_t slice = 0; slice < columns.slices; ++slice) {
    const auto* x = static_cast<const E*>(columns.input) + static_cast<ptrdiff_t>(slice) * columns.input_slice_stride;
    auto* y = static_cast<Out*>(columns.output) + static_cast<ptrdiff_t>(slice) * columns.output_slice_stride;
    for (size_t i = 0; i < wide; i += tile_width) {
      body(WideTile<V>{columns.channels, least(tile_width, wide - i) / V::kLanes},
           Lines<const E>{x + i, columns.input_stride}, Lines<Out>{y + i, columns.output_stride});
    }
    if constexpr (V::kLanes > 1) {
      if (wide == columns.width) continue;
      body(narrow, Lines<const E>{x + wide, columns.input_stride * folded},
           Lines<Out>{y + wide, columns.output_stride * folded});
    }
  }
}

}  // namespace
}  // namespace smx
