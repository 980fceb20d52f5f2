// The public cross-entropy calls, and the checks on their arguments.
#include "src/operators/cross-entropy.h"

#include "src/operators/planned-operator.h"

namespace smx {
namespace {

constexpr smx_cross_entropy_options kPlainMean = {};

smx_status check_options(const smx_cross_entropy_options& options) {
  SMX_TRY(check_flags(options.flags, SMX_FLAG_IGNORE_INDEX));
  SMX_TRY(check_reserved(options.reserved));
  SMX_REQUIRE(static_cast<uint32_t>(options.reduction) <= smx_reduction_none,
              "options->reduction is %d, which is no reduction", static_cast<int>(options.reduction));
  SMX_REQUIRE(options.label_smoothing >= 0 && options.label_smoothing <= 1,
              "options->label_smoothing is %g, but must be from 0 to 1", options.label_smoothing);
  return smx_status_success;
}

}  // namespace

smx_status CrossEntropy::read(uint32_t /*flags*/, const smx_input* logits_argument, const smx_input* targets_argument,
                              const smx_output* loss_argument, const smx_output* gradient_argument, int32_t axis,
                              const smx_cross_entropy_options* options) {
  if (options == nullptr) options = &kPlainMean;
  // The absent ones span no addresses.
  Tensor logits, target_tensor, loss_tensor, gradient_tensor = {}, weight_tensor = {};
  Axes axes;
  DimStrides target_strides, loss_strides = {};
  SMX_TRY(check_options(*options));
  SMX_TRY(read_tensor("logits", logits_argument, kFloatTypes, logits));
  SMX_TRY(read_axis(axis, logits.dims.size(), 0, axes));
  SMX_TRY(read_tensor("targets", targets_argument, kIndexTypes, target_tensor));
  SMX_TRY(read_row_strides(target_tensor, logits, axes, target_strides));
  SMX_TRY(read_tensor("loss", loss_argument, kFloatTypes, loss_tensor));
  if (options->reduction == smx_reduction_none) {
    SMX_TRY(read_row_strides(loss_tensor, logits, axes, loss_strides));
  } else {
    SMX_REQUIRE(loss_tensor.count == 1, "loss has %zu elements, but a sum or a mean has one", loss_tensor.count);
  }
  if (options->weights.datatype != smx_datatype_invalid || options->weights.data != nullptr) {
    const size_t classes = logits.dims.empty() ? 1 : logits.dims[axes.first];
    SMX_TRY(read_tensor("options->weights", &options->weights, kFloatTypes, weight_tensor));
    SMX_TRY(check_shape(weight_tensor, {&classes, 1}, "the classes"));
  }
  if (gradient_argument != nullptr) {
    SMX_TRY(read_tensor("gradient", gradient_argument, {1U << logits.type, "that of the logits"}, gradient_tensor));
    SMX_TRY(check_shape(gradient_tensor, logits.dims, "logits"));
    SMX_TRY(check_apart_or_in_place(logits, gradient_tensor));
    for (const Tensor* other : {&target_tensor, &weight_tensor}) SMX_TRY(check_apart(*other, gradient_tensor));
  }
  for (const Tensor* other : {&logits, &target_tensor, &weight_tensor, &gradient_tensor}) {
    SMX_TRY(check_apart(*other, loss_tensor));
  }

  rows.plan(logits, axes, {target_strides, loss_strides, gradient_tensor.strides},
            logits.type == smx_datatype_fp64 || loss_tensor.type == smx_datatype_fp64);
  targets = target_tensor, loss = loss_tensor, gradient = gradient_tensor, weights = weight_tensor;
  weights_stride = weight_tensor.strides[0];
  reduction = options->reduction;
  has_ignore_index = (options->flags & SMX_FLAG_IGNORE_INDEX) != 0;
  ignore_index = options->ignore_index;
  smoothing = options->label_smoothing;
  return smx_status_success;
}

}  // namespace smx

smx_status smx_cross_entropy(const smx_input* logits, const smx_input* targets, const smx_output* loss,
                             const smx_output* gradient, int32_t axis, const smx_cross_entropy_options* options,
                             const smx_executor* executor) {
  return smx::plan_and_run<smx::CrossEntropy>(executor, 0, logits, targets, loss, gradient, axis, options);
}

smx_status smx_create_cross_entropy(uint32_t flags, smx_operator_t* op_out) {
  return smx::create_operator<smx::PlannedOperator<smx::CrossEntropy>>(flags, 0, op_out);
}

smx_status smx_setup_cross_entropy(smx_operator_t op, const smx_input* logits, const smx_input* targets,
                                   const smx_output* loss, const smx_output* gradient, int32_t axis,
                                   const smx_cross_entropy_options* options) {
  return smx::set_up_plan<smx::CrossEntropy>(op, logits, targets, loss, gradient, axis, options);
}
