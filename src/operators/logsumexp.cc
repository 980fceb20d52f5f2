// The public logsumexp calls.
#include <cmath>

#include "src/operators/element.h"
#include "src/operators/logit-rows.h"
#include "src/operators/planned-operator.h"

namespace smx {
namespace {

class LogSumExp {
 public:
  static constexpr char kMaker[] = "smx_create_logsumexp";

  smx_status read(uint32_t flags, const smx_input* input_argument, const smx_output* output_argument, int32_t axis) {
    Tensor input, output;
    Axes axes;
    SMX_TRY(check_flags(flags, SMX_FLAG_FLATTEN_FROM_AXIS));
    SMX_TRY(read_tensor("input", input_argument, kFloatTypes, input));
    SMX_TRY(read_tensor("output", output_argument, kFloatTypes, output));
    SMX_TRY(read_axis(axis, input.dims.size(), flags, axes));
    SMX_TRY(check_apart_or_in_place(input, output));
    const bool keeps_dims = output.dims.size() == input.dims.size();
    DimStrides strides;
    if (keeps_dims) {
      size_t dims[SMX_MAX_TENSOR_DIMS];
      for (size_t d = 0; d < input.dims.size(); ++d) dims[d] = axes.contains(d) ? 1 : input.dims[d];
      SMX_TRY(check_shape(output, {dims, input.dims.size()}, "the input with its axis reduced to 1"));
    } else {
      SMX_TRY(read_row_strides(output, input, axes, strides));
    }
    rows_.plan(input, axes, {keeps_dims ? output.strides : strides},
               input.type == smx_datatype_fp64 || output.type == smx_datatype_fp64);
    output_ = output;
    return smx_status_success;
  }

  smx_status run(const smx_executor* executor) const {
    SMX_TRY(check_executor(executor));
    rows_.share_batches(executor, [&](const Place& place, size_t count, const smx_executor* within) {
      Measures measures;
      rows_.measure(place, count, within, measures);
      double* results = measures.log;
      for (size_t r = 0; r < count; ++r) {
        results[r] += measures.max[r];
        if (std::isnan(results[r])) [[unlikely]] {
          results[r] = has_nan(place.advanced(rows_.down(), r)) ? NAN : INFINITY;
        }
      }
      store_doubles(results, count, output_, place[kResult], rows_.down()[kResult]);
    });
    return smx_status_success;
  }

 private:
  static constexpr size_t kResult = 1;

  // Measures do not tell a row with NaN from one with +inf.
  [[gnu::cold]] bool has_nan(const Place& row) const {
    for (size_t c = 0; c < rows_.channels.count(); ++c) {
      if (std::isnan(float_at(rows_.logits, row[0] + rows_.channels.offsets_of(c)[0]))) return true;
    }
    return false;
  }

  LogitRows rows_;
  Elements output_;
};

}  // namespace
}  // namespace smx

smx_status smx_logsumexp(const smx_input* input, const smx_output* output, int32_t axis, uint32_t flags,
                         const smx_executor* executor) {
  return smx::plan_and_run<smx::LogSumExp>(executor, flags, input, output, axis);
}

smx_status smx_create_logsumexp(uint32_t flags, smx_operator_t* op_out) {
  return smx::create_operator<smx::PlannedOperator<smx::LogSumExp>>(flags, SMX_FLAG_FLATTEN_FROM_AXIS, op_out);
}

smx_status smx_setup_logsumexp(smx_operator_t op, const smx_input* input, const smx_output* output, int32_t axis) {
  return smx::set_up_plan<smx::LogSumExp>(op, input, output, axis);
}
