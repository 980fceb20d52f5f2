// Softmax of rows that each have their own place and length. One row is written while the next is summed.
#pragma once

#include "src/ukernels/row-passes.h"

namespace smx {
namespace {

template <class E, class V>
SMX_INLINE void write_masked_sides(const Row& row, V masked) {
  auto* y = static_cast<E*>(row.output);
  if (row.before != 0) fill(y - row.before, row.before, masked);
  if (row.after != 0) fill(y + row.length, row.after, masked);
}

template <class V, class E>
SMX_KERNEL bool softmax_rows(const Row* rows, size_t count, uint32_t flags) {
  RowWriter<V, LaneOf<V>, E, Scaler<V>> writer(flags);
  bool expect_usual = looks_usual<V>(static_cast<const E*>(rows->input), rows->length);
  bool any_nan = false;
  for (const Row* row = rows; row != rows + count; ++row) {
    const auto* x = static_cast<const E*>(row->input);
    auto* terms = static_cast<LaneOf<V>*>(row->terms);
    const size_t length = row->length;
    Scaler<V> scaler;
    bool done = false;
    // A row whose terms replace its logits gets no second try.
    if (expect_usual && length != 0 && row->terms != row->input) [[likely]] {
      const V sum = sum_terms<V>(x, length, UsualFrame<V, true>{}, terms, row->ahead, writer);
      scaler = {reciprocal(sum)};
      done = all(proves_usual(sum, length));
    }
    writer.finish();
    if (!done) [[unlikely]] {
      const V max = row_max<V>(x, length);
      scaler = Scaler<V>::for_any(sum_terms_below(x, length, max, terms, row->ahead), flags);
      expect_usual = all(Window<V>{}.holds(max));
      any_nan |= !all(scaler.is_number());
    }
    writer.start(terms, static_cast<E*>(row->output), length, scaler);
    write_masked_sides<E>(*row, scaler.masked());
  }
  writer.close();
  return any_nan;
}

template <class V, class E>
SMX_KERNEL bool log_softmax_rows(const Row* rows, size_t count, uint32_t flags) {
  RowWriter<V, E, E, Shifter<V>> writer(flags);
  bool expect_usual = looks_usual<V>(static_cast<const E*>(rows->input), rows->length);
  bool any_nan = false;
  for (const Row* row = rows; row != rows + count; ++row) {
    const auto* x = static_cast<const E*>(row->input);
    const Shifter<V> shifter = measure_row<V>(x, row->length, row->ahead, expect_usual, writer).shifter(flags);
    any_nan |= !all(shifter.is_number());
    writer.finish();
    writer.start(x, static_cast<E*>(row->output), row->length, shifter);
    write_masked_sides<E>(*row, shifter.masked());
  }
  writer.close();
  return any_nan;
}

}  // namespace
}  // namespace smx
