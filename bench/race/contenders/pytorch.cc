// PyTorch's operators in their out= forms, on tensors allocated ahead of the call.
#define TORCH_ASSERT_ONLY_METHOD_OPERATORS
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_log_softmax.h>
#include <ATen/ops/_softmax.h>
#include <ATen/ops/add.h>
#include <ATen/ops/div.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/logsumexp.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/nll_loss_nd.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/sort.h>
#include <ATen/ops/tanh.h>
#include <ATen/ops/topk.h>
#include <ATen/ops/where.h>
#include <torch/headeronly/version.h>

#include <cstdlib>
#include <map>

#include "bench/race/contender.h"

namespace smx::race {
namespace {

using Calls = std::vector<Call>;

at::Tensor wrap(const Array& tensor) {
  const std::map<smx_datatype, at::ScalarType> types = {
      {smx_datatype_fp32, at::kFloat},  {smx_datatype_fp16, at::kHalf},  {smx_datatype_bf16, at::kBFloat16},
      {smx_datatype_fp64, at::kDouble}, {smx_datatype_int64, at::kLong}, {smx_datatype_bool, at::kBool}};
  return at::from_blob(tensor.data, tensor.signed_dims(), types.at(tensor.type));
}

Call make_step(const Workload& workload, const Step& step, const at::Tensor& x, at::Tensor y) {
  if (step.kind == Step::kTanh) return [=]() mutable { at::tanh_out(y, x); };
  const at::Tensor operand = wrap(step.operand);
  if (step.kind == Step::kMultiply) return [=]() mutable { at::mul_out(y, x, operand); };
  if (step.kind == Step::kDivide) return [=]() mutable { at::div_out(y, x, operand); };
  if (step.kind == Step::kAdd) return [=]() mutable { at::add_out(y, x, operand); };
  const at::Tensor keep = wrap(workload.keep);
  if (step.kind == Step::kSelect) return [=]() mutable { at::where_out(y, keep, x, operand); };
  return [=, zero = operand.new_zeros({}), addend = operand.new_empty(keep.sizes())]() mutable {
    at::add_out(y, x, at::where_out(addend, keep, zero, operand));
  };
}

Calls softmax_calls(const Workload& workload, at::Tensor x, const at::Tensor& output) {
  Calls calls;
  // Mixed types meet in f32, or in f64 if one of them is.
  at::Tensor y = output;
  if (x.dtype() != output.dtype()) {
    const at::ScalarType type = c10::promoteTypes(x.scalar_type(), output.scalar_type());
    if (type != output.scalar_type()) y = at::empty_like(output, type);
    if (type != x.scalar_type()) calls.emplace_back([y, source = std::exchange(x, y)] { y.copy_(source); });
  }
  const std::vector<Step>& steps = workload.steps;
  for (size_t i = 0; i < steps.size(); ++i, x = y) {
    if (steps[i].kind == Step::kMultiply && i + 1 < steps.size() && steps[i + 1].kind == Step::kAdd) {
      // add() scales one of its operands for free.
      const double scale = steps[i].operand.get(0);
      calls.emplace_back([=, bias = wrap(steps[++i].operand)]() mutable { at::add_out(y, bias, x, scale); });
    } else {
      calls.push_back(make_step(workload, steps[i], x, y));
    }
  }
  const auto softmax = workload.problem.operation == Operation::kLogSoftmax ? at::_log_softmax_out : at::_softmax_out;
  calls.emplace_back([=, axis = workload.axis]() mutable { softmax(y, x, axis, false); });
  if (workload.problem.nan_guard) calls.emplace_back([y] { y.nan_to_num_(); });
  if (!y.is_same(output)) calls.emplace_back([=] { output.copy_(y); });
  return calls;
}

// The usual sort, softmax and cumulative sum. The draw is a binary search, which is far cheaper than multinomial().
Call top_p(const Workload& workload, const at::Tensor& x) {
  const at::Tensor uniforms = wrap(workload.uniforms).unsqueeze(-1);
  return [x, uniforms, tokens = wrap(workload.indices).unsqueeze(-1), sorted = at::empty_like(x),
          order = at::empty_like(x, at::kLong), sums = at::empty_like(x, at::kFloat),
          p = uniforms.new_full(uniforms.sizes(), kTopP)]() mutable {
    at::sort_out(sorted, order, x, -1, true);
    at::_softmax_out(sums, sorted.to(at::kFloat), -1, false).cumsum_(-1);
    const at::Tensor mass = sums.gather(-1, at::searchsorted(sums, p));
    tokens.copy_(order.gather(-1, at::searchsorted(sums, mass.mul(uniforms), false, true)));
  };
}

Calls make_calls(const Workload& workload) {
  const at::Tensor x = wrap(workload.input);
  at::Tensor output = wrap(workload.output);
  const int64_t axis = workload.axis;
  switch (workload.problem.operation) {
    case Operation::kLogSumExp:
      return {[=]() mutable { at::logsumexp_out(output, x, axis); }};
    case Operation::kCrossEntropy:
      return {[=, logs = at::empty_like(x), targets = wrap(workload.targets)]() mutable {
        output.copy_(at::nll_loss_nd(at::_log_softmax_out(logs, x, axis, false), targets));
      }};
    case Operation::kTopK:
      return {[=, all = at::empty_like(x), indices = wrap(workload.indices)]() mutable {
        at::topk_out(output, indices, at::_softmax_out(all, x, axis, false), output.size(-1));
      }};
    case Operation::kTopP:
      return {top_p(workload, x)};
    default:
      return softmax_calls(workload, x, output);
  }
}

Call prepare(const Workload& workload) {
  const Problem& problem = workload.problem;
  if (problem.ragged || problem.sinks || is_quantized(problem.input_type) || is_quantized(problem.output_type) ||
      (!problem.is_softmax() && (problem.input_type != problem.output_type || problem.heads > 1))) {
    return {};
  }
  at::set_num_threads(static_cast<int>(problem.threads));
  const c10::InferenceMode preparing;
  return [calls = make_calls(workload)] {
    const c10::InferenceMode running;
    for (const Call& call : calls) call();
  };
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& isa, smx::race::Contender& contender) {
  if (isa == "avx2") setenv("ATEN_CPU_CAPABILITY", "avx2", 1);
  contender = {smx::race::prepare, true, TORCH_VERSION " (" + at::get_cpu_capability() + ")"};
}
