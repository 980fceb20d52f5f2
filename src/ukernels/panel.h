// Second passes over rows that have been measured.
#pragma once

#include "src/ukernels/frame.h"
#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/stages.h"
#include "src/ukernels/sum.h"

namespace smx {
namespace {

// exp(x - max) * scale, which is exactly `scale` at the maximum.
template <class V>
class ScaledExp {
 public:
  SMX_KERNEL ScaledExp(V max, V scale)
      : frame_(Anchor(max).frame()), max_(max), scale_(scale), factor_(scale / frame_.term(max)) {}

  SMX_INLINE V operator()(V x) const {
    return select(equal(x, max_) | equal(scale_, splat<V>(0)), scale_, frame_.term(x) * factor_);
  }

 private:
  Frame<V> frame_;
  V max_, scale_, factor_;
};

template <class V>
SMX_KERNEL void rescale(const Panel& panel, const Rescaling& rescaling, void* output, ptrdiff_t output_stride) {
  using T = LaneOf<V>;
  const Block x = panel, y = {output, x.rows, x.length, output_stride};
  const Rescaling by = rescaling;
  const auto* weights = static_cast<const T*>(by.weights);
  if (panel.is_columnar) {
    return sweep_singly<V>(0, x.length, [&](auto at) {
      const ScaledExp<V> exp(at.load(by.max), at.load(by.scale));
      const V spread = by.spread != nullptr ? at.load(by.spread) : splat<V>(0);
      for (size_t c = 0; c < x.rows; ++c) {
        const V weight = splat<V>(weights != nullptr ? weights[c] : 1);
        at.store(row_of<T>(y, c), exp(at.load(row_of<T>(x, c))) - spread * weight);
      }
    });
  }
  for (size_t r = 0; r < x.rows; ++r) {
    const ScaledExp<V> exp(splat<V>(by.max[r]), splat<V>(by.scale[r]));
    const V spread = splat<V>(by.spread != nullptr ? by.spread[r] : 0);
    const T* from = row_of<T>(x, r);
    T* to = row_of<T>(y, r);
    sweep_singly<V>(0, x.length, [&](auto at) {
      at.store(to, exp(at.load(from)) - (weights != nullptr ? spread * at.load(weights) : spread));
    });
  }
}

template <class V>
SMX_KERNEL void add_gaps(const Panel& x, const double* max, const void* class_weights, double factor, double* sums) {
  using T = LaneOf<V>;
  const auto* weights = static_cast<const T*>(class_weights);
  const V zero = splat<V>(0), scale = splat<V>(factor);
  if (x.is_columnar) {
    // Such a panel has too few channels to need a compensated sum.
    return sweep_singly<V>(0, x.length, [&](auto at) {
      const V top = at.load(max);
      V sum = zero;
      for (size_t c = 0; c < x.rows; ++c) {
        sum = fma((top - at.load(row_of<T>(x, c))) * scale, splat<V>(weights != nullptr ? weights[c] : 1), sum);
      }
#pragma GCC unroll 1
      for (size_t i = 0; i < at.count; ++i) sums[at.index + i] += lane(sum, i);
    });
  }
  for (size_t r = 0; r < x.rows; ++r) {
    const V top = splat<V>(max[r]);
    auto sum = Sum<V>::zero();
    // Compensation would turn an infinite sum into NaN.
    V plain = zero;
    sweep_singly<V>(0, x.length, [&](auto at) {
      const V gaps = at.keep((top - at.load(row_of<T>(x, r))) * scale, zero);
      const V weighted = weights != nullptr ? gaps * at.load(weights) : gaps;
      sum.add(weighted);
      plain = plain + weighted;
    });
    V total = select(less(abs(plain), splat<V>(kInfinity<T>)), sum.value(), plain);
    AllLanes<V>{}.pair_up([&](auto partner) { total = total + partner(total); });
    sums[r] += lane(total, 0);
  }
}

}  // namespace
}  // namespace smx
