#include "delegates/onnxruntime/program.h"

#include <smxpack.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace smx::ort {
namespace {

// `dims` is null for a value whose shape the runtime works out.
smx_status DefineValue(smx_subgraph_t subgraph, const Value& value, const Dims* dims, uint32_t external_id,
                       uint32_t flags, uint32_t* id) {
  const size_t rank = dims != nullptr ? dims->size() : SMX_UNKNOWN_SIZE;
  const size_t* sizes = dims != nullptr ? dims->data() : nullptr;
  const void* data = value.constant ? value.constant->data() : nullptr;
  if (value.datatype == smx_datatype_qint8 || value.datatype == smx_datatype_quint8) {
    return smx_define_quantized_tensor_value(subgraph, value.datatype, value.zero_point, value.scale, rank, sizes, data,
                                             external_id, flags, id);
  }
  return smx_define_tensor_value(subgraph, value.datatype, rank, sizes, data, external_id, flags, id);
}

}  // namespace

Program::Program(std::vector<Step> steps, const std::vector<std::string>& exported) : steps_(std::move(steps)) {
  std::set<std::string_view> seen;
  for (const Step& step : steps_) {
    for (const Value& value : step.outputs) {
      seen.insert(value.name);
      (std::ranges::count(exported, value.name) != 0 ? outputs_ : internals_).push_back(value);
    }
  }
  for (const Step& step : steps_) {
    for (const Value& value : step.inputs) {
      if (seen.insert(value.name).second) (value.constant ? internals_ : inputs_).push_back(value);
    }
  }
}

void Program::CopyConstants() {
  for (Value& value : internals_) {
    if (value.constant) value.constant = copies_.emplace_back(value.constant->begin(), value.constant->end());
  }
}

Runtime Program::CreateRuntime(std::span<const Dims> input_dims, std::span<const int64_t> fed_axes) const {
  smx_subgraph_t subgraph = nullptr;
  if (smx_create_subgraph(inputs_.size() + outputs_.size(), 0, &subgraph) != smx_status_success) return nullptr;
  const std::unique_ptr<smx_subgraph, decltype(&smx_delete_subgraph)> owner(subgraph, smx_delete_subgraph);

  std::map<std::string_view, uint32_t> ids;
  uint32_t next_external_id = 0;
  bool defined = true;
  const auto define = [&](const Value& value, const Dims* dims, uint32_t flags) {
    const uint32_t external_id = flags != 0 ? next_external_id++ : SMX_INVALID_VALUE_ID;
    defined = defined && DefineValue(subgraph, value, dims, external_id, flags, &ids[value.name]) == smx_status_success;
  };
  for (size_t i = 0; i < inputs_.size(); i++) define(inputs_[i], &input_dims[i], SMX_VALUE_FLAG_EXTERNAL_INPUT);
  for (const Value& value : outputs_) define(value, nullptr, SMX_VALUE_FLAG_EXTERNAL_OUTPUT);
  for (const Value& value : internals_) define(value, value.constant && value.dims ? &*value.dims : nullptr, 0);

  for (const Step& step : steps_) {
    Definition definition = {.subgraph = subgraph, .rank = input_dims.front().size(), .fed_axes = fed_axes};
    for (const Value& value : step.inputs) definition.inputs.push_back(ids[value.name]);
    for (const Value& value : step.outputs) definition.outputs.push_back(ids[value.name]);
    defined = defined && step.define(definition) == smx_status_success;
  }
  smx_runtime_t runtime = nullptr;
  return Runtime(defined && smx_create_runtime(subgraph, &runtime) == smx_status_success ? runtime : nullptr);
}

}  // namespace smx::ort
