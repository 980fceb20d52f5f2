// The element-wise operations, on runs of numbers. Other types and layouts are staged around them.
#pragma once

#include "src/math/log.h"
#include "src/math/tanh.h"
#include "src/ukernels/elementwise-kernels.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// The natural logarithm of any x.
template <class V>
SMX_INLINE V log(V x) {
  using T = LaneOf<V>;
  constexpr int kFractionBits = Format<T>::kFractionBits;
  constexpr T kSmallestNormal = std::numeric_limits<T>::min();
  const V zero = splat<V>(0), whole = splat<V>(uint64_t{1} << kFractionBits);
  // A subnormal's bits count its multiples of the smallest number. Reading them so works under flush-to-zero too.
  const auto is_tiny = less(abs(x), splat<V>(kSmallestNormal));
  const V multiples = from_bits(to_bits(abs(x)) | to_bits(whole)) - whole;
  const V normal = select(is_tiny, from_bits(to_bits(multiples) | (to_bits(x) ^ to_bits(abs(x)))), x);
  const V rescaling = select(is_tiny, splat<V>(1 - Format<T>::kBias - kFractionBits), zero);

  const Binade<V> binade(normal);
  const V result = log_of_parts(binade.power + rescaling, from_bits(to_bits(normal) - binade.shift) - splat<V>(1));
  const V infinity = splat<V>(kInfinity<T>);
  const V outside = select(equal(normal, zero), zero - infinity, splat<V>(kNan<T>));
  return select(less(zero, normal), select(less(normal, infinity), result, infinity), outside);
}

template <smx_node_type kType, class V, class Load>
SMX_INLINE V apply(const Load& input) {
  const V x = input(0);
  if constexpr (kType == smx_node_type_add) return x + input(1);
  if constexpr (kType == smx_node_type_subtract) return x - input(1);
  if constexpr (kType == smx_node_type_multiply) return x * input(1);
  if constexpr (kType == smx_node_type_divide) return x / input(1);
  if constexpr (kType == smx_node_type_select) return select(equal(x, splat<V>(0)), input(2), input(1));
  if constexpr (kType == smx_node_type_is_nan) return select(equal(x, x), splat<V>(0), splat<V>(1));
  if constexpr (kType == smx_node_type_tanh) return tanh(x);
  if constexpr (kType == smx_node_type_log) return log(x);
}

// Not unrolled: memory or a long chain of arithmetic sets the pace, and each target has eighteen of these.
template <class V, smx_node_type kType>
SMX_KERNEL void map_numbers(const NumberRuns& inputs, void* output, size_t length) {
  using T = LaneOf<V>;
  const NumberRuns runs = inputs;
  sweep_plainly<V>(length, [&](auto at) {
    at.store(static_cast<T*>(output),
             apply<kType, V>([&](size_t input) { return at.load(static_cast<const T*>(runs.data[input])); }));
  });
}

template <class V>
SMX_KERNEL void clamp_numbers(void* numbers, size_t length, double low, double high) {
  auto* run = static_cast<LaneOf<V>*>(numbers);
  const V floor = splat<V>(low), ceiling = splat<V>(high);
  sweep_plainly<V>(length, [&](auto at) { at.store(run, min(ceiling, max(floor, at.load(run)))); });
}

}  // namespace
}  // namespace smx
