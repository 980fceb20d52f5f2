// Instantiates the microkernels of what follows a softmax for a vector type.
#pragma once

#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/measure.h"
#include "src/ukernels/panel.h"
#include "src/ukernels/select.h"
#include "src/ukernels/weigh.h"

namespace smx {
namespace {

template <class V, class E>
consteval void add_measures(FusedKernels& kernels, smx_datatype type) {
  kernels.measure_packed[type] = measure_packed<V, E>;
  kernels.measure_columns[type] = measure_columns<V, E>;
}

template <class V, bool kFuses16Bit>
consteval FusedKernels make_fused_kernels() {
  static_assert(V::kLanes <= kMaxLanes);
  FusedKernels kernels = {.measure_rows = measure_rows<V>,
                          .measure_partial = measure_partial<V>,
                          .rescale = rescale<V>,
                          .add_gaps = add_gaps<V>};
  if constexpr (sizeof(LaneOf<V>) == 8) {
    add_measures<V, double>(kernels, smx_datatype_fp64);
    kernels.log = scalar_log<V>;
  } else {
    add_measures<V, float>(kernels, smx_datatype_fp32);
    kernels.selection = {.extremes = extremes<V>,
                         .floor_of_top = floor_of_top<V>,
                         .collect = collect<V>,
                         .sort = sort_picks<V>,
                         .weigh = weigh<V>,
                         .weigh_nested = weigh_nested<V>};
    if constexpr (V::kLanes >= 4) kernels.selection.select_across = select_across<V>;
  }
  if constexpr (kFuses16Bit) {
    add_measures<V, Half>(kernels, smx_datatype_fp16);
    add_measures<V, Bfloat>(kernels, smx_datatype_bf16);
  }
  return kernels;
}

}  // namespace
}  // namespace smx
