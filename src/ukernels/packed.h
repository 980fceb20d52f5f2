// Softmax of short, adjacent rows, a PackedBlock at a time.
#pragma once

#include "src/ukernels/joiner.h"
#include "src/ukernels/packed-block.h"
#include "src/ukernels/split.h"

namespace smx {
namespace {

// A value for each group of a block's rows.
template <class V, class Value = V>
using PerGroup = Value[PackedBlock<V>::kMaxGroups];

// Calls body(group, the number of rows in it).
template <class V, class Body>
SMX_INLINE void for_each_group(size_t rows, const Body& body) {
#pragma GCC unroll 1
  for (size_t row = 0; row < rows; row += V::kLanes) body(row / V::kLanes, least(V::kLanes, rows - row));
}

template <class V, class E>
SMX_KERNEL void load_block(PackedBlock<V>& block, const E* x, size_t length) {
  sweep<V>(length, [&](auto at) { at.store_whole(block.numbers, at.load(x)); });
}

// Replaces a block's logits with their terms, or with -1 for each row's maxima if kMarksMaxima. Returns whether every
// row was usual. Meanwhile it prefetches as many elements from `ahead`.
template <bool kMarksMaxima, class V>
SMX_KERNEL bool exponentiate_block(PackedBlock<V>& block, size_t rows, size_t length, const PerGroup<V>& maxima,
                                   const void* ahead) {
  const auto replace = [&](const auto& terms_at) {
    sweep<V>(length, [&](auto at) {
      prefetch_quads<LaneOf<V>>(at, ahead);
      const auto x = at.each([&](size_t i) { return load<V>(block.numbers + i); });
      const auto terms = terms_at(at, x);
      at.store_whole(block.numbers, at.each([&](size_t i) {
        const size_t k = (i - at.index) / V::kLanes;
        if constexpr (!kMarksMaxima) return part(terms, k);
        return select(equal(part(x, k), block.spread(maxima[block.group_at(i)], i)), splat<V>(-1), part(terms, k));
      }));
    });
  };
  bool usual = true;
  for_each_group<V>(rows, [&](size_t g, size_t count) { usual &= all(Window<V>{}.holds(maxima[g]), count); });
  if (kMarksMaxima && usual) {
    replace([](auto, const auto& x) { return UsualFrame<V, false>{}.term(x); });
    return true;
  }
  PerGroup<V, Frame<V>> frames;
  for_each_group<V>(rows, [&](size_t g, size_t) { frames[g] = Window<V>{}.frame(maxima[g]); });
  replace([&](auto at, const auto& x) {
    return at.each([&](size_t i) {
      const Frame<V> own = frames[block.group_at(i)].picked([&](V v) { return block.spread(v, i); });
      return own.term(part(x, (i - at.index) / V::kLanes));
    });
  });
  return usual;
}

// The Split of each row of a block that holds logits, which it overwrites.
template <class V>
SMX_KERNEL void measure_block(PackedBlock<V>& block, size_t rows, size_t length, const void* ahead,
                              PerGroup<V, Split<V>>& splits) {
  PerGroup<V> maxima, rests, marks;
  block.template reduce<RowMax<V>>(rows, maxima);
  const bool usual = exponentiate_block<true>(block, rows, length, maxima, ahead);
  block.template reduce<RowSumOfPositives<V>>(rows, rests);
  block.template reduce<RowSumOfNegatives<V>>(rows, marks);
  for_each_group<V>(rows, [&](size_t g, size_t) {
    const V top = usual ? UsualFrame<V, false>{}.term(maxima[g]) : Window<V>{}.frame(maxima[g]).term(maxima[g]);
    splits[g] = {maxima[g], top, {fma(splat<V>(-1) - marks[g], top, rests[g]), splat<V>(0)}};
  });
}

// Where the input of the block after this one is, or else where it is staged from.
template <class E>
SMX_INLINE const void* next_block(const E* x, size_t length, const void* ahead) {
  return ahead != nullptr ? ahead : x + length;
}

// What a block's vector at `index` is written with.
template <class V>
SMX_INLINE Scaler<V> spread(const PackedBlock<V>& block, const PerGroup<V, Scaler<V>>& scalers, size_t index) {
  return {block.spread(scalers[block.group_at(index)].scale, index)};
}
template <class V>
SMX_INLINE Shifter<V> spread(const PackedBlock<V>& block, const PerGroup<V, Shifter<V>>& shifters, size_t index) {
  const Shifter<V>& all = shifters[block.group_at(index)];
  return {block.spread(all.max, index), block.spread(all.log, index)};
}

template <class V, class E>
SMX_KERNEL bool softmax_packed(const void* input, void* output, size_t rows, size_t channels, const void* ahead,
                               uint32_t flags) {
  const auto* x = static_cast<const E*>(input);
  BlockWriter<V, E> writer(static_cast<E*>(output), flags);
  PackedBlock<V> block(rows, channels);
  PerGroup<V> sums;
  PerGroup<V, Scaler<V>> scalers;
  // Each block is written while the next is exponentiated. `unwritten` terms wait in the block.
  size_t unwritten = 0;
  const auto write = [&](auto at) {
    writer.write(at, at.each([&](size_t i) { return spread(block, scalers, i)(load<V>(block.numbers + i)); }));
  };
  bool expect_usual = true, any_nan = false;
  for (;;) {
    const size_t count = least(rows, block.capacity()), length = count * channels;
    const bool overlaps = expect_usual && length == unwritten;
    writer.begin(unwritten);
    if (!overlaps) sweep<V>(unwritten, write);
    if (count == 0) break;
    bool done = expect_usual;
    if (expect_usual) [[likely]] {
      const void* soon = ahead != nullptr ? ahead : bytes_after(x, kPrefetchBytes);
      sweep<V>(length, [&](auto at) {
        prefetch_quads<E>(at, soon);
        const auto terms = UsualFrame<V, true>{}.term(at.load(x));
        if (overlaps) write(at);
        at.store_whole(block.numbers, terms);
      });
      block.template reduce<RowSum<V>>(count, sums);
      for_each_group<V>(count, [&](size_t g, size_t lanes) {
        scalers[g] = {reciprocal(sums[g])};
        done &= all(proves_usual(sums[g], channels), lanes);
      });
    }
    if (!done) [[unlikely]] {
      PerGroup<V> maxima;
      load_block(block, x, length);
      block.template reduce<RowMax<V>>(count, maxima);
      expect_usual = exponentiate_block<false>(block, count, length, maxima, next_block(x, length, ahead));
      block.template reduce<RowSum<V>>(count, sums);
      for_each_group<V>(count, [&](size_t g, size_t lanes) {
        scalers[g] = Scaler<V>::for_any(sums[g], flags);
        any_nan |= !all(scalers[g].is_number(), lanes);
      });
    }
    if (ahead != nullptr) ahead = bytes_after(ahead, length * sizeof(E));
    x += length, unwritten = length, rows -= count;
  }
  writer.close();
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool log_softmax_packed(const void* input, void* output, size_t rows, size_t channels, const void* ahead,
                                   uint32_t flags) {
  const auto* x = static_cast<const E*>(input);
  auto* y = static_cast<E*>(output);
  PackedBlock<V> block(rows, channels);
  bool any_nan = false;
  while (rows != 0) {
    const size_t count = least(rows, block.capacity()), length = count * channels;
    PerGroup<V, Split<V>> splits;
    PerGroup<V, Shifter<V>> shifters;
    load_block(block, x, length);
    measure_block(block, count, length, next_block(x, length, ahead), splits);
    for_each_group<V>(count, [&](size_t g, size_t lanes) {
      shifters[g] = splits[g].shifter(flags);
      any_nan |= !all(shifters[g].is_number(), lanes);
    });

    sweep<V>(length, [&](auto at) {
      const auto logits = at.load(x);
      at.store(y,
               at.each([&](size_t i) { return spread(block, shifters, i)(part(logits, (i - at.index) / V::kLanes)); }));
    });
    if (ahead != nullptr) ahead = bytes_after(ahead, length * sizeof(E));
    x += length, y += length, rows -= count;
  }
  return any_nan;
}

}  // namespace
}  // namespace smx
