// One row, an element at a time and with no buffer. The frames, sums and maps are those of the microkernels.
#pragma once

#include "smxpack.h"
#include "src/operators/loops.h"
#include "src/simd/microcontroller.h"
#include "src/ukernels/split.h"

namespace smx {
namespace {

// Turns elements into logits, and results into elements.
template <class E>
struct Codec {
  Codec(const smx_input&, const smx_output&) {}

  static F32 logit(F32 element, F32 /*largest*/) { return element; }
  static void put(E* to, F32 result) { store(to, result); }
};

template <class E>
  requires(sizeof(E) == 1)
struct Codec<E> {
  F32 scale, inverse, zero_point;

  Codec(const smx_input& input, const smx_output& output)
      : scale{input.scale}, inverse{1 / output.scale}, zero_point(splat<F32>(output.zero_point)) {}

  // The difference is exact, so a logit's rounding error is small wherever its probability is not.
  F32 logit(F32 element, F32 largest) const { return (element - largest) * scale; }
  void put(E* to, F32 result) const {
    constexpr int kLowest = std::is_signed_v<E> ? -128 : 0;
    store(to, min(max(fma(result, inverse, zero_point), splat<F32>(kLowest)), splat<F32>(kLowest + 255)));
  }
};

// Calls body(from, to) for each element of a row.
template <class E, class Body>
void for_each_element(const Loops<2>& channels, const E* x, E* y, const Body& body) {
  const ptrdiff_t x_stride = channels.innermost().strides[0], y_stride = channels.innermost().strides[1];
  channels.for_each_stretch(0, channels.count(), [&](const Offsets<2>& first, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; ++i) body(x + first[0] + i * x_stride, y + first[1] + i * y_stride);
  });
}

template <class E>
void softmax_row(const Loops<2>& channels, const E* x, E* y, const Codec<E>& codec, uint32_t flags) {
  const auto each = [&](const auto& body) { for_each_element(channels, x, y, body); };
  F32 largest = splat<F32>(-kInfinity<float>);
  each([&](const E* from, E*) { largest = max(load<F32>(from), largest); });
  const auto logit = [&](const E* from) { return codec.logit(load<F32>(from), largest); };
  const Frame<F32> frame = Anchor(codec.logit(largest, largest)).frame();

  bool is_number = true;
  if ((flags & SMX_FLAG_LOG) != 0) {
    auto splitter = Splitter<F32>::empty();
    each([&](const E* from, E*) { splitter.add(logit(from), frame); });
    const Shifter<F32> shifter = splitter.finish(frame).shifter(flags);
    each([&](const E* from, E* to) { codec.put(to, shifter(logit(from))); });
    is_number = all(shifter.is_number());
  } else {
    // Terms wait in the output if that can hold them. Otherwise they are computed twice.
    constexpr bool kKeepsTerms = std::is_same_v<E, float>;
    auto sum = Sum<F32>::zero();
    each([&](const E* from, E* to) {
      const F32 term = frame.term(logit(from));
      if (kKeepsTerms) store(to, term);
      sum.add(term);
    });
    const auto scaler = Scaler<F32>::for_any(sum.value(), flags);
    each([&](const E* from, E* to) { codec.put(to, scaler(kKeepsTerms ? load<F32>(to) : frame.term(logit(from)))); });
    is_number = all(scaler.is_number());
  }
  if (!is_number && (flags & SMX_FLAG_NAN_ROWS_ZERO) != 0) each([&](const E*, E* to) { codec.put(to, splat<F32>(0)); });
}

}  // namespace
}  // namespace smx
