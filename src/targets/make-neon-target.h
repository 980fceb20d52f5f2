// Instantiates every microkernel for the NEON that this file is compiled for.
#pragma once

#include "src/simd/neon.h"
#include "src/targets/make-target.h"

namespace smx {
namespace {

consteval Target make_neon_target() {
  Target target = make_target<F32, F64, kConvertsHalf>("neon");
#ifndef __aarch64__
  // Element-wise nodes keep subnormals, which Armv7's NEON cannot.
  target.elementwise_f32 = make_elementwise_kernels<Vec<float, 1>>();
#endif
  return target;
}

}  // namespace
}  // namespace smx
