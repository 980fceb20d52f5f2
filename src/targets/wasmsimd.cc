#include "src/simd/wasmsimd.h"

#include "src/targets/make-target.h"

namespace smx {

#ifdef SMX_SOFTMAX_ONLY
// A linker keeps every kernel that the table names, and a web page has to download them.
extern constinit const Target kWasmSimdTarget = {
    .name = "wasmsimd", .f32 = make_compute_kernels<F32>(), .f64 = make_compute_kernels<F64>()};
#else
extern constinit const Target kWasmSimdTarget = make_target<F32, F64, false>("wasmsimd");
#endif

}  // namespace smx
