#include "bindings/python/native/softmax-options.h"

#include <nanobind/nanobind.h>
#include <smxpack.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "bindings/python/native/arguments.h"
#include "bindings/python/native/array.h"

namespace smx::python {
namespace {

uint32_t FlagNamed(std::string_view name) {
  if (name == "causal") return SMX_FLAG_CAUSAL;
  if (name == "invert_mask") return SMX_FLAG_INVERT_MASK;
  if (name == "masked_rows_nan") return SMX_FLAG_MASKED_ROWS_NAN;
  if (name == "nan_rows_zero") return SMX_FLAG_NAN_ROWS_ZERO;
  return 0;
}

smx_mask_mode ToMaskMode(nb::handle value, const char* name) {
  if (value.equal(nb::str("ignore"))) return smx_mask_mode_ignore;
  if (value.equal(nb::str("fill"))) return smx_mask_mode_fill;
  if (value.equal(nb::str("fill_before_bias"))) return smx_mask_mode_fill_before_bias;
  if (value.equal(nb::str("add"))) return smx_mask_mode_add;
  RaiseWrongValue(name, "'ignore', 'fill', 'fill_before_bias' or 'add'", value);
}

template <typename Tensor>
void SetQuantization(nb::handle value, const char* name, Tensor& tensor) {
  if (!nb::isinstance<nb::sequence>(value) || nb::len(value) != 2) RaiseWrongType(name, "(scale, zero_point)", value);
  tensor.scale = static_cast<float>(ToDouble(value[0], name));
  tensor.zero_point = ToInteger<int32_t>(value[1], name);
}

}  // namespace

smx_softmax_options ParseSoftmaxOptions(const nb::dict& keywords, OptionArrays& arrays, smx_input& input,
                                        smx_output& output) {
  smx_softmax_options options = {};
  bool has_mask_value = false;
  for (const auto [key, value] : keywords) {
    const char* name = nb::cast<const char*>(key);
    const auto is = [&](std::string_view option) { return option == name; };
    if (value.is_none()) continue;
    if (const uint32_t flag = FlagNamed(name); flag != 0) {
      options.flags |= nb::bool_(value) ? flag : 0;
    } else if (is("scale")) {
      options.scale = ToNonzero(value, name);
    } else if (is("temperature")) {
      options.temperature = ToNonzero(value, name);
    } else if (is("soft_cap")) {
      options.soft_cap = ToNonzero(value, name);
    } else if (is("bias")) {
      options.bias = arrays.bias.Read(value, name);
    } else if (is("mask")) {
      options.mask = arrays.mask.Read(value, name);
    } else if (is("mask_mode")) {
      options.mask_mode = ToMaskMode(value, name);
    } else if (is("mask_value")) {
      options.mask_value = ToDouble(value, name);
      has_mask_value = true;
    } else if (is("query_offset")) {
      options.query_offset = ToInteger<int64_t>(value, name);
    } else if (is("window")) {
      options.window = ToInteger<size_t>(value, name, 1);
    } else if (is("lengths")) {
      options.lengths = arrays.lengths.Read(value, name);
    } else if (is("offsets")) {
      options.offsets = arrays.offsets.Read(value, name);
    } else if (is("sinks")) {
      options.sinks = arrays.sinks.Read(value, name);
    } else if (is("quantization")) {
      SetQuantization(value, name, input);
    } else if (is("out_quantization")) {
      SetQuantization(value, name, output);
    } else {
      RaiseTypeError(name, "is not an option of softmax");
    }
  }
  if (has_mask_value != (options.mask_mode != smx_mask_mode_ignore)) {
    RaiseValueError("mask_value", "must be given exactly when mask_mode is 'fill', 'fill_before_bias' or 'add'");
  }
  return options;
}

}  // namespace smx::python
