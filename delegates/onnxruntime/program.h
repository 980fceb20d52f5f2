// A group of nodes, described without ONNX Runtime's graph, from which runtimes are made. A runtime has fixed ranks
// and a model need not, so the description outlives the graph.
#pragma once

#include <smxpack.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace smx::ort {

using Dims = std::vector<size_t>;

struct Value {
  std::string name;
  smx_datatype datatype = smx_datatype_invalid;
  // Absent if the model does not tell the rank. Any entry may be SMX_UNKNOWN_SIZE.
  std::optional<Dims> dims;
  std::optional<std::span<const std::byte>> constant;
  float scale = 0;
  int32_t zero_point = 0;
};

// What a step is given to define its nodes.
struct Definition {
  smx_subgraph_t subgraph;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  // Of the first input, which for a reduction is an input of the program.
  size_t rank;
  std::span<const int64_t> fed_axes;
};

// One ONNX node. Constants that only serve as attributes are not among its inputs.
struct Step {
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::function<smx_status(const Definition&)> define;
  // The name of the tensor that brings a reduction's axes on each run, if they are not constant.
  std::string fed_axes;
};

struct RuntimeDeleter {
  void operator()(smx_runtime_t runtime) const { smx_delete_runtime(runtime); }
};
using Runtime = std::unique_ptr<smx_runtime, RuntimeDeleter>;

class Program {
 public:
  // `exported` names the values that are read outside the steps. Constants are borrowed until CopyConstants.
  Program(std::vector<Step> steps, const std::vector<std::string>& exported);

  void CopyConstants();

  // The external ids are the indices of the inputs, followed by those of the outputs.
  [[nodiscard]] const std::vector<Value>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Value>& outputs() const { return outputs_; }
  [[nodiscard]] const std::string& fed_axes() const { return steps_.front().fed_axes; }

  // Null, with the reason in smx_last_error(), if the library refuses.
  [[nodiscard]] Runtime CreateRuntime(std::span<const Dims> input_dims, std::span<const int64_t> fed_axes) const;

 private:
  std::vector<Step> steps_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::vector<Value> internals_;
  std::vector<std::vector<std::byte>> copies_;
};

}  // namespace smx::ort
