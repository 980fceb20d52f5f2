// Softmax along an inner axis of only a few channels, as in binary segmentation. The sums are too short to need
// compensation or tiles: each place is finished before the next is begun.
#pragma once

#include "src/ukernels/frame.h"
#include "src/ukernels/kernels.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// Four additions in sequence are within the error budget.
constexpr size_t kFewChannels = 5;

template <class V, class E>
struct FewChannels {
  const E* x;
  E* y;
  ptrdiff_t channels, x_stride, y_stride;

  template <class Place, class AnyFrame, class X>
  SMX_INLINE X sum_terms(Place at, const AnyFrame& frame, X* terms) const {
    X sum = at.each([](size_t) { return splat<V>(0); });
    for (ptrdiff_t c = 0; c < channels; ++c) {
      at.template prefetch<E>(bytes_after(x + c * x_stride, kPrefetchBytes / 4));
      sum = sum + (terms[c] = frame.term(at.load(x + c * x_stride)));
    }
    return sum;
  }

  // Returns false, having written nothing, if a column is unusual.
  template <class Place>
  SMX_INLINE bool try_usual(Place at, bool streams) const {
    decltype(at.load(x)) terms[kFewChannels];
    const auto sum = sum_terms(at, UsualFrame<V, true>{}, terms);
    // Lanes past the end hold logits of zero, which are usual.
    if (!all(proves_usual(min_parts(sum), channels) & proves_usual(sum_parts(sum), channels))) return false;
    const auto scale = map_parts(sum, [](V v) { return reciprocal(v); });
    for (ptrdiff_t c = 0; c < channels; ++c) at.store(y + c * y_stride, probability(terms[c], scale), streams);
    return true;
  }

  // Returns whether a column is NaN.
  SMX_KERNEL bool run_carefully(size_t begin, size_t end, uint32_t flags, bool& expect_usual) const {
    bool any_nan = false, usual = true;
    sweep_singly<V>(begin, end, [&](auto at) {
      V largest = at.load(x), terms[kFewChannels];
      for (ptrdiff_t c = 1; c < channels; ++c) largest = max(at.load(x + c * x_stride), largest);
      const auto scaler = Scaler<V>::for_any(sum_terms(at, Window<V>{}.frame(largest), terms), flags);
      for (ptrdiff_t c = 0; c < channels; ++c) at.store(y + c * y_stride, scaler(terms[c]));
      usual &= all(Window<V>{}.holds(largest));
      any_nan |= !all(scaler.is_number());
    });
    expect_usual = usual;
    return any_nan;
  }
};

template <class V, class E>
SMX_KERNEL bool softmax_few_channels(const Columns& columns, uint32_t flags) {
  const size_t width = columns.width;
  bool expect_usual = true, any_nan = false;
  for (ptrdiff_t slice = 0; slice < static_cast<ptrdiff_t>(columns.slices); ++slice) {
    const FewChannels<V, E> few = {static_cast<const E*>(columns.input) + slice * columns.input_slice_stride,
                                   static_cast<E*>(columns.output) + slice * columns.output_slice_stride,
                                   static_cast<ptrdiff_t>(columns.channels), columns.input_stride,
                                   columns.output_stride};
    const bool streams = is_streaming<V>(flags) && is_aligned<V>(few.y, few.y_stride);
    sweep<V>(width, [&](auto at) {
      if (expect_usual && few.try_usual(at, streams)) [[likely]] {
        return;
      }
      any_nan |= FewChannels<V, E>(few).run_carefully(at.index, at.end(), flags, expect_usual);
    });
  }
  if (is_streaming<V>(flags)) end_streaming(V{});
  return any_nan;
}

}  // namespace
}  // namespace smx
