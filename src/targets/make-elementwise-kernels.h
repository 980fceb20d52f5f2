// Instantiates the microkernels of the element-wise nodes for a vector type.
#pragma once

#include "src/ukernels/elementwise.h"

namespace smx {
namespace {

template <class V, size_t... kOffset>
consteval ElementwiseKernels make_elementwise_kernels(std::index_sequence<kOffset...>) {
  return {{map_numbers<V, static_cast<smx_node_type>(kFirstMap + kOffset)>...}, clamp_numbers<V>};
}

template <class V>
consteval ElementwiseKernels make_elementwise_kernels() {
  return make_elementwise_kernels<V>(std::make_index_sequence<kMapCount>{});
}

}  // namespace
}  // namespace smx
