#include "delegates/onnxruntime/translate.h"

#include <onnxruntime_cxx_api.h>
#include <smxpack.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace smx::ort {
namespace {

using Integers = std::vector<int64_t>;

smx_datatype Datatype(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return smx_datatype_fp32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:
      return smx_datatype_fp64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return smx_datatype_fp16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16:
      return smx_datatype_bf16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return smx_datatype_qint8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return smx_datatype_quint8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
      return smx_datatype_int64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return smx_datatype_bool;
    default:
      return smx_datatype_invalid;
  }
}

Dims ToDims(const Integers& shape) {
  Dims dims;
  for (const int64_t size : shape) dims.push_back(size < 0 ? SMX_UNKNOWN_SIZE : static_cast<size_t>(size));
  return dims;
}

Value ToValue(Ort::ConstValueInfo info) {
  Value value = {.name = info.GetName()};
  const OrtTypeInfo* type = nullptr;
  if (!Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(info, &type)).IsOK() || type == nullptr ||
      Ort::ConstTypeInfo(type).GetONNXType() != ONNX_TYPE_TENSOR) {
    return value;
  }
  const auto tensor = Ort::ConstTypeInfo(type).GetTensorTypeAndShapeInfo();
  value.datatype = Datatype(tensor.GetElementType());
  if (tensor.HasShape()) value.dims = ToDims(tensor.GetShape());
  if (info.IsConstantInitializer()) {
    Ort::ConstValue constant;
    Ort::ThrowOnError(info.GetInitializer(constant).release());
    value.dims = ToDims(constant.GetTensorTypeAndShapeInfo().GetShape());
    value.constant.emplace(static_cast<const std::byte*>(constant.GetTensorRawData()), constant.GetTensorSizeInBytes());
  }
  return value;
}

template <typename Element>
std::optional<std::vector<Element>> Constant(const Value& value) {
  if (!value.constant) return std::nullopt;
  const auto* first = reinterpret_cast<const Element*>(value.constant->data());
  return std::vector<Element>(first, first + value.constant->size() / sizeof(Element));
}

Ort::ConstOpAttr FindAttribute(Ort::ConstNode node, std::string_view name) {
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    if (attribute.GetName() == name) return attribute;
  }
  return Ort::ConstOpAttr(nullptr);
}

Integers IntsAttribute(Ort::ConstNode node, const char* name) {
  Integers values;
  if (const auto attribute = FindAttribute(node, name)) Ort::ThrowOnError(attribute.GetValueArray(values).release());
  return values;
}

// Each of these sets step.define, and removes the inputs that are attributes. It returns false to decline the node.
using Translator = bool (*)(Ort::ConstNode node, Step& step);

template <uint32_t kFlags>
bool Softmax(Ort::ConstNode node, Step& step) {
  const bool flattens = node.GetSinceVersion() < 13;
  const int64_t axis = IntAttribute(node, "axis", flattens ? 1 : -1);
  const uint32_t flags = kFlags | SMX_FLAG_MASKED_ROWS_NAN | (flattens ? SMX_FLAG_FLATTEN_FROM_AXIS : 0);
  step.define = [=](const Definition& d) {
    return smx_define_softmax_nd(d.subgraph, static_cast<int32_t>(axis), d.inputs[0], d.outputs[0], flags);
  };
  return std::in_range<int32_t>(axis);
}

// A run of axes at the end is one node, and each other axis one more.
smx_status DefineLogSumExp(const Definition& d, const std::set<int32_t, std::greater<>>& axes, uint32_t flags,
                           smx_datatype compute_type) {
  uint32_t input = d.inputs[0];
  auto trailing = static_cast<int32_t>(d.rank);
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (*axis == trailing - 1) trailing--;
    if (*axis == trailing && axes.contains(*axis - 1)) continue;
    uint32_t output = d.outputs[0];
    smx_status status = smx_status_success;
    if (std::next(axis) != axes.end()) {
      status = smx_define_tensor_value(d.subgraph, compute_type, SMX_UNKNOWN_SIZE, nullptr, nullptr,
                                       SMX_INVALID_VALUE_ID, 0, &output);
    }
    if (status != smx_status_success) return status;
    status = smx_define_logsumexp(d.subgraph, *axis, input, output,
                                  flags | (*axis == trailing ? SMX_FLAG_FLATTEN_FROM_AXIS : 0));
    if (status != smx_status_success) return status;
    input = output;
  }
  return smx_status_success;
}

bool ReduceLogSumExp(Ort::ConstNode node, Step& step) {
  std::optional<Integers> fixed_axes = IntsAttribute(node, "axes");
  if (step.inputs.size() > 1) fixed_axes = Constant<int64_t>(step.inputs[1]);
  if (!fixed_axes) step.fed_axes = step.inputs[1].name;
  step.inputs.resize(1);
  const uint32_t flags = IntAttribute(node, "keepdims", 1) != 0 ? SMX_FLAG_KEEP_DIMS : 0;
  const bool empty_means_all = IntAttribute(node, "noop_with_empty_axes", 0) == 0;
  const smx_datatype compute_type =
      step.inputs[0].datatype == smx_datatype_fp64 ? smx_datatype_fp64 : smx_datatype_fp32;
  step.define = [=](const Definition& d) {
    const auto rank = static_cast<int32_t>(d.rank);
    const std::span<const int64_t> listed = fixed_axes ? *fixed_axes : d.fed_axes;
    std::set<int32_t, std::greater<>> axes;
    for (const int64_t axis : listed) {
      if (axis < -rank || axis >= rank) {
        throw std::out_of_range("axis " + std::to_string(axis) + " is out of range for rank " + std::to_string(rank));
      }
      axes.insert(static_cast<int32_t>(axis < 0 ? axis + rank : axis));
    }
    for (int32_t axis = 0; listed.empty() && empty_means_all && axis < rank; axis++) axes.insert(axis);
    if (axes.empty()) return smx_define_convert(d.subgraph, d.inputs[0], d.outputs[0], 0);
    return DefineLogSumExp(d, axes, flags, compute_type);
  };
  return true;
}

