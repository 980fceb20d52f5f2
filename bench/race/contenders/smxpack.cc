// SMXPACK's stateless calls and operators.
#include "bench/race/contenders/smxpack.h"

#include <cstdlib>

namespace smx::race {
namespace {

template <class Descriptor>
Descriptor descriptor_of(const Array& tensor) {
  return {tensor.type, tensor.dims.size(), tensor.dims.data(), tensor.data, nullptr, tensor.scale, tensor.zero_point};
}

smx_input as_input(const Array& tensor) { return tensor ? descriptor_of<smx_input>(tensor) : smx_input{}; }
smx_output as_output(const Array& tensor) { return descriptor_of<smx_output>(tensor); }

smx_softmax_options softmax_options(const Workload& workload) {
  const Problem& problem = workload.problem;
  smx_softmax_options options = {};
  if (problem.operation == Operation::kLogSoftmax) options.flags |= SMX_FLAG_LOG;
  if (problem.nan_guard) options.flags |= SMX_FLAG_NAN_ROWS_ZERO;
  if (problem.scale) options.scale = kScale;
  if (problem.soft_cap) options.soft_cap = kSoftCap;
  options.bias = as_input(workload.bias);
  options.sinks = as_input(workload.sinks);
  options.offsets = as_input(workload.offsets);
  if (problem.mask == Mask::kNone) return options;

  // Bounds can only leave elements out; to fill them takes booleans.
  if (problem.mask == Mask::kBoolean || problem.mask_mode != smx_mask_mode_ignore) {
    options.mask = as_input(workload.keep);
    options.mask_mode = problem.mask_mode;
    options.mask_value = workload.mask_value;
  } else if (problem.mask == Mask::kLengths) {
    options.lengths = as_input(workload.lengths);
  } else {
    options.query_offset = static_cast<int64_t>(problem.query_offset());
    if (problem.mask == Mask::kCausal) options.flags |= SMX_FLAG_CAUSAL;
    if (problem.mask == Mask::kWindow) options.window = problem.window();
  }
  return options;
}

Call prepare_stateless(const Workload& workload, const Pool& pool) {
  const smx_executor executor = smx_pthreadpool_executor(pool.get());
  const smx_input input = as_input(workload.input);
  const smx_output output = as_output(workload.output);
  const smx_output indices = as_output(workload.indices);
  const int32_t axis = workload.axis;
  const auto call = [&](auto function) -> Call {
    return [function, executor, pool] { check(function(pool ? &executor : nullptr)); };
  };
  switch (workload.problem.operation) {
    case Operation::kLogSumExp:
      return call([=](auto* threads) { return smx_logsumexp(&input, &output, axis, 0, threads); });
    case Operation::kCrossEntropy:
      return call([=, targets = as_input(workload.targets)](auto* threads) {
        return smx_cross_entropy(&input, &targets, &output, nullptr, axis, nullptr, threads);
      });
    case Operation::kTopK:
      return call([=](auto* threads) { return smx_softmax_top_k(&input, &output, &indices, 0, threads); });
    case Operation::kTopP: {
      smx_sample_options options = {};
      options.top_p = kTopP;
      return call([=, uniforms = as_input(workload.uniforms)](auto* threads) {
        return smx_sample(&input, &uniforms, &indices, nullptr, 1, &options, threads);
      });
    }
    default: {
      const Problem& problem = workload.problem;
      const bool plain = problem.operation == Operation::kSoftmax && !problem.has_attention_steps() && !problem.ragged;
      return call([=, options = softmax_options(workload)](auto* threads) {
        return smx_softmax(&input, &output, axis, plain ? nullptr : &options, threads);
      });
    }
  }
}

Call prepare_operator(const Workload& workload, const Pool& pool) {
  const smx_input input = as_input(workload.input);
  const smx_input targets = as_input(workload.targets);
  const smx_output output = as_output(workload.output);
  const smx_output indices = as_output(workload.indices);
  const smx_softmax_options options = softmax_options(workload);
  smx_operator_t op = nullptr;
  switch (workload.problem.operation) {
    case Operation::kLogSumExp:
      check(smx_create_logsumexp(0, &op));
      check(smx_setup_logsumexp(op, &input, &output, workload.axis));
      break;
    case Operation::kCrossEntropy:
      check(smx_create_cross_entropy(0, &op));
      check(smx_setup_cross_entropy(op, &input, &targets, &output, nullptr, workload.axis, nullptr));
      break;
    case Operation::kTopK:
      check(smx_create_softmax_top_k(0, &op));
      check(smx_setup_softmax_top_k(op, &input, &output, &indices));
      break;
    case Operation::kTopP:
      // Sampling has no operator.
      return prepare_stateless(workload, pool);
    default:
      check(smx_create_softmax_nd(input.datatype, output.datatype, 0, &op));
      check(smx_setup_softmax(op, &input, &output, workload.axis, &options));
  }
  return [owner = std::shared_ptr<smx_operator>(op, [](smx_operator_t owned) { smx_delete_operator(owned); }), pool] {
    check(smx_run_operator(owner.get(), pool.get()));
  };
}

Call prepare(const Workload& workload) {
  const Pool pool = make_pool(workload.problem);
  switch (workload.problem.interface) {
    case Interface::kOperator:
      return prepare_operator(workload, pool);
    case Interface::kSubgraph:
      return prepare_subgraph(workload, pool);
    default:
      return prepare_stateless(workload, pool);
  }
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& isa, smx::race::Contender& contender) {
  if (!isa.empty()) setenv("SMX_MAX_ISA", isa.c_str(), 1);
  contender = {smx::race::prepare, false, smx_isa_name()};
}
