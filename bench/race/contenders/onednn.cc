// oneDNN's primitives, with scratch memory supplied ahead of the call.
#include <omp.h>

#include <dnnl.hpp>
#include <map>
#include <unordered_map>

#include "bench/race/contender.h"

namespace smx::race {
namespace {

using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;

class Chain {
 public:
  explicit Chain(const Workload& workload) : workload_(workload), current_(wrap(workload.input)) {
    const Problem& problem = workload.problem;
    if (is_quantized(problem.input_type)) dequantize();
    if (workload.bias) {
      combine(dnnl::algorithm::binary_add, workload.bias, problem.scale ? kScale : 1);
    } else if (problem.scale) {
      combine(dnnl::algorithm::binary_mul, workload.steps.front().operand, 1);
    }
    add_softmax();
  }

  void operator()() {
    for (const Stage& stage : stages_) {
      dnnl::error::wrap_c_api(dnnl_primitive_execute(stage.primitive.get(), stream_.get(),
                                                     static_cast<int>(stage.list.size()), stage.list.data()),
                              "oneDNN could not execute a primitive");
    }
    stream_.wait();
  }

 private:
  struct Stage {
    dnnl::primitive primitive;
    Arguments arguments;
    // The C++ interface would build this list on each call.
    std::vector<dnnl_exec_arg_t> list;
  };

  memory wrap(const Array& tensor) {
    const std::map<smx_datatype, memory::data_type> types = {
        {smx_datatype_fp32, memory::data_type::f32},  {smx_datatype_fp16, memory::data_type::f16},
        {smx_datatype_bf16, memory::data_type::bf16}, {smx_datatype_fp64, memory::data_type::f64},
        {smx_datatype_qint8, memory::data_type::s8},  {smx_datatype_quint8, memory::data_type::u8}};
    memory::dims dims = tensor.signed_dims();
    dims.insert(dims.begin(), workload_.input.dims.size() - dims.size(), 1);
    memory::dims strides(dims.size());
    std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1}, std::multiplies());
    tensors_.push_back(tensor);
    return {{dims, types.at(tensor.type), strides}, engine_, tensor.data};
  }

  memory make_factor(double value) {
    memory factor({{1}, memory::data_type::f32, memory::format_tag::x}, engine_);
    *static_cast<float*>(factor.get_data_handle()) = static_cast<float>(value);
    return factor;
  }

  static dnnl::primitive_attr base_attributes() {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    return attributes;
  }

  void append(const dnnl::primitive_desc_base& description, const memory& result, Arguments arguments) {
    arguments[DNNL_ARG_SRC] = std::exchange(current_, result);
    arguments[DNNL_ARG_DST] = result;
    arguments[DNNL_ARG_SCRATCHPAD] = memory(description.scratchpad_desc(), engine_);
    Stage stage = {dnnl::primitive(description.get()), arguments, {}};
    for (const auto& [id, argument] : arguments) stage.list.push_back({id, argument.get()});
    stages_.push_back(stage);
  }

  // The softmax primitive applies a source scale to its result, not to the logits, so they need a pass of their own.
  void dequantize() {
    const memory result = wrap(Array(smx_datatype_fp32, workload_.input.dims));
    dnnl::primitive_attr attributes = base_attributes();
    attributes.set_scales_mask(DNNL_ARG_SRC, 0);
    append(dnnl::reorder::primitive_desc(current_, result, attributes), result,
           {{DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, make_factor(workload_.input.scale)}});
  }

  // One pass both scales the logits and combines them with the operand.
  void combine(dnnl::algorithm algorithm, const Array& operand, double scale) {
    const memory second = wrap(operand);
    const memory result = wrap(workload_.output);
    dnnl::primitive_attr attributes = base_attributes();
    attributes.set_scales_mask(DNNL_ARG_SRC_0, 0);
    append(dnnl::binary::primitive_desc(engine_, algorithm, current_.get_desc(), second.get_desc(), result.get_desc(),
                                        attributes),
           result, {{DNNL_ARG_SRC_1, second}, {DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC_0, make_factor(scale)}});
  }

  void add_softmax() {
    const Array& output = workload_.output;
    const memory result = wrap(output);
    dnnl::primitive_attr attributes = base_attributes();
    if (is_quantized(output.type)) {
      dnnl::post_ops quantize;
      quantize.append_eltwise(dnnl::algorithm::eltwise_linear, 1 / output.scale, static_cast<float>(output.zero_point));
      attributes.set_post_ops(quantize);
    }
    const bool log = workload_.problem.operation == Operation::kLogSoftmax;
    append(dnnl::softmax_forward::primitive_desc(engine_, dnnl::prop_kind::forward_inference,
                                                 log ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate,
                                                 current_.get_desc(), result.get_desc(), workload_.axis, attributes),
           result, {});
  }

  const Workload& workload_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<Array> tensors_;
  memory current_;
  std::vector<Stage> stages_;
};

Call prepare(const Workload& workload) {
  if (!workload.problem.is_softmax() || !workload.only_scales_and_adds()) return {};
  omp_set_num_threads(static_cast<int>(workload.problem.threads));
  try {
    return Chain(workload);
  } catch (const dnnl::error& error) {
    if (error.status != dnnl_unimplemented) throw;
    return {};
  }
}

}  // namespace
}  // namespace smx::race

void enter_race(const std::string& isa, smx::race::Contender& contender) {
  if (isa == "avx2") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
  const dnnl_version_t& version = *dnnl_version();
  contender = {smx::race::prepare, false, std::to_string(version.major) + "." + std::to_string(version.minor)};
}
