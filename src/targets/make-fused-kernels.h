// Instantiates the microkernels of what follows a softmax for a vector type.
#pragma once

#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/measure.h"
#include "src/ukernels/panel.h"
#include "src/ukernels/select.h"
#include "src/ukernels/weigh.h"

namespace smx {
namespace {

template <class V>
consteval FusedKernels make_fused_kernels() {
  static_assert(V::kLanes <= kMaxLanes);
  FusedKernels kernels = {.measure_packed = measure_packed<V>,
                          .measure_columns = measure_columns<V>,
                          .measure_partial = measure_partial<V>,
                          .rescale = rescale<V>,
                          .add_gaps = add_gaps<V>};
  if constexpr (sizeof(LaneOf<V>) == 8) {
    kernels.log = scalar_log<V>;
  } else {
    kernels.measure_rows = measure_rows<V>;
    kernels.selection = {.extremes = extremes<V>,
                         .floor_of_top = floor_of_top<V>,
                         .collect = collect<V>,
                         .sort = sort_picks<V>,
                         .weigh = weigh<V>,
                         .weigh_nested = weigh_nested<V>};
    if constexpr (V::kLanes >= 4) {
      kernels.measure_across = measure_across<V>;
      kernels.selection.select_across = select_across<V>;
    }
  }
  return kernels;
}

}  // namespace
}  // namespace smx
