// Instantiates every microkernel for a pair of vector types.
#pragma once

#include "src/targets/make-elementwise-kernels.h"
#include "src/targets/make-fused-kernels.h"
#include "src/targets/target.h"
#include "src/ukernels/columns.h"
#include "src/ukernels/packed.h"
#include "src/ukernels/partial.h"
#include "src/ukernels/rows.h"
#include "src/ukernels/stages.h"

namespace smx {
namespace {

template <class V, class E>
consteval SoftmaxKernels make_softmax_kernels() {
  // On an inner axis, 16-bit types have only a softmax of their own, and only where vectors are widest.
  bool (*columns)(const Columns&, uint32_t) = nullptr;
  bool (*log_columns)(const Columns&, uint32_t) = nullptr;
  if constexpr (sizeof(E) != 2 || V::kLanes >= 16) columns = softmax_columns<V, E>;
  if constexpr (sizeof(E) != 2) log_columns = log_softmax_columns<V, E>;
  return {
      .rmax = rmax<V, E>,
      .raddstoreexpminusmax = raddstoreexpminusmax<V, E>,
      .vscale = vscale<V, E>,
      .packed = {softmax_packed<V, E>, log_softmax_packed<V, E>},
      .rows = {softmax_rows<V, E>, log_softmax_rows<V, E>},
      .columns = {columns, log_columns},
      .raddexp = raddexp<V, E>,
      .vexpscale = vexpscale<V, E>,
      .rpartial = rpartial<V, E>,
      .normalize = {normalize<V, E, to_rescaler<V>>, normalize<V, E, to_shifter<V>>},
  };
}

template <class V, class E>
consteval void add_stages(ComputeKernels& kernels, smx_datatype type) {
  kernels.load[type] = load_stage<V, E>;
  kernels.store[type] = store_stage<V, E>;
}

template <class V>
consteval ComputeKernels make_compute_kernels() {
  using T = LaneOf<V>;
  ComputeKernels kernels = {
      .lanes = V::kLanes,
      .number_size = sizeof(T),
      .streams = kStreams<V>,
      .combine = combine_stage<V>,
      .soft_cap = soft_cap_stage<V>,
      .bound = bound_stage<V>,
      .zero_nans = zero_nans_stage<V>,
      .fill = fill_stage<V>,
      .proves_usual = sum_proves_usual<V>,
      .merge = merge<V>,
  };
  kernels.softmax[sizeof(T) == 4 ? smx_datatype_fp32 : smx_datatype_fp64] = make_softmax_kernels<V, T>();
  add_stages<V, float>(kernels, smx_datatype_fp32);
  add_stages<V, double>(kernels, smx_datatype_fp64);
  add_stages<V, Half>(kernels, smx_datatype_fp16);
  add_stages<V, Bfloat>(kernels, smx_datatype_bf16);
  add_stages<V, int8_t>(kernels, smx_datatype_qint8);
  add_stages<V, uint8_t>(kernels, smx_datatype_quint8);
  return kernels;
}

// kFuses16Bit gives fp16 and bf16 kernels of their own, which pays where converting is cheap. Otherwise they are
// staged.
template <class F32, class F64, bool kFuses16Bit>
consteval Target make_target(const char* name) {
  Target target = {.name = name,
                   .f32 = make_compute_kernels<F32>(),
                   .f64 = make_compute_kernels<F64>(),
                   .fused_f32 = make_fused_kernels<F32>(),
                   .fused_f64 = make_fused_kernels<F64>(),
                   .elementwise_f32 = make_elementwise_kernels<F32>(),
                   .elementwise_f64 = make_elementwise_kernels<F64>()};
  if constexpr (kFuses16Bit) {
    target.f32.softmax[smx_datatype_fp16] = make_softmax_kernels<F32, Half>();
    target.f32.softmax[smx_datatype_bf16] = make_softmax_kernels<F32, Bfloat>();
  }
  return target;
}

}  // namespace
}  // namespace smx
