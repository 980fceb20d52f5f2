// The element types, converted without any of the library's code.
#pragma once

#include <cstddef>
#include <limits>

#include "smxpack.h"

namespace smx::test {

inline constexpr smx_datatype kF32 = smx_datatype_fp32, kF16 = smx_datatype_fp16, kBF16 = smx_datatype_bf16,
                              kF64 = smx_datatype_fp64, kQS8 = smx_datatype_qint8, kQU8 = smx_datatype_quint8,
                              kI32 = smx_datatype_int32, kI64 = smx_datatype_int64, kBool = smx_datatype_bool;
inline constexpr smx_datatype kFloatTypes[] = {kF32, kF16, kBF16, kF64};
inline constexpr smx_datatype kSoftmaxTypes[] = {kF32, kF16, kBF16, kF64, kQS8, kQU8};

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// A binary floating-point format. Its normal numbers run from 2^min_exponent to below 2^(2 - min_exponent).
struct FloatFormat {
  int precision;
  int min_exponent;
};

FloatFormat float_format(smx_datatype type);
double largest_finite(smx_datatype type);
size_t element_size(smx_datatype type);
const char* type_name(smx_datatype type);
inline bool is_quantized(smx_datatype type) { return type == kQS8 || type == kQU8; }

// Reads one element. The 8-bit types give their integer, with no scale applied.
double load(smx_datatype type, const void* element);

// Writes one element, rounding to the nearest even. The 8-bit types saturate.
void store(smx_datatype type, void* element, double value);

// The value that `type` would hold.
double round_to(smx_datatype type, double value);

}  // namespace smx::test
