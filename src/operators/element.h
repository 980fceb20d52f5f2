// Single elements of a tensor, for the few that a call reads or writes for each row.
#pragma once

#include <fp16.h>

#include "src/operators/tensor.h"

namespace smx {

// For the float types.
inline double float_at(const Elements& tensor, ptrdiff_t offset) {
  if (tensor.type == smx_datatype_fp32) return reinterpret_cast<const float*>(tensor.data)[offset];
  if (tensor.type == smx_datatype_fp64) return reinterpret_cast<const double*>(tensor.data)[offset];
  const uint16_t bits = reinterpret_cast<const uint16_t*>(tensor.data)[offset];
  return tensor.type == smx_datatype_fp16 ? fp16_ieee_to_fp32_value(bits)
                                          : __builtin_bit_cast(float, uint32_t{bits} << 16);
}

// For int32 and int64.
inline void set_index(const Elements& tensor, ptrdiff_t offset, uint32_t index) {
  if (tensor.type == smx_datatype_int32) {
    reinterpret_cast<int32_t*>(tensor.data)[offset] = static_cast<int32_t>(index);
  } else {
    reinterpret_cast<int64_t*>(tensor.data)[offset] = index;
  }
}

}  // namespace smx
