#include "delegates/onnxruntime/kernel.h"

#include <onnxruntime_cxx_api.h>
#include <smxpack.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "delegates/onnxruntime/translate.h"

namespace smx::ort {
namespace {

void Check(bool succeeded) {
  if (!succeeded) throw std::runtime_error(smx_last_error());
}

void Check(smx_status status) { Check(status == smx_status_success); }

std::vector<std::string> Names(const std::vector<Ort::ConstValueInfo>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), [](Ort::ConstValueInfo value) { return value.GetName(); });
  return names;
}

size_t Position(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::logic_error("the fused node lacks " + name);
  return found - names.begin();
}

std::vector<Step> Steps(Ort::ConstGraph graph) {
  std::vector<Step> steps;
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    std::optional<Step> step = Translate(node);
    if (!step) throw std::logic_error("node " + node.GetName() + " was claimed but cannot be translated");
    steps.push_back(std::move(*step));
  }
  return steps;
}

std::span<const int64_t> Shape(Ort::ConstValue tensor) {
  ONNXTensorElementDataType type{};
  const int64_t* sizes = nullptr;
  size_t rank = 0;
  Ort::ThrowOnError(Ort::GetApi().GetTensorElementTypeAndShapeDataReference(tensor, &type, &sizes, &rank));
  return {sizes, rank};
}

void ParallelFor(void* context, void (*task)(void*, size_t), void* argument, size_t count) {
  // It fails only for a null context, and no exception may cross the library.
  const Ort::Status status(
      Ort::GetApi().KernelContext_ParallelFor(static_cast<OrtKernelContext*>(context), task, count, 0, argument));
}

}  // namespace

Kernel::Kernel(Ort::ConstGraph graph, Ort::ConstNode fused_node, size_t num_threads)
    : program_(Steps(graph), Names(fused_node.GetOutputs())), num_threads_(num_threads) {
  program_.CopyConstants();
  const std::vector<std::string> inputs = Names(fused_node.GetInputs());
  const std::vector<std::string> outputs = Names(fused_node.GetOutputs());
  for (const Value& value : program_.inputs()) input_positions_.push_back(Position(inputs, value.name));
  for (const Value& value : program_.outputs()) output_positions_.push_back(Position(outputs, value.name));
  if (!program_.fed_axes().empty()) axes_position_ = Position(inputs, program_.fed_axes());
}

std::unique_ptr<Kernel::Instance> Kernel::Acquire() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    return std::make_unique<Instance>(
        Instance{.input_dims = std::vector<Dims>(input_positions_.size()),
                 .output_shapes = std::vector<std::vector<int64_t>>(output_positions_.size()),
                 .buffers = std::vector<smx_external_value>(input_positions_.size() + output_positions_.size())});
  }
  std::unique_ptr<Instance> instance = std::move(idle_.back());
  idle_.pop_back();
  return instance;
}

void Kernel::Instance::Bind(size_t id, const void* data) {
  needs_setup |= buffers[id].data != data;
  buffers[id] = {static_cast<uint32_t>(id), const_cast<void*>(data)};
}

// Drops the runtime if the inputs call for another, and returns whether any shape has changed.
bool Kernel::ReadInputs(Ort::KernelContext context, Instance& instance) const {
  if (axes_position_) {
    const Ort::ConstValue tensor = context.GetInput(*axes_position_);
    const std::span axes(tensor.GetTensorData<int64_t>(), tensor.GetTensorSizeInBytes() / sizeof(int64_t));
    if (!std::ranges::equal(axes, instance.fed_axes)) instance.runtime.reset();
    instance.fed_axes.assign(axes.begin(), axes.end());
  }
  bool has_changed = false;
  for (size_t id = 0; id < input_positions_.size(); id++) {
    const Ort::ConstValue tensor = context.GetInput(input_positions_[id]);
    instance.Bind(id, tensor.GetTensorRawData());
    const std::span<const int64_t> shape = Shape(tensor);
    Dims& dims = instance.input_dims[id];
    if (std::ranges::equal(shape, dims, std::cmp_equal<int64_t, size_t>)) continue;
    if (shape.size() != dims.size()) instance.runtime.reset();
    dims.assign(shape.begin(), shape.end());
    has_changed = true;
  }
  return has_changed;
}

void Kernel::Reshape(Instance& instance) const {
  if (!instance.runtime) instance.runtime = program_.CreateRuntime(instance.input_dims, instance.fed_axes);
  smx_runtime_t runtime = instance.runtime.get();
  Check(runtime != nullptr);
  uint32_t id = 0;
  for (const Dims& dims : instance.input_dims)
    Check(smx_reshape_external_value(runtime, id++, dims.size(), dims.data()));
  Check(smx_reshape_runtime(runtime));
  for (std::vector<int64_t>& shape : instance.output_shapes) {
    size_t rank = 0;
    std::array<size_t, SMX_MAX_TENSOR_DIMS> dims{};
    Check(smx_get_external_value_shape(runtime, id++, &rank, dims.data()));
    shape.assign(dims.begin(), dims.begin() + rank);
  }
  instance.needs_setup = true;
}

// The host's arena usually gives a node the buffers that it had on the last run, and then only the invocation is left.
void Kernel::Compute(OrtKernelContext* raw_context) {
  const Ort::KernelContext context(raw_context);
  std::unique_ptr<Instance> instance = Acquire();
  if (ReadInputs(context, *instance) || !instance->runtime) Reshape(*instance);
  for (size_t i = 0; i < output_positions_.size(); i++) {
    Ort::UnownedValue output = context.GetOutput(output_positions_[i], instance->output_shapes[i]);
    instance->Bind(input_positions_.size() + i, output.GetTensorMutableRawData());
  }
  if (std::exchange(instance->needs_setup, false)) {
    Check(smx_setup_runtime(instance->runtime.get(), instance->buffers.size(), instance->buffers.data()));
  }
  const smx_executor executor = {.parallel_for = ParallelFor, .context = raw_context, .num_threads = num_threads_};
  Check(smx_invoke_runtime_with_executor(instance->runtime.get(), &executor));
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(instance));
}

}  // namespace smx::ort
