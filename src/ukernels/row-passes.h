// The passes over one contiguous row, and the three microkernels that make a softmax of them.
#pragma once

#include "src/ukernels/row-writer.h"
#include "src/ukernels/split.h"

namespace smx {
namespace {

// The largest element, in every lane. A NaN may or may not show.
template <class V, class E>
SMX_KERNEL V row_max(const E* x, size_t length) {
  const V lowest = splat<V>(-kInfinity<LaneOf<V>>);
  V largest = lowest;
  sweep<V>(length, [&](auto at) { largest = max(max_parts(at.keep(at.load(x), lowest)), largest); });
  return fold_max(largest, AllLanes<V>{});
}

// Stores a row's terms and returns their sum in every lane.
template <class V, class E, class AnyFrame, class Writer>
SMX_INLINE V sum_terms(const E* x, size_t length, const AnyFrame& frame, LaneOf<V>* terms, const void* ahead,
                       Writer& writer) {
  auto sum = Sum<V>::zero();
  sweep<V>(length, [&](auto at) {
    at.template prefetch<E>(ahead);
    const auto term = at.keep(frame.term(at.load(x)), splat<V>(0));
    writer.keep_ahead_of(at);
    at.store(terms, term);
    sum.add(term);
  });
  return fold_sum(sum, AllLanes<V>{}).value();
}

template <class V, class E>
SMX_KERNEL V sum_terms_below(const E* x, size_t length, V max, LaneOf<V>* terms, const void* ahead) {
  NoWriter none;
  return sum_terms<V>(x, length, Window<V>{}.frame(max), terms, ahead, none);
}

template <class V, class E, class AnyFrame, class Writer>
SMX_INLINE Split<V> split_row(const E* x, size_t length, const AnyFrame& frame, const void* ahead, Writer& writer) {
  auto splitter = Splitter<V>::empty();
  sweep<V>(length, [&](auto at) {
    at.template prefetch<E>(ahead);
    splitter.add(at.keep(at.load(x), splat<V>(-kInfinity<LaneOf<V>>)), frame);
    writer.keep_ahead_of(at);
  });
  return splitter.finish(frame, AllLanes<V>{});
}

template <class V, class E>
SMX_KERNEL Split<V> split_row_below(const E* x, size_t length, V max, const void* ahead) {
  NoWriter none;
  return split_row<V>(x, length, Window<V>::for_log(length).frame(max), ahead, none);
}

// Whether a row's first logit suggests that the usual frame will do. Only the time depends on the answer.
template <class V, class E>
SMX_INLINE bool looks_usual(const E* x, size_t length) {
  return all(Window<V>{}.holds(load_first<V>(x, least(length, 1))), 1);
}

// A row's Split in the frame of Window::for_log. `expect_usual` is a hint that each row leaves for the next.
template <class V, class E, class Writer>
SMX_INLINE Split<V> measure_row(const E* x, size_t length, const void* ahead, bool& expect_usual, Writer& writer) {
  const auto window = Window<V>::for_log(length);
  V max;
  if (expect_usual) [[likely]] {
    const Split<V> split = split_row<V>(x, length, UsualFrame<V, false>{}, ahead, writer);
    if (all(window.holds(split.max))) [[likely]] {
      return split;
    }
    max = split.max;
  } else {
    max = row_max<V>(x, length);
  }
  expect_usual = all(window.holds(max));
  return split_row_below(x, length, max, ahead);
}

template <class V, class E>
double rmax(const void* input, size_t length) {
  return lane(row_max<V>(static_cast<const E*>(input), length), 0);
}

template <class V, class E>
double raddstoreexpminusmax(const void* input, size_t length, double max, void* terms) {
  const auto* x = static_cast<const E*>(input);
  return lane(sum_terms_below(x, length, splat<V>(max), static_cast<LaneOf<V>*>(terms), bytes_after(x, kPrefetchBytes)),
              0);
}

template <class V, class E>
SMX_KERNEL void vscale(const void* terms, size_t length, double sum, void* output) {
  write_row<V>(static_cast<const LaneOf<V>*>(terms), static_cast<E*>(output), length,
               Scaler<V>::for_any(splat<V>(sum), 0), 0);
}

}  // namespace
}  // namespace smx
