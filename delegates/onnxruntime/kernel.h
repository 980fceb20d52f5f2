// Runs one claimed group of nodes.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "delegates/onnxruntime/program.h"

namespace smx::ort {

class Kernel {
 public:
  // `graph` holds the group, and `fused_node` is the node that takes its place.
  Kernel(Ort::ConstGraph graph, Ort::ConstNode fused_node, size_t num_threads);

  // Any number of threads may call it at once.
  void Compute(OrtKernelContext* raw_context);

 private:
  // What one call needs to itself. It is kept for later calls, which then allocate nothing.
  struct Instance {
    void Bind(size_t id, const void* data);

    Runtime runtime;
    std::vector<Dims> input_dims;
    std::vector<int64_t> fed_axes;
    std::vector<std::vector<int64_t>> output_shapes;
    std::vector<smx_external_value> buffers;
    bool needs_setup = true;
  };

  std::unique_ptr<Instance> Acquire();
  bool ReadInputs(Ort::KernelContext context, Instance& instance) const;
  void Reshape(Instance& instance) const;

  Program program_;
  size_t num_threads_;
  // Where the fused node has the program's tensors.
  std::vector<size_t> input_positions_;
  std::vector<size_t> output_positions_;
  std::optional<size_t> axes_position_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Instance>> idle_;
};

}  // namespace smx::ort
