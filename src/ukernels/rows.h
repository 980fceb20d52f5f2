// Softmax of rows that each have their own place and length.
//
// Rows go in groups. A group's lanes are folded together, one row to a lane, which shares the shuffles, the division
// and the logarithm among them. Each row is then written while its counterpart in the next group is summed.
#pragma once

#include "src/ukernels/row-passes.h"

namespace smx {
namespace {

SMX_INLINE size_t longest_of(const RowBatch& batch) {
  size_t longest = 0;
  for (size_t r = 0; r < batch.count; ++r) longest = batch.rows[r].length > longest ? batch.rows[r].length : longest;
  return longest;
}

// How many rows, `pitch` numbers apart, make a group that stays in L1. Smaller ones keep the traffic to memory
// more even.
template <class V>
SMX_INLINE size_t group_size(size_t pitch, size_t capacity, uint32_t flags) {
  const size_t room = least(capacity, (is_streaming<V>(flags) ? 8 << 10 : 16 << 10) / sizeof(LaneOf<V>));
  size_t size = V::kLanes;
  while (size > 1 && size * pitch > room) size /= 2;
  return size;
}

// For each group: measure(row, k, writer) for its k-th row, which also finishes the writer's, then conclude(rows,
// count). source(row, k) and map_of(k) then say how to write a row of that group.
template <class V, class From, class E, class Measure, class Conclude, class Source, class MapOf>
SMX_INLINE void pipeline_rows(const RowBatch& batch, size_t group, uint32_t flags, const Measure& measure,
                              const Conclude& conclude, const Source& source, const MapOf& map_of) {
  static constexpr Row kNoRow = {};
  Joiner<V, E> joiner;
  RowWriter<V, From, E, decltype(map_of(0))> writer(flags, joiner);
  const Row* next = batch.rows;
  for (size_t left = batch.count, unwritten = 0; left + unwritten != 0;) {
    const size_t count = least(group, left);
    for (size_t k = 0; k < count || k < unwritten; ++k) {
      if (k < unwritten) {
        const Row& row = (next - unwritten)[k];
        const auto map = map_of(k);
        E* const output = static_cast<E*>(row.output);
        writer.pad(output - row.before, row.before, map.masked());
        writer.start(source(row, k), output, row.length, map);
        writer.pad(output + row.length, row.after, map.masked());
      }
      measure(k < count ? next[k] : kNoRow, k, writer);
    }
    if (count != 0) conclude(next, count);
    next += count, left -= count, unwritten = count;
  }
  writer.close();
}

// Calls body(k) for each of the first `count` lanes that is not set.
template <class M, class Body>
SMX_INLINE void for_each_unset(M mask, size_t count, const Body& body) {
  for (uint32_t bits = ~lane_bits(mask) & ((1U << count) - 1); bits != 0; bits &= bits - 1) body(__builtin_ctz(bits));
}

// Takes the rows of a group whose guess was not `right` again, in their own frames: totals[k] = measure(k, frame), from
// their maxima. Returns the totals, one row to a lane, with garbage for the other rows.
template <class V, class Total, class Measure>
SMX_INLINE Total measure_again(Mask<V> right, size_t count, const Frame<V>& frames, Total* totals,
                               const Measure& measure) {
  for_each_unset(right, count, [&](size_t k) { totals[k] = measure(k, frames.of_lane(k)); });
  return fold_rows<V>(totals, count);
}

// The maxima of those rows, one to a lane.
template <class V, class LogitsOf>
SMX_INLINE V group_maxima(Mask<V> right, const Row* group, size_t count, const LogitsOf& logits_of) {
  Largest<V> maxima[V::kLanes];
  for (size_t k = 0; k < count; ++k) maxima[k] = {splat<V>(0)};
  for_each_unset(right, count, [&](size_t k) { maxima[k] = max_lanes(logits_of(group[k]), group[k].length); });
  return fold_rows<V>(maxima, count).value;
}

// The search for the maxima has brought a group into the cache, so the pass after it prefetches the next group.
template <class E>
SMX_INLINE const void* next_group(const Row& row, size_t count) {
  constexpr size_t kCachedBytes = 256 << 10;
  const size_t bytes = count * row.length * sizeof(E);
  return bytes <= kCachedBytes ? bytes_after(row.input, bytes) : row.ahead;
}

// Whether later rows are likely to be usual, given these maxima. A fully masked row tells nothing.
template <class V>
SMX_INLINE bool seem_usual(const Window<V>& window, V maxima, size_t count) {
  return all(window.holds(maxima) | equal(maxima, splat<V>(-kInfinity<LaneOf<V>>)), count);
}

template <class V, class E>
SMX_KERNEL bool softmax_rows(const RowBatch& batch, uint32_t flags) {
  using T = LaneOf<V>;
  // As integers, or the compiler repeats the comparison on the vector units for every quad.
  const bool is_scaled = bit_cast<uint64_t>(batch.scale) != bit_cast<uint64_t>(1.0);
  const auto logits_of = [factor = static_cast<T>(batch.scale), is_scaled](const Row& row) {
    return ScaledLogits<V, E>{static_cast<const E*>(row.input), static_cast<const E*>(row.bias), factor, is_scaled};
  };
  const size_t longest = longest_of(batch), pitch = (longest + V::kLanes - 1) & (0 - V::kLanes);
  T* const scratch = longest <= batch.terms_capacity ? static_cast<T*>(batch.terms) : nullptr;
  const auto terms_of = [&](const Row& row, size_t k) {
    return scratch != nullptr ? scratch + k * pitch : static_cast<T*>(row.output);
  };
  // A row whose terms replace its logits gets no second try.
  const bool may_guess = scratch != nullptr || batch.rows->input != batch.rows->output;
  bool guesses = may_guess && looks_usual(logits_of(*batch.rows), batch.rows->length), any_nan = false;
  Sum<V> sums[V::kLanes];
  T scales[V::kLanes];

  pipeline_rows<V, T, E>(
      batch, group_size<V>(pitch, batch.terms_capacity, flags), flags,
      [&](const Row& row, size_t k, auto& writer) {
        sums[k] = add_terms(logits_of(row), guesses ? row.length : 0, UsualFrame<V, true>{}, terms_of(row, k),
                            row.ahead, writer);
      },
      [&](const Row* group, size_t count) {
        const V sum = fold_rows<V>(sums, count).value();
        store(scales, reciprocal(sum));
        const Mask<V> right = proves_usual(sum, longest + 1);
        if (all(right, count)) [[likely]] {
          return;
        }
        const V maxima = group_maxima<V>(right, group, count, logits_of);
        const Sum<V> again =
            measure_again(right, count, Window<V>{}.frame(maxima), sums, [&](size_t k, const Frame<V>& frame) {
              const Row& row = group[k];
              return add_terms_in(frame, logits_of(row), row.length, terms_of(row, k), next_group<E>(row, count));
            });
        const auto scaler = Scaler<V>::for_any(select(right, sum, again.value()), flags);
        store(scales, scaler.scale);
        guesses = may_guess && seem_usual(Window<V>{}, maxima, count);
        any_nan |= !all(scaler.is_number(), count);
      },
      terms_of, [&](size_t k) { return Scaler<V>{splat<V>(scales[k])}; });
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool log_softmax_rows(const RowBatch& batch, uint32_t flags) {
  const auto input_of = [](const Row& row) { return static_cast<const E*>(row.input); };
  const size_t longest = longest_of(batch);
  bool guesses = looks_usual<V>(input_of(*batch.rows), batch.rows->length), any_nan = false;
  Split<V> splits[V::kLanes];
  LaneOf<V> maxima[V::kLanes] = {}, logs[V::kLanes] = {};

  pipeline_rows<V, E, E>(
      batch, group_size<V>(longest, SIZE_MAX, flags), flags,
      [&](const Row& row, size_t k, auto& writer) {
        splits[k] = split_lanes<V>(input_of(row), guesses ? row.length : 0, UsualFrame<V, false>{}, row.ahead, writer);
      },
      [&](const Row* group, size_t count) {
        Split<V> split = fold_rows<V>(splits, count);
        const auto window = Window<V>::for_log(longest);
        if (const Mask<V> right = window.holds(split.max); !all(right, count)) [[unlikely]] {
          const V largest = guesses ? split.max : group_maxima<V>(right, group, count, [&](const Row& row) {
            return ScaledLogits<V, E>{input_of(row)};
          });
          split = split.where(
              right, measure_again(right, count, window.frame(largest), splits, [&](size_t k, const Frame<V>& frame) {
                return split_lanes_in(frame, input_of(group[k]), group[k].length, next_group<E>(group[k], count));
              }));
          guesses = seem_usual(window, largest, count);
        }
        const Shifter<V> shifter = split.shifter(flags);
        store(maxima, shifter.max);
        store(logs, shifter.log);
        any_nan |= !all(shifter.is_number(), count);
      },
      [&](const Row& row, size_t) { return input_of(row); },
      [&](size_t k) { return Shifter<V>{splat<V>(maxima[k]), splat<V>(logs[k])}; });
  return any_nan;
}

}  // namespace
}  // namespace smx
