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

// How many rows, `pitch` numbers apart, make a group that stays in L1.
template <class V>
SMX_INLINE size_t group_size(size_t pitch, size_t capacity) {
  const size_t room = least(capacity, (16 << 10) / sizeof(LaneOf<V>));
  size_t size = V::kLanes;
  while (size > 1 && size * pitch > room) size /= 2;
  return size;
}

// For each group: measure(row, k, writer) for its k-th row, which also finishes the writer's, then conclude(rows,
// count). start(row, k, writer) starts writing a row of a concluded group, and returns its Map.
template <class Writer, class E, class Measure, class Conclude, class Start>
SMX_INLINE void pipeline_rows(const RowBatch& batch, size_t group, uint32_t flags, const Measure& measure,
                              const Conclude& conclude, const Start& start) {
  static constexpr Row kNoRow = {};
  Writer writer(flags);
  const Row* next = batch.rows;
  for (size_t left = batch.count, unwritten = 0; left + unwritten != 0;) {
    const size_t count = least(group, left);
    for (size_t k = 0; k < count || k < unwritten; ++k) {
      if (k < unwritten) {
        const Row& row = (next - unwritten)[k];
        const auto map = start(row, k, writer);
        if (row.before != 0) fill(static_cast<E*>(row.output) - row.before, row.before, map.masked());
        if (row.after != 0) fill(static_cast<E*>(row.output) + row.length, row.after, map.masked());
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

template <class V, class E>
SMX_KERNEL bool softmax_rows(const RowBatch& batch, uint32_t flags) {
  using T = LaneOf<V>;
  const auto logits_of = [factor = static_cast<T>(batch.scale), is_scaled = batch.scale != 1](const Row& row) {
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

  pipeline_rows<RowWriter<V, T, E, Scaler<V>>, E>(
      batch, group_size<V>(pitch, batch.terms_capacity), flags,
      [&](const Row& row, size_t k, auto& writer) {
        sums[k] = add_terms(logits_of(row), guesses ? row.length : 0, UsualFrame<V, true>{}, terms_of(row, k),
                            row.ahead, writer);
      },
      [&](const Row* group, size_t count) {
        const V sum = fold_rows<V>(sums, count).value();
        store(scales, reciprocal(sum));
        for_each_unset(proves_usual(sum, longest + 1), count, [&](size_t k) {
          const Row& row = group[k];
          const V max = row_max(logits_of(row), row.length);
          const auto scaler =
              Scaler<V>::for_any(sum_terms_below(logits_of(row), row.length, max, terms_of(row, k), row.ahead), flags);
          scales[k] = lane(scaler.scale, 0);
          guesses = may_guess && (row.length == 0 || all(Window<V>{}.holds(max)));
          any_nan |= !all(scaler.is_number());
        });
      },
      [&](const Row& row, size_t k, auto& writer) {
        const Scaler<V> scaler = {splat<V>(scales[k])};
        writer.start(terms_of(row, k), static_cast<E*>(row.output), row.length, scaler);
        return scaler;
      });
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool log_softmax_rows(const RowBatch& batch, uint32_t flags) {
  const auto input_of = [](const Row& row) { return static_cast<const E*>(row.input); };
  const size_t longest = longest_of(batch);
  bool guesses = looks_usual<V>(input_of(*batch.rows), batch.rows->length), any_nan = false;
  Split<V> splits[V::kLanes];
  LaneOf<V> maxima[V::kLanes], logs[V::kLanes];

  pipeline_rows<RowWriter<V, E, E, Shifter<V>>, E>(
      batch, group_size<V>(longest, SIZE_MAX), flags,
      [&](const Row& row, size_t k, auto& writer) {
        splits[k] = split_lanes<V>(input_of(row), guesses ? row.length : 0, UsualFrame<V, false>{}, row.ahead, writer);
      },
      [&](const Row* group, size_t count) {
        const Split<V> split = fold_rows<V>(splits, count);
        const Shifter<V> shifter = split.shifter(flags);
        store(maxima, shifter.max);
        store(logs, shifter.log);
        for_each_unset(Window<V>::for_log(longest).holds(split.max) & shifter.is_number(), count, [&](size_t k) {
          const Row& row = group[k];
          const V max = row_max<V>(input_of(row), row.length);
          const Shifter<V> own = split_row_below(input_of(row), row.length, max, row.ahead).shifter(flags);
          maxima[k] = lane(own.max, 0), logs[k] = lane(own.log, 0);
          guesses = row.length == 0 || all(Window<V>::for_log(longest).holds(max));
          any_nan |= !all(own.is_number());
        });
      },
      [&](const Row& row, size_t k, auto& writer) {
        const Shifter<V> shifter = {splat<V>(maxima[k]), splat<V>(logs[k])};
        writer.start(input_of(row), static_cast<E*>(row.output), row.length, shifter);
        return shifter;
      });
  return any_nan;
}

}  // namespace
}  // namespace smx
