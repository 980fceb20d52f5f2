// smxpack._native: one function for each stateless call. The Python side converts arguments and allocates results.
#include <nanobind/nanobind.h>
#include <smxpack.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "bindings/python/native/arguments.h"
#include "bindings/python/native/array.h"
#include "bindings/python/native/softmax-options.h"
#include "bindings/python/native/thread-pool.h"
#include "delegates/pytorch/override.h"

namespace smx::python {
namespace {

using nb::handle;

// Calls the library without the GIL, and turns a failure into an exception.
template <typename... Parameters, typename... Arguments>
void Call(smx_status (*function)(Parameters...), Arguments... arguments) {
  const smx_status status = [&] {
    const nb::gil_scoped_release released;
    return function(arguments...);
  }();
  if (status == smx_status_out_of_memory) throw std::bad_alloc();
  if (status != smx_status_success) throw nb::value_error(smx_last_error());
}

const smx_output* IfPresent(const smx_output& tensor) {
  return tensor.datatype == smx_datatype_invalid ? nullptr : &tensor;
}

void Softmax(handle x, handle out, handle axis, bool log, const nb::dict& keywords) {
  Array x_array, out_array;
  OptionArrays option_arrays;
  smx_input input = x_array.Read(x, "x");
  smx_output output = out_array.Write(out, "out");
  smx_softmax_options options = ParseSoftmaxOptions(keywords, option_arrays, input, output);
  options.flags |= log ? SMX_FLAG_LOG : 0;
  const smx_executor executor = PoolExecutor();
  Call(smx_softmax, &input, &output, ToInteger<int32_t>(axis, "axis"), &options, &executor);
}

void LogSumExp(handle x, handle out, int32_t axis) {
  Array x_array, out_array;
  const smx_input input = x_array.Read(x, "x");
  const smx_output output = out_array.Write(out, "out");
  const smx_executor executor = PoolExecutor();
  Call(smx_logsumexp, &input, &output, axis, 0U, &executor);
}

void CrossEntropy(handle logits, handle target, handle weight, handle out, handle gradient, int32_t axis, int reduction,
                  handle ignore_index, handle label_smoothing, bool on_torch_threads) {
  Array logits_array, target_array, weight_array, out_array, gradient_array;
  const smx_input input = logits_array.Read(logits, "logits");
  const smx_input targets = target_array.Read(target, "target");
  const smx_output loss = out_array.Write(out, "out");
  const smx_output derivative = gradient_array.Write(gradient, "gradient");
  smx_cross_entropy_options options = {.reduction = static_cast<smx_reduction>(reduction),
                                       .label_smoothing = ToDouble(label_smoothing, "label_smoothing"),
                                       .weights = weight_array.Read(weight, "weight")};
  if (!ignore_index.is_none()) {
    options.flags = SMX_FLAG_IGNORE_INDEX;
    options.ignore_index = ToInteger<int64_t>(ignore_index, "ignore_index");
  }
  const smx_executor executor = on_torch_threads ? pytorch::Executor() : PoolExecutor();
  Call(smx_cross_entropy, &input, &targets, &loss, IfPresent(derivative), axis, &options, &executor);
}

void SoftmaxTopK(handle logits, handle probabilities, handle indices, bool renormalize, bool masked_rows_nan) {
  Array logits_array, probabilities_array, indices_array;
  const smx_input input = logits_array.Read(logits, "logits");
  const smx_output values = probabilities_array.Write(probabilities, "out[0]");
  const smx_output positions = indices_array.Write(indices, "out[1]");
  const uint32_t flags = (renormalize ? SMX_FLAG_RENORMALIZE : 0) | (masked_rows_nan ? SMX_FLAG_MASKED_ROWS_NAN : 0);
  const smx_executor executor = PoolExecutor();
  Call(smx_softmax_top_k, &input, &values, &positions, flags, &executor);
}

void Sample(handle logits, handle uniforms, handle out, handle log_probabilities, handle temperature, handle top_k,
            handle top_p, handle min_p) {
  Array logits_array, uniforms_array, out_array, log_probabilities_array;
  const smx_input input = logits_array.Read(logits, "logits");
  const smx_input draws = uniforms_array.Read(uniforms, "uniforms");
  const smx_output tokens = out_array.Write(out, "out");
  const smx_output scores = log_probabilities_array.Write(log_probabilities, "log_probabilities");
  const smx_sample_options options = {.top_k = top_k.is_none() ? 0 : ToInteger<size_t>(top_k, "top_k"),
                                      .top_p = top_p.is_none() ? 0 : ToNonzero(top_p, "top_p"),
                                      .min_p = min_p.is_none() ? 0 : ToDouble(min_p, "min_p")};
  const smx_executor executor = PoolExecutor();
  Call(smx_sample, &input, &draws, &tokens, IfPresent(scores), ToDouble(temperature, "temperature"), &options,
       &executor);
}

size_t NumRows(const smx_input& tensor) {
  size_t rows = 1;
  for (size_t i = 0; i + 1 < tensor.num_dims; i++) rows *= tensor.dims[i];
  return rows;
}

// Partial results and their logsumexps cross the C interface as bare pointers, so their sizes are checked here.
template <typename Element, typename Tensor>
Element* Elements(const Tensor& tensor, size_t count, const char* name) {
  size_t floats = 1;
  for (size_t i = 0; i < tensor.num_dims; i++) floats *= tensor.dims[i];
  if (tensor.datatype != smx_datatype_fp32 || tensor.strides != nullptr ||
      floats * sizeof(float) != count * sizeof(Element)) {
    RaiseValueError(name, "must be contiguous float32, with one result for each row");
  }
  return static_cast<Element*>(tensor.data);
}

void ComputePartials(handle logits, handle out) {
  Array logits_array, out_array;
  const smx_input input = logits_array.Read(logits, "logits");
  const smx_executor executor = PoolExecutor();
  Call(smx_compute_partials, &input, Elements<smx_partial>(out_array.Write(out, "out"), NumRows(input), "out"),
       &executor);
}

void MergePartials(handle out, handle others) {
  Array out_array, others_array;
  const smx_input input = others_array.Read(others, "partials");
  const size_t count = NumRows(input);
  Call(smx_merge_partials, count, Elements<smx_partial>(out_array.Write(out, "out"), count, "out"),
       Elements<const smx_partial>(input, count, "partials"));
}

void PartialsLogSumExp(handle partials, handle out) {
  Array partials_array, out_array;
  const smx_input input = partials_array.Read(partials, "partials");
  const size_t count = NumRows(input);
  Call(smx_partials_logsumexp, count, Elements<const smx_partial>(input, count, "partials"),
       Elements<float>(out_array.Write(out, "out"), count, "out"));
}

void Normalize(handle logits, handle partials, handle out, bool log, bool masked_rows_nan, bool nan_rows_zero) {
  Array logits_array, partials_array, out_array;
  const smx_input input = logits_array.Read(logits, "logits");
  const auto* totals =
      Elements<const smx_partial>(partials_array.Read(partials, "partials"), NumRows(input), "partials");
  const smx_output output = out_array.Write(out, "out");
  const uint32_t flags = (log ? SMX_FLAG_LOG : 0) | (masked_rows_nan ? SMX_FLAG_MASKED_ROWS_NAN : 0) |
                         (nan_rows_zero ? SMX_FLAG_NAN_ROWS_ZERO : 0);
  const smx_executor executor = PoolExecutor();
  Call(smx_normalize, &input, totals, &output, flags, &executor);
}

void DefineModule(nb::module_& module) {
  const auto any = nb::arg().none();
  const auto typed = nb::arg();
  DefineArrays(module);
  SetPoolSize(1);
  module.attr("__version__") = SMXPACK_VERSION;
  module.attr("MAX_DIMS") = SMX_MAX_TENSOR_DIMS;
  module.def("isa_name", smx_isa_name, "Names the instruction set in use, such as 'avx2'.");
  module.def("get_num_threads", [] { return PoolExecutor().num_threads; });
  module.def("set_num_threads", [](handle count) { SetPoolSize(ToInteger<uint16_t>(count, "num_threads", 1)); });

  module.def("softmax", Softmax);
  module.def("logsumexp", LogSumExp);
  module.def("cross_entropy", CrossEntropy, typed, typed, any, typed, any, typed, typed, any, any, typed);
  module.def("softmax_top_k", SoftmaxTopK);
  module.def("sample", Sample, typed, typed, typed, any, any, any, any, any);
  module.def("compute_partials", ComputePartials);
  module.def("merge_partials", MergePartials);
  module.def("partials_logsumexp", PartialsLogSumExp);
  module.def("normalize", Normalize);

  module.def("load_torch", pytorch::Load);
  module.def("set_torch_override", pytorch::SetOverride);
  module.def("torch_call_count", pytorch::CallCount);
}

}  // namespace
}  // namespace smx::python

NB_MODULE(_native, module) { smx::python::DefineModule(module); }
