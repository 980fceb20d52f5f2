// Instantiates the microkernels of the element-wise nodes for a vector type.
#pragma once

#include "src/ukernels/elementwise-kernels.h"

namespace smx {
namespace {

template <class V>
consteval ElementwiseKernels make_elementwise_kernels() {
  return {};
}

}  // namespace
}  // namespace smx
