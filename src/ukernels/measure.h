// The Measures of rows in each layout.
#pragma once

#include "src/ukernels/columns.h"
#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/packed.h"
#include "src/ukernels/stages.h"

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

template <class V, class E>
SMX_KERNEL void measure_packed(const void* input, size_t rows, size_t channels, Measures& measures, size_t first) {
  const auto* x = static_cast<const E*>(input);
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

template <class V>
SMX_KERNEL void measure_rows(const Block& numbers, Measures& measures, size_t first) {
  using T = LaneOf<V>;
  bool expect_usual = looks_usual<V>(row_of<T>(numbers, 0), numbers.length);
  NoWriter none;
  for_each_group<V>(numbers.rows, [&](size_t g, size_t count) {
    Split<V> group = {};
#pragma GCC unroll 1
    for (size_t i = 0; i < count; ++i) {
      const T* x = row_of<T>(numbers, g * V::kLanes + i);
      const Split<V> row = measure_row<V>(x, numbers.length, bytes_after(x, kPrefetchBytes), expect_usual, none);
      group = {keep_first(group.max, i, row.max),
               keep_first(group.top, i, row.top),
               {keep_first(group.rest.total, i, row.rest.value()), splat<V>(0)}};
    }
    record(group, measures, first + g * V::kLanes);
  });
}

template <class V, class E>
SMX_KERNEL void measure_columns(const void* input, size_t channels, size_t width, ptrdiff_t stride, uint32_t flags,
                                Measures& measures, size_t first) {
  // The output is only there to tell where each tile starts.
  const Columns columns = {.input = input,
                           .output = measures.max + first,
                           .slices = 1,
                           .channels = channels,
                           .width = width,
                           .input_stride = stride};
  const StripShape<V> shape(columns, flags);
  for_each_tile<V, E, double>(columns, shape, kMaxStrips<V>, [&](const Tile<E, double>& tile) {
    PerStrip<V, Split<V>> splits;
    measure_tile(shape, Tile<E>{tile.strips, tile.lanes, tile.input, {}, tile.ahead}, channels, {.input = true},
                 TileWriter<V, E, E, Shifter<V>>{}, splits);
    for (size_t s = 0; s < tile.strips; ++s)
      record(splits[s], measures, tile.output.first - measures.max + s * V::kLanes);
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
