// ONNX Runtime with every optimisation on, and with the inputs and outputs bound ahead of the call.
#include <onnxruntime_cxx_api.h>

#include <map>

#include "bench/race/contender.h"
#include "bench/race/contenders/cpuid-mask.h"

namespace smx::race {
namespace {

using Names = std::vector<std::string>;
using Attributes = std::map<std::string, int64_t>;

ONNXTensorElementDataType onnx_type(smx_datatype type) {
  const std::map<smx_datatype, ONNXTensorElementDataType> types = {
      {smx_datatype_fp32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
      {smx_datatype_fp16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
      {smx_datatype_bf16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
      {smx_datatype_fp64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
      {smx_datatype_qint8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
      {smx_datatype_quint8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
      {smx_datatype_int64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
      {smx_datatype_bool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL}};
  return types.at(type);
}

Ort::Value wrap(const Array& tensor) {
  const std::vector<int64_t> dims = tensor.signed_dims();
  return Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), tensor.data,
                                  tensor.bytes(), dims.data(), dims.size(), onnx_type(tensor.type));
}

Ort::Env& shared_environment() {
  static Ort::Env environment(ORT_LOGGING_LEVEL_FATAL);
  return environment;
}

// Builds a graph in which values are known by name.
class Builder {
 public:
  std::string add_input(const Array& tensor) { return inputs_.emplace(new_name(), tensor).first->first; }

  void add_output(const std::string& name, const Array& tensor) { outputs_.emplace(name, tensor); }

  std::string add_constant(smx_datatype type, double value, const Dims& dims = {}) {
    const Array scalar = Array::scalar(type, value);
    const std::vector<int64_t> shape(dims.begin(), dims.end());
    Ort::Value constant =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(), onnx_type(type));
    std::copy_n(scalar.as<char>(), scalar.bytes(), constant.GetTensorMutableData<char>());
    std::string name = new_name();
    graph_.AddInitializer(name, constant, false);
    return name;
  }

  Names add_nodes(const std::string& type, const Names& inputs, const Attributes& attributes, size_t num_outputs) {
    std::vector<Ort::OpAttr> list;
    for (const auto& [name, value] : attributes) list.emplace_back(name.c_str(), &value, 1, ORT_OP_ATTR_INT);
    Names outputs(num_outputs);
    for (std::string& output : outputs) output = new_name();
    Ort::Node node(type, type == "QLinearSoftmax" ? "com.microsoft" : "", new_name(), inputs, outputs, list);
    graph_.AddNode(node);
    return outputs;
  }

  std::string add_node(const std::string& type, const Names& inputs, const Attributes& attributes = {}) {
    return add_nodes(type, inputs, attributes, 1).front();
  }

  Call finish(size_t threads) {
    std::vector<Ort::ValueInfo> inputs = declare(inputs_);
    std::vector<Ort::ValueInfo> outputs = declare(outputs_);
    graph_.SetInputs(inputs);
    graph_.SetOutputs(outputs);
    Ort::Model model({{"", 18}, {"com.microsoft", 1}});
    model.AddGraph(graph_);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(static_cast<int>(threads));

    const auto session = std::make_shared<Ort::Session>(environment_, model, options);
    const auto binding = std::make_shared<Ort::IoBinding>(*session);
    for (const auto& [name, tensor] : inputs_) binding->BindInput(name.c_str(), wrap(tensor));
    for (const auto& [name, tensor] : outputs_) binding->BindOutput(name.c_str(), wrap(tensor));
    return
        [session, binding, run_options = std::make_shared<Ort::RunOptions>()] { session->Run(*run_options, *binding); };
  }

 private:
  std::string new_name() { return std::to_string(names_++); }

  static std::vector<Ort::ValueInfo> declare(const std::map<std::string, Array>& tensors) {
    std::vector<Ort::ValueInfo> values;
    for (const auto& [name, tensor] : tensors) {
      const Ort::TensorTypeAndShapeInfo shape(onnx_type(tensor.type), tensor.signed_dims());
      values.emplace_back(name, Ort::TypeInfo::CreateTensorInfo(shape.GetConst()).GetConst());
    }
    return values;
  }

  const Ort::Env& environment_ = shared_environment();
  Ort::Graph graph_;
  std::map<std::string, Array> inputs_;
  std::map<std::string, Array> outputs_;
  int names_ = 0;
};

std::string add_step(Builder& graph, const Workload& workload, const Step& step, const std::string& x) {
  const smx_datatype type = workload.input.type;
  const auto constant = [&] { return graph.add_constant(type, step.operand.get(0)); };
  switch (step.kind) {
    case Step::kMultiply:
      return graph.add_node("Mul", {x, constant()});
    case Step::kDivide:
      return graph.add_node("Div", {x, constant()});
    case Step::kTanh:
      return graph.add_node("Tanh", {x});
    case Step::kAdd:
      return graph.add_node("Add", {x, graph.add_input(step.operand)});
    case Step::kSelect:
      return graph.add_node("Where", {graph.add_input(workload.keep), x, constant()});
    default:
      return graph.add_node(
          "Add",
          {x, graph.add_node("Where", {graph.add_input(workload.keep), graph.add_constant(type, 0), constant()})});
  }
}

Names quantization(Builder& graph, const Array& tensor) {
  return {graph.add_constant(smx_datatype_fp32, tensor.scale), graph.add_constant(tensor.type, tensor.zero_point)};
}

std::string add_softmax(Builder& graph, const Workload& workload, std::string x) {
  const Array& input = workload.input;
  const Array& output = workload.output;
  if (is_quantized(input.type)) {
    const Names from = quantization(graph, input);
    if (input.type == output.type) {
      const Names to = quantization(graph, output);
      return graph.add_node("QLinearSoftmax", {x, from[0], from[1], to[0], to[1]},
                            {{"axis", workload.axis}, {"opset", 13}});
    }
    x = graph.add_node("DequantizeLinear", {x, from[0], from[1]});
  }
  for (const Step& step : workload.steps) x = add_step(graph, workload, step, x);

  // Mixed types meet in f32.
  const bool mixed = input.type != output.type;
  if (mixed) x = graph.add_node("Cast", {x}, {{"to", onnx_type(smx_datatype_fp32)}});
  const bool log = workload.problem.operation == Operation::kLogSoftmax;
  x = graph.add_node(log ? "LogSoftmax" : "Softmax", {x}, {{"axis", workload.axis}});
  if (is_quantized(output.type)) {
    const Names to = quantization(graph, output);
    return graph.add_node("QuantizeLinear", {x, to[0], to[1]});
  }
  if (mixed) x = graph.add_node("Cast", {x}, {{"to", onnx_type(output.type)}});
  if (workload.problem.nan_guard)
    x = graph.add_node("Where", {graph.add_node("IsNaN", {x}), graph.add_constant(output.type, 0), x});
  return x;
}

// Fewer passes than SoftmaxCrossEntropyLoss, which expands into transposes around the same log-softmax.
std::string add_cross_entropy(Builder& graph, const Workload& workload, const std::string& x) {
  Array targets = workload.targets;
  targets.dims.insert(targets.dims.begin() + workload.axis, 1);
  const Attributes axis = {{"axis", workload.axis}};
  const std::string picked =
      graph.add_node("GatherElements", {graph.add_node("LogSoftmax", {x}, axis), graph.add_input(targets)}, axis);
  return graph.add_node("Neg", {graph.add_node("ReduceMean", {picked}, {{"keepdims", 0}})});
}

Call prepare(const Workload& workload) {
  const Problem& problem = workload.problem;
  // The CPU provider has no bf16 arithmetic.
  const bool bf16 =
      problem.input_type == smx_datatype_bf16 && (problem.output_type == smx_datatype_bf16 || !workload.steps.empty());
  if (bf16 || problem.ragged || problem.sinks || problem.operation == Operation::kTopP ||
      (!problem.is_softmax() && problem.input_type != problem.output_type)) {
    return {};
  }
  Builder graph;
  const std::string x = graph.add_input(workload.input);
  if (problem.is_softmax()) {
    graph.add_output(add_softmax(graph, workload, x), workload.output);
  } else if (problem.operation == Operation::kCrossEntropy) {
    graph.add_output(add_cross_entropy(graph, workload, x), workload.output);
  } else if (problem.operation == Operation::kLogSumExp) {
    const std::string axes = graph.add_constant(smx_datatype_int64, workload.axis, {1});
    graph.add_output(graph.add_node("ReduceLogSumExp", {x, axes}, {{"keepdims", 0}}), workload.output);
  } else {
    const std::string k = graph.add_constant(smx_datatype_int64, static_cast<double>(problem.k), {1});
    const Names results = graph.add_nodes("TopK", {graph.add_node("Softmax", {x}), k}, {}, 2);
    graph.add_output(results[0], workload.output);
    graph.add_output(results[1], workload.indices);
  }
  try {
    return graph.finish(problem.threads);
  } catch (const Ort::Exception& error) {
    if (error.GetOrtErrorCode() != ORT_NOT_IMPLEMENTED) throw;
    return {};
  }
}

// ONNX Runtime chooses its kernels for good on its first softmax. Returns whether they could be capped.
bool cap_at_avx2() {
  const WithoutAvx512 mask;
  const Array x(smx_datatype_fp32, {1, 16}), y(smx_datatype_fp32, {1, 16});
  Builder graph;
  graph.add_output(graph.add_node("Softmax", {graph.add_input(x)}), y);
  graph.finish(1)();
  return mask.works();
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& isa, smx::race::Contender& contender) {
  contender = {smx::race::prepare, true, Ort::GetVersionString()};
  if (isa == "avx2") contender.version += smx::race::cap_at_avx2() ? " (AVX2)" : " (cannot be capped on this CPU)";
}
