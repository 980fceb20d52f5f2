#include "test/support/datatype.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace smx::test {
namespace {

template <class T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof(value));
  return value;
}

template <class T>
void write(void* element, T value) {
  std::memcpy(element, &value, sizeof(value));
}

constexpr int kSignBit = 0x8000;

int infinity_bits(FloatFormat format) { return kSignBit - (1 << (format.precision - 1)); }

double decode_16_bits(FloatFormat format, int bits) {
  const int magnitude = bits % kSignBit, unit = 1 << (format.precision - 1);
  const int binade = std::max(magnitude / unit - 1, 0);
  double value = std::ldexp(magnitude - binade * unit, binade + format.min_exponent - (format.precision - 1));
  if (magnitude >= infinity_bits(format)) value = magnitude == infinity_bits(format) ? kInf : kNaN;
  return bits >= kSignBit ? -value : value;
}

uint16_t encode_16_bits(FloatFormat format, double value) {
  int magnitude = infinity_bits(format);
  if (std::isnan(value)) magnitude = kSignBit - 1;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), format.min_exponent);
    const auto significand = static_cast<int>(std::rint(std::ldexp(std::abs(value), format.precision - 1 - exponent)));
    magnitude = std::min(magnitude, ((exponent - format.min_exponent) << (format.precision - 1)) + significand);
  }
  return static_cast<uint16_t>(std::signbit(value) ? magnitude + kSignBit : magnitude);
}

}  // namespace

FloatFormat float_format(smx_datatype type) {
  if (type == kF16) return {11, -14};
  if (type == kBF16) return {8, -126};
  if (type == kF64) return {53, -1022};
  return {24, -126};
}

double largest_finite(smx_datatype type) {
  const FloatFormat format = float_format(type);
  return std::ldexp(2 - std::ldexp(1.0, 1 - format.precision), 1 - format.min_exponent);
}

size_t element_size(smx_datatype type) {
  if (type == kF64 || type == kI64) return 8;
  if (type == kF32 || type == kI32) return 4;
  return type == kF16 || type == kBF16 ? 2 : 1;
}

const char* type_name(smx_datatype type) {
  constexpr const char* kNames[] = {"invalid", "f32",  "f16", "qs8", "qu8", "qs32", "qc8",
                                    "qc32",    "bf16", "f64", "i32", "i64", "bool"};
  return kNames[type];
}

double load(smx_datatype type, const void* element) {
  if (type == kF32) return read<float>(element);
  if (type == kF64) return read<double>(element);
  if (type == kF16 || type == kBF16) return decode_16_bits(float_format(type), read<uint16_t>(element));
  if (type == kI32) return read<int32_t>(element);
  if (type == kI64) return static_cast<double>(read<int64_t>(element));
  if (type == kQS8) return read<int8_t>(element);
  return read<uint8_t>(element);
}

void store(smx_datatype type, void* element, double value) {
  if (type == kF32) return write(element, static_cast<float>(value));
  if (type == kF64) return write(element, value);
  if (type == kF16 || type == kBF16) return write(element, encode_16_bits(float_format(type), value));
  if (type == kI32) return write(element, static_cast<int32_t>(value));
  if (type == kI64) return write(element, static_cast<int64_t>(value));
  if (type == kQS8) return write(element, static_cast<int8_t>(std::clamp(std::rint(value), -128.0, 127.0)));
  write(element, static_cast<uint8_t>(std::clamp(std::rint(value), 0.0, 255.0)));
}

double round_to(smx_datatype type, double value) {
  uint64_t element = 0;
  store(type, &element, value);
  return load(type, &element);
}

}  // namespace smx::test
