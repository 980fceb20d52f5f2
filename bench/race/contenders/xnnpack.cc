// XNNPACK's operators: f32 and u8 softmax on the last axis, after multiply and add.
#include <cpuinfo.h>
#include <xnnpack.h>

#include <limits>
#include <stdexcept>

#include "bench/race/contender.h"
#include "bench/race/contenders/pool.h"

namespace smx::race {
namespace {

using Operator = std::shared_ptr<xnn_operator>;

void check(xnn_status status) {
  if (status != xnn_status_success) throw std::runtime_error("XNNPACK failed with status " + std::to_string(status));
}

Operator make_step(const Step& step, const Array& input, const Array& output, pthreadpool_t pool) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool add = step.kind == Step::kAdd;
  xnn_operator_t op = nullptr;
  check((add ? xnn_create_add_nd_f32 : xnn_create_multiply_nd_f32)(-kInfinity, kInfinity, 0, &op));
  check((add ? xnn_setup_add_nd_f32 : xnn_setup_multiply_nd_f32)(
      op, input.dims.size(), input.dims.data(), step.operand.dims.size(), step.operand.dims.data(), input.as<float>(),
      step.operand.as<float>(), output.as<float>(), pool));
  return {op, xnn_delete_operator};
}

Operator make_softmax(const Problem& problem, const Array& input, const Array& output, pthreadpool_t pool) {
  const size_t channels = problem.channels;
  xnn_operator_t op = nullptr;
  if (input.type == smx_datatype_fp32) {
    check(xnn_create_softmax_nc_f32(channels, channels, channels, 0, &op));
    check(xnn_setup_softmax_nc_f32(op, problem.outer, input.as<float>(), output.as<float>(), pool));
  } else {
    check(xnn_create_softmax_nc_qu8(channels, channels, channels, input.scale, 0, output.scale, 0, &op));
    check(xnn_setup_softmax_nc_qu8(op, problem.outer, input.as<uint8_t>(), output.as<uint8_t>(), pool));
  }
  return {op, xnn_delete_operator};
}

Call prepare(const Workload& workload) {
  const Problem& problem = workload.problem;
  const smx_datatype type = problem.input_type;
  if (problem.operation != Operation::kSoftmax || problem.inner > 1 || !workload.only_scales_and_adds() ||
      type != problem.output_type || (type != smx_datatype_fp32 && type != smx_datatype_quint8)) {
    return {};
  }
  const Pool pool = make_pool(problem);
  std::vector<Operator> operators;
  const Array* input = &workload.input;
  for (const Step& step : workload.steps) {
    operators.push_back(make_step(step, *input, workload.output, pool.get()));
    input = &workload.output;
  }
  operators.push_back(make_softmax(problem, *input, workload.output, pool.get()));
  return [operators, pool] {
    for (const Operator& op : operators) check(xnn_run_operator(op.get(), pool.get()));
  };
}

// XNNPACK has no setting for this, but chooses its kernels from cpuinfo's public table.
void hide_features_above(const std::string& isa) {
  cpuinfo_initialize();
  if (isa == "avx2") cpuinfo_isa.avx512f = false;
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& isa, smx::race::Contender& contender) {
  smx::race::hide_features_above(isa);
  smx::race::check(xnn_initialize(nullptr));
  contender = {smx::race::prepare, false, "from the system"};
}
