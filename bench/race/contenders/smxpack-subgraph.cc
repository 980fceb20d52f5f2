// SMXPACK's subgraph, given the same separate nodes as the peers and left to fuse them.
#include <limits>

#include "bench/race/contenders/smxpack.h"

namespace smx::race {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Builder {
 public:
  explicit Builder(const Workload& workload) : workload_(workload) { check(smx_create_subgraph(0, 0, &graph_)); }
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() { smx_delete_subgraph(graph_); }

  Call build(const Pool& pool) {
    const Problem& problem = workload_.problem;
    const uint32_t x = add_input(workload_.input);
    const uint32_t y = add_external(workload_.output, SMX_VALUE_FLAG_EXTERNAL_OUTPUT);
    if (problem.operation == Operation::kLogSumExp) {
      check(smx_define_logsumexp(graph_, workload_.axis, x, y, 0));
    } else if (problem.operation == Operation::kCrossEntropy) {
      check(smx_define_cross_entropy(graph_, workload_.axis, nullptr, x, add_input(workload_.targets),
                                     SMX_INVALID_VALUE_ID, y, SMX_INVALID_VALUE_ID, 0));
    } else if (problem.operation == Operation::kTopK) {
      const uint32_t all = add_internal(problem.output_type);
      check(smx_define_softmax(graph_, x, all, 0));
      check(smx_define_top_k(graph_, problem.k, all, y, add_external(workload_.indices, SMX_VALUE_FLAG_EXTERNAL_OUTPUT),
                             0));
    } else {
      add_softmax(x, y);
    }

    smx_runtime_t created = nullptr;
    check(smx_create_runtime_v2(graph_, pool.get(), 0, &created));
    const std::shared_ptr<smx_runtime> runtime(created, [](smx_runtime_t owned) { smx_delete_runtime(owned); });
    check(smx_setup_runtime(created, externals_.size(), externals_.data()));
    return [runtime, pool, constants = constants_] { check(smx_invoke_runtime(runtime.get())); };
  }

 private:
  uint32_t define(const Array& tensor, const void* data, uint32_t flags) {
    uint32_t id = 0;
    const Dims& dims = tensor.dims;
    check(is_quantized(tensor.type)
              ? smx_define_quantized_tensor_value(graph_, tensor.type, tensor.zero_point, tensor.scale, dims.size(),
                                                  dims.data(), data, SMX_INVALID_VALUE_ID, flags, &id)
              : smx_define_tensor_value(graph_, tensor.type, dims.size(), dims.data(), data, SMX_INVALID_VALUE_ID,
                                        flags, &id));
    return id;
  }

  uint32_t add_external(const Array& tensor, uint32_t flag) {
    return externals_.emplace_back(smx_external_value{define(tensor, nullptr, flag), tensor.data}).id;
  }

  uint32_t add_input(const Array& tensor) {
    return tensor ? add_external(tensor, SMX_VALUE_FLAG_EXTERNAL_INPUT) : SMX_INVALID_VALUE_ID;
  }

  uint32_t add_constant(const Array& tensor) { return define(constants_.emplace_back(tensor), tensor.data, 0); }

  uint32_t add_internal(smx_datatype type) {
    uint32_t id = 0;
    check(smx_define_tensor_value(graph_, type, SMX_UNKNOWN_SIZE, nullptr, nullptr, SMX_INVALID_VALUE_ID, 0, &id));
    return id;
  }

  uint32_t add_keep() {
    return workload_.problem.has_constant_mask() ? add_constant(workload_.keep) : add_input(workload_.keep);
  }

  uint32_t add_step(const Step& step, uint32_t x) {
    const smx_datatype type = workload_.input.type;
    const uint32_t y = add_internal(type);
    switch (step.kind) {
      case Step::kMultiply:
        check(smx_define_multiply2(graph_, -kInfinity, kInfinity, x, add_constant(step.operand), y, 0));
        break;
      case Step::kDivide:
        check(smx_define_divide(graph_, -kInfinity, kInfinity, x, add_constant(step.operand), y, 0));
        break;
      case Step::kTanh:
        check(smx_define_tanh(graph_, x, y, 0));
        break;
      case Step::kAdd:
        check(smx_define_add2(graph_, -kInfinity, kInfinity, x, add_input(step.operand), y, 0));
        break;
      case Step::kSelect:
        check(smx_define_select(graph_, add_keep(), x, add_constant(step.operand), y, 0));
        break;
      case Step::kAddSelect: {
        const uint32_t addend = add_internal(type);
        check(smx_define_select(graph_, add_keep(), add_constant(Array::scalar(type, 0)), add_constant(step.operand),
                                addend, 0));
        check(smx_define_add2(graph_, -kInfinity, kInfinity, x, addend, y, 0));
      }
    }
    return y;
  }

  void add_softmax(uint32_t x, uint32_t y) {
    const Problem& problem = workload_.problem;
    for (const Step& step : workload_.steps) x = add_step(step, x);
    const uint32_t unguarded = problem.nan_guard ? add_internal(problem.output_type) : y;
    uint32_t flags = problem.operation == Operation::kLogSoftmax ? SMX_FLAG_LOG : 0;
    if (problem.nan_guard) flags |= SMX_FLAG_MASKED_ROWS_NAN;
    check(smx_define_softmax_with_options(graph_, workload_.axis, nullptr, x, SMX_INVALID_VALUE_ID,
                                          SMX_INVALID_VALUE_ID, SMX_INVALID_VALUE_ID, add_input(workload_.offsets),
                                          add_input(workload_.sinks), unguarded, flags));
    if (!problem.nan_guard) return;
    const uint32_t is_nan = add_internal(smx_datatype_bool);
    check(smx_define_is_nan(graph_, unguarded, is_nan, 0));
    check(smx_define_select(graph_, is_nan, add_constant(Array::scalar(problem.output_type, 0)), unguarded, y, 0));
  }

  const Workload& workload_;
  smx_subgraph_t graph_ = nullptr;
  std::vector<smx_external_value> externals_;
  std::vector<Array> constants_;
};

}  // namespace

Call prepare_subgraph(const Workload& workload, const Pool& pool) {
  return workload.problem.operation == Operation::kTopP ? Call() : Builder(workload).build(pool);
}

}  // namespace smx::race
