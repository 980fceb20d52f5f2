// The table of element-wise microkernels for one compute type.
#pragma once

#include <cstddef>

#include "smxpack.h"

namespace smx {

// The node types from add to log compute something; a conversion is only a load and a store.
constexpr size_t kFirstMap = smx_node_type_add, kMapCount = smx_node_type_log + 1 - kFirstMap;

// A node's inputs, each contiguous and in the compute type. False is 0 and true any other number.
struct NumberRuns {
  const void* data[3];
};

struct ElementwiseKernels {
  // Indexed by smx_node_type less kFirstMap. The output may be any of the inputs.
  void (*map[kMapCount])(const NumberRuns& inputs, void* output, size_t length);
  // Keeps NaN.
  void (*clamp)(void* numbers, size_t length, double low, double high);
};

}  // namespace smx
