#include "src/simd/wasmsimd.h"

#include "src/targets/make-target.h"

namespace smx {

#ifdef SMX_SOFTMAX_ONLY
namespace {

// What bindings/js can reach. A linker keeps every kernel that a table names, and a page would have to download it.
template <class V>
consteval ComputeKernels make_web_kernels(smx_datatype type) {
  const ComputeKernels all = make_compute_kernels<V>();
  ComputeKernels kernels = {.lanes = all.lanes,
                            .number_size = all.number_size,
                            .combine = all.combine,
                            .proves_usual = all.proves_usual,
                            .merge = all.merge};
  kernels.softmax[type] = all.softmax[type];
  kernels.load[type] = all.load[type];
  kernels.store[type] = all.store[type];
  return kernels;
}

}  // namespace

extern constinit const Target kWasmSimdTarget = {.name = "wasmsimd",
                                                 .f32 = make_web_kernels<F32>(smx_datatype_fp32),
                                                 .f64 = make_web_kernels<F64>(smx_datatype_fp64)};
#else
extern constinit const Target kWasmSimdTarget = make_target<F32, F64, false>("wasmsimd");
#endif

}  // namespace smx