template <auto kDefine>
bool Binary(Ort::ConstNode node, Step& step) {
  step.define = [](const Definition& d) {
    return kDefine(d.subgraph, -INFINITY, INFINITY, d.inputs[0], d.inputs[1], d.outputs[0], 0);
  };
  return node.GetSinceVersion() >= 7;  // Earlier opsets broadcast by other rules.
}

template <auto kDefine>
bool Unary(Ort::ConstNode /*node*/, Step& step) {
  step.define = [](const Definition& d) { return kDefine(d.subgraph, d.inputs[0], d.outputs[0], 0); };
  return true;
}

bool Where(Ort::ConstNode /*node*/, Step& step) {
  step.define = [](const Definition& d) {
    return smx_define_select(d.subgraph, d.inputs[0], d.inputs[1], d.inputs[2], d.outputs[0], 0);
  };
  return true;
}

// QuantizeLinear and DequantizeLinear, with one constant scale and zero point.
template <std::vector<Value> Step::* kQuantizedSide>
bool Requantize(Ort::ConstNode node, Step& step) {
  Value& quantized = (step.*kQuantizedSide)[0];
  const auto scale = step.inputs[1].datatype == smx_datatype_fp32 ? Constant<float>(step.inputs[1]) : std::nullopt;
  const auto zero_point = step.inputs.size() > 2 ? Constant<uint8_t>(step.inputs[2]) : std::vector<uint8_t>{0};
  if (!scale || scale->size() != 1 || !zero_point || zero_point->size() != 1) return false;
  quantized.scale = scale->front();
  quantized.zero_point =
      quantized.datatype == smx_datatype_qint8 ? static_cast<int8_t>(zero_point->front()) : zero_point->front();
  step.inputs.resize(1);
  return Unary<smx_define_convert>(node, step);
}

bool Transpose(Ort::ConstNode node, Step& step) {
  const Dims perm = ToDims(IntsAttribute(node, "perm"));
  step.define = [=](const Definition& d) {
    return smx_define_static_transpose(d.subgraph, perm.size(), perm.data(), d.inputs[0], d.outputs[0], 0);
  };
  return !perm.empty();
}

bool TopK(Ort::ConstNode node, Step& step) {
  const auto k = step.inputs.size() > 1 ? Constant<int64_t>(step.inputs[1]) : Integers{IntAttribute(node, "k", 0)};
  const int64_t axis = IntAttribute(node, "axis", -1);
  const std::optional<Dims>& dims = step.inputs[0].dims;
  const bool is_last_axis = axis == -1 || (dims && std::cmp_equal(axis + 1, dims->size()));
  if (!k || k->size() != 1 || k->front() < 1 || !is_last_axis || IntAttribute(node, "largest", 1) == 0) return false;
  step.inputs.resize(1);
  step.define = [k = static_cast<size_t>(k->front())](const Definition& d) {
    return smx_define_top_k(d.subgraph, k, d.inputs[0], d.outputs[0], d.outputs[1], 0);
  };
  return true;
}

}  // namespace

int64_t IntAttribute(Ort::ConstNode node, const char* name, int64_t fallback) {
  if (const auto attribute = FindAttribute(node, name)) Ort::ThrowOnError(attribute.GetValue(fallback).release());
  return fallback;
}

std::optional<Step> Translate(Ort::ConstNode node) {
  static const std::map<std::string, Translator> translators = {
      {"Softmax", Softmax<0>},
      {"LogSoftmax", Softmax<SMX_FLAG_LOG>},
      {"ReduceLogSumExp", ReduceLogSumExp},
      {"Add", Binary<smx_define_add2>},
      {"Sub", Binary<smx_define_subtract>},
      {"Mul", Binary<smx_define_multiply2>},
      {"Div", Binary<smx_define_divide>},
      {"Where", Where},
      {"IsNaN", Unary<smx_define_is_nan>},
      {"Tanh", Unary<smx_define_tanh>},
      {"Log", Unary<smx_define_log>},
      {"Cast", Unary<smx_define_convert>},
      {"DequantizeLinear", Requantize<&Step::inputs>},
      {"QuantizeLinear", Requantize<&Step::outputs>},
      {"Transpose", Transpose},
      {"TopK", TopK},
  };
  const auto translator = translators.find(node.GetOperatorType());
  if (translator == translators.end() || !node.GetDomain().empty()) return std::nullopt;
  Step step;
  for (const Ort::ConstValueInfo& input : node.GetInputs()) {
    if (input != nullptr) step.inputs.push_back(ToValue(input));
  }
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) step.outputs.push_back(ToValue(output));
  if (!translator->second(node, step)) return std::nullopt;
  return step;
}

}  // namespace smx::ort
