// The Measures of rows in each layout.
#pragma once

#include "src/ukernels/columns.h"
#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/packed.h"
#include "src/ukernels/rows.h"
#include "src/ukernels/square.h"

namespace smx {
namespace {

// Takes each lane as a row.
template <class V>
SMX_KERNEL void record(const Split<V>& split, Measures& measures, size_t first) {
  const V zero = splat<V>(0), sum = split.top + split.rest.value();
  store(measures.max + first, split.max);
  store(measures.log + first, split.shifter(0).log);
  store(measures.share + first, select(equal(sum, zero), zero, split.top / sum));
}

template <class V>
SMX_KERNEL void measure_packed(const Block& numbers, Measures& measures, size_t first) {
  const auto* x = row_of<LaneOf<V>>(numbers, 0);
  const size_t channels = numbers.length;
  size_t rows = numbers.rows;
  PackedBlock<V> block(rows, channels);
  while (rows != 0) {
    const size_t count = least(rows, block.capacity()), length = count * channels;
    PerGroup<V, Split<V>> splits;
    load_block(block, x, length);
    x += length;
    measure_block(block, count, length, x, splits);
    for_each_group<V>(count, [&](size_t g, size_t) { record(splits[g], measures, first + g * V::kLanes); });
    first += count, rows -= count;
  }
}

// The Split of a group of rows, one to a lane. Meanwhile it prefetches the next group, as if they were adjacent.
template <class V, class AnyFrame>
SMX_INLINE Split<V> split_across(const Block& x, size_t first, const AnyFrame& frame) {
  const void* ahead = bytes_after(row_of<LaneOf<V>>(x, first), x.length * sizeof(V) + kPrefetchBytes);
  auto splitter = Splitter<V>::empty();
  sweep_singly<V>(0, x.length, [&](auto part) {
    V square[V::kLanes];
    load_square(x, first, part, square);
    size_t c = 0;
#pragma GCC unroll 1
    for (; c + 4 <= part.count; c += 4) {
      FourVectors<V>{(part.index + c) * V::kLanes}.template prefetch<LaneOf<V>>(ahead);
      splitter.add(make_quad([&](size_t i) { return square[c + i]; }), frame);
    }
#pragma GCC unroll 1
    for (; c < part.count; ++c) splitter.add(square[c], frame);
  });
  return splitter.finish(frame);
}

template <class V>
SMX_KERNEL void measure_across(const Block& numbers, Measures& measures, size_t first) {
  const auto window = Window<V>::for_log(numbers.length);
  for (size_t r = 0; r < numbers.rows; r += V::kLanes) {
    Split<V> split = split_across<V>(numbers, r, UsualFrame<V, false>{});
    if (!all(window.holds(split.max))) split = split_across<V>(numbers, r, window.frame(split.max));
    record(split, measures, first + r);
  }
}

template <class V>
SMX_KERNEL void measure_rows(const Block& numbers, Measures& measures, size_t first) {
  const auto window = Window<V>::for_log(numbers.length);
  NoWriter none;
  for_each_group<V>(numbers.rows, [&](size_t g, size_t count) {
    const auto row = [&](size_t k) { return row_of<const LaneOf<V>>(numbers, g * V::kLanes + k); };
    Split<V> splits[V::kLanes];
    for (size_t k = 0; k < count; ++k) {
      splits[k] =
          split_lanes<V>(row(k), numbers.length, UsualFrame<V, false>{}, bytes_after(row(k), kPrefetchBytes), none);
    }
    Split<V> group = fold_rows<V>(splits, count);
    if (const Mask<V> right = window.holds(group.max); !all(right, count)) [[unlikely]] {
      group = group.where(
          right, measure_again(right, count, window.frame(group.max), splits, [&](size_t k, const Frame<V>& frame) {
            return split_lanes_in(frame, row(k), numbers.length, row(k));
          }));
    }
    record(group, measures, first + g * V::kLanes);
  });
}

template <class V>
SMX_KERNEL void measure_columns(const Block& numbers, uint32_t flags, Measures& measures, size_t first) {
  using T = LaneOf<V>;
  // The output is only there to tell where each tile starts.
  const Columns columns = {.input = numbers.data,
                           .output = measures.max + first,
                           .slices = 1,
                           .channels = numbers.rows,
                           .width = numbers.length,
                           .input_stride = numbers.row_stride};
  const StripShape<V> shape(columns, flags);
  for_each_tile<V, T, double>(columns, shape, kMaxStrips<V>, [&](const Tile<T, double>& tile) {
    PerStrip<V, Split<V>> splits;
    measure_tile(shape, Tile<T>{tile.strips, tile.lanes, tile.input, {}, tile.ahead}, numbers.rows,
                 Prefetching::choose<T>(columns, false, true), TileWriter<V, T, T, Shifter<V>>{}, splits);
    for (size_t s = 0; s < tile.strips; ++s) {
      record(splits[s], measures, tile.output.first - measures.max + s * V::kLanes);
    }
  });
}

template <class V>
SMX_KERNEL void measure_partial(const Partial& partial, Measures& measures, size_t first) {
  record(to_split<V>(partial), measures, first);
}

template <class V>
SMX_KERNEL double scalar_log(double x) {
  const V number = splat<V>(x);
  const Binade<V> binade(number);
  return lane(log_of_parts(binade.power, from_bits(to_bits(number) - binade.shift) - splat<V>(1)), 0);
}

}  // namespace
}  // namespace smx
