// The passes over one contiguous row, and the three microkernels that make a softmax of them.
#pragma once

#include "src/ukernels/row-writer.h"
#include "src/ukernels/split.h"

namespace smx {
namespace {

// A row's logits: x * scale + bias, where each step is optional.
template <class V, class E>
struct ScaledLogits {
  const E* x;
  const E* bias = nullptr;
  LaneOf<V> scale = 1;
  bool is_scaled = false;

  template <class Place>
  SMX_INLINE auto load(Place at) const {
    auto logits = at.load(x);
    if (is_scaled) logits = logits * splat<V>(scale);
    if (bias != nullptr) logits = logits + at.load(bias);
    return logits;
  }
};

// Each lane's largest logit. A NaN may or may not show.
template <class V, class E>
SMX_KERNEL Largest<V> max_lanes(const ScaledLogits<V, E>& row, size_t length) {
  const V lowest = splat<V>(-kInfinity<LaneOf<V>>);
  V largest = lowest;
  sweep<V>(length, [&](auto at) { largest = max(max_parts(at.keep(row.load(at), lowest)), largest); });
  return {largest};
}
// The row's, in every lane.
template <class V, class E>
SMX_INLINE V row_max(const E* x, size_t length) {
  return fold(max_lanes(ScaledLogits<V, E>{x}, length), AllLanes<V>{}).value;
}

// Stores a row's terms and returns each lane's sum. Meanwhile it finishes the writer's row.
template <class V, class E, class AnyFrame, class Writer>
SMX_INLINE Sum<V> add_terms(const ScaledLogits<V, E> row, size_t length, const AnyFrame& frame, LaneOf<V>* terms,
                            const void* ahead, Writer& writer) {
  auto sum = Sum<V>::zero();
  const auto add = [&](auto at) {
    at.template prefetch<E>(ahead);
    const auto term = at.keep(frame.term(row.load(at)), splat<V>(0));
    writer.keep_ahead_of(at);
    at.store(terms, term);
    sum.add(term);
  };
  sweep<V>(length, add, [&] { writer.finish(); });
  return sum;
}

// The same in any frame, with no row to write.
template <class V, class E>
SMX_KERNEL Sum<V> add_terms_in(const Frame<V> frame, const ScaledLogits<V, E>& row, size_t length, LaneOf<V>* terms,
                               const void* ahead) {
  NoWriter none;
  return add_terms(row, length, frame, terms, ahead, none);
}

// Each lane's Split of a row. Meanwhile it finishes the writer's row.
template <class V, class E, class AnyFrame, class Writer>
SMX_INLINE Split<V> split_lanes(const E* x, size_t length, const AnyFrame& frame, const void* ahead, Writer& writer) {
  auto splitter = Splitter<V>::empty();
  const auto add_logits = [&](auto at) {
    at.template prefetch<E>(ahead);
    splitter.add(at.keep(at.load(x), splat<V>(-kInfinity<LaneOf<V>>)), frame);
    writer.keep_ahead_of(at);
  };
  sweep<V>(length, add_logits, [&] { writer.finish(); });
  return splitter.finish(frame);
}

// The same in any frame, with no row to write.
template <class V, class E>
SMX_KERNEL Split<V> split_lanes_in(const Frame<V> frame, const E* x, size_t length, const void* ahead) {
  NoWriter none;
  return split_lanes<V>(x, length, frame, ahead, none);
}

// Whether a row's first logit suggests that the usual frame will do. Only the time depends on the answer.
template <class V, class E>
SMX_INLINE bool looks_usual(const ScaledLogits<V, E>& row, size_t length) {
  return all(Window<V>{}.holds(row.load(FirstLanes<V>{0, least(length, 1)})), 1);
}
template <class V, class E>
SMX_INLINE bool looks_usual(const E* x, size_t length) {
  return looks_usual(ScaledLogits<V, E>{x}, length);
}

// A row's Split in the frame of Window::for_log, in every lane.
template <class V, class E>
SMX_INLINE Split<V> measure_row(const E* x, size_t length) {
  const auto window = Window<V>::for_log(length);
  const void* ahead = bytes_after(x, kPrefetchBytes);
  Split<V> split;
  if (looks_usual<V>(x, length)) [[likely]] {
    NoWriter none;
    split = split_lanes<V>(x, length, UsualFrame<V, false>{}, ahead, none);
    split = fold_rows<V>(&split, 1);
    if (all(window.holds(split.max))) [[likely]] {
      return split;
    }
  } else {
    split.max = row_max<V>(x, length);
  }
  split = split_lanes_in(window.frame(split.max), x, length, bytes_after(x, length * sizeof(E)));
  return fold_rows<V>(&split, 1);
}

template <class V, class E>
double rmax(const void* input, size_t length) {
  return lane(row_max<V>(static_cast<const E*>(input), length), 0);
}

template <class V, class E>
double raddstoreexpminusmax(const void* input, size_t length, double max, void* terms) {
  const auto* x = static_cast<const E*>(input);
  Sum<V> lanes = add_terms_in<V, E>(Window<V>{}.frame(splat<V>(max)), {x}, length, static_cast<LaneOf<V>*>(terms),
                                    bytes_after(x, kPrefetchBytes));
  return lane(fold_rows<V>(&lanes, 1).value(), 0);
}

template <class V, class E>
SMX_KERNEL void vscale(const void* terms, size_t length, double sum, void* output) {
  write_row<V>(static_cast<const LaneOf<V>*>(terms), static_cast<E*>(output), length,
               Scaler<V>::for_any(splat<V>(sum), 0), 0);
}

}  // namespace
}  // namespace smx
