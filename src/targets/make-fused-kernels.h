// Instantiates the microkernels of what follows a softmax for a vector type.
#pragma once

#include "src/ukernels/fused-kernels.h"

namespace smx {
namespace {

template <class V, bool kFuses16Bit>
consteval FusedKernels make_fused_kernels() {
  return {};
}

}  // namespace
}  // namespace smx
