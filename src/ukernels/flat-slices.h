// Softmax along an inner axis whose slices are small and dense. Strips would leave lanes idle, so a slice is
// exponentiated and written as one flat run. Only the sums go by strips, in the order of a tile's, for the same bits.
#pragma once

#include "src/ukernels/frame.h"
#include "src/ukernels/tile.h"

namespace smx {
namespace {

// A slice's room in the scratch: its terms, then the columns' scales, repeated so that any vector of them is adjacent.
template <class V>
struct SliceRoom {
  size_t length, scales, size;

  SMX_INLINE explicit SliceRoom(const Columns& columns)
      : length(columns.channels * columns.width),
        scales(whole_vectors(length)),
        size(scales + whole_vectors(columns.width) + 2 * V::kLanes) {}

  SMX_INLINE static size_t whole_vectors(size_t count) { return (count + V::kLanes - 1) & (0 - V::kLanes); }
};

// Fills in a slice's scales, and returns whether its sums prove the usual frame right.
template <class V>
SMX_INLINE bool scale_slice(const StripShape<V>& shape, const Columns& columns, const LaneOf<V>* terms,
                            LaneOf<V>* scales) {
  const size_t period = columns.width * shape.channels_in_line;
  bool usual = true;
  V first = splat<V>(0);
  for (size_t column = 0; column < period; column += V::kLanes) {
    auto sum = Sum<V>::zero();
    const Grid<const LaneOf<V>> strip = {terms + column, static_cast<ptrdiff_t>(period), 0};
    shape.sweep(1, V::kLanes, [&](auto at) { sum.add(at.keep(at.load_whole(strip), splat<V>(0))); });
    const V total = fold(sum, shape).value(), scale = reciprocal(total);
    usual &= all(proves_usual(total, columns.channels), least(V::kLanes, period - column));
    store(scales + column, scale);
    if (column == 0) first = scale;
  }
  // A line fills more than half a vector, so it comes round at most twice more.
  store(scales + period, first);
  if (period < V::kLanes) store(scales + 2 * period, first);
  return usual;
}

// Takes the slices in blocks, each written while the next is exponentiated. It stops before the first block that is
// not usual, and returns how many slices it has done.
template <class V, class E>
SMX_KERNEL size_t softmax_flat_slices(const StripShape<V>& shape, const Columns& columns) {
  using T = LaneOf<V>;
  const SliceRoom<V> room(columns);
  const size_t width = columns.width, step = V::kLanes % width;
  const size_t fitting = least(columns.terms_capacity, (12 << 10) / sizeof(T)) / room.size;
  T* const scratch = static_cast<T*>(columns.terms);
  size_t done = 0, unwritten = 0;
  for (;;) {
    const size_t count = least(fitting > 1 ? fitting : 1, columns.slices - done - unwritten);
    for (size_t s = 0; s < count || s < unwritten; ++s) {
      const bool reads = s < count, writes = s < unwritten;
      const auto* x = static_cast<const E*>(columns.input) +
                      static_cast<ptrdiff_t>(reads ? done + unwritten + s : 0) * columns.input_slice_stride;
      auto* y = static_cast<E*>(columns.output) + static_cast<ptrdiff_t>(done + s) * columns.output_slice_stride;
      T* terms = scratch + s * room.size;
      const T* scales = terms + room.scales;
      size_t column = 0;
      sweep<V>(room.length, [&](auto at) {
        if (writes) {
          at.store(y, at.each([&](size_t i) {
            const V scale = load<V>(scales + column);
            column += step, column -= column >= width ? width : 0;
            return probability(load<V>(terms + i), scale);
          }));
        }
        if (!reads) return;
        prefetch_quads<E>(at, bytes_after(x, kPrefetchBytes));
        at.store_whole(terms, UsualFrame<V, true>{}.term(at.load(x)));
      });
    }
    done += unwritten;
    bool usual = count != 0;
    for (T* terms = scratch; terms < scratch + count * room.size; terms += room.size) {
      usual &= scale_slice(shape, columns, terms, terms + room.scales);
    }
    if (!usual) return done;
    unwritten = count;
  }
}

template <class V>
SMX_INLINE bool suits_flat_slices(const Columns& columns, const StripShape<V>& shape) {
  const auto width = static_cast<ptrdiff_t>(columns.width);
  const SliceRoom<V> room(columns);
  return columns.input_stride == width && columns.output_stride == width && room.size <= columns.terms_capacity &&
         room.length >= 2 * V::kLanes && 2 * width * shape.channels_in_line > V::kLanes;
}

}  // namespace
}  // namespace smx
