// The public softmax calls: the stateless one, and the operators that keep its plan.
#include "src/operators/operator.h"
#include "src/operators/softmax-plan.h"

namespace smx {
namespace {

struct SoftmaxOperator : smx_operator {
  SoftmaxPlan plan;

  smx_status set_up(const smx_input* input, const smx_output* output, int32_t axis,
                    const smx_softmax_options* options) {
    SMX_TRY(plan_softmax(input, output, axis, options, flags & kSoftmaxFlags, plan));
    run = [](const smx_operator& op, const smx_executor* executor) {
      return run_softmax(static_cast<const SoftmaxOperator&>(op).plan, executor);
    };
    return smx_status_success;
  }
};

struct SoftmaxNd : SoftmaxOperator {
  static constexpr char kMaker[] = "smx_create_softmax_nd";
  smx_datatype input_type, output_type;
};

// What an operator over rows knows before it has a batch.
struct RowLayout {
  smx_datatype type;
  size_t channels, input_stride, output_stride;
  float input_scale, output_scale;
  int32_t output_zero_point;
};

struct SoftmaxNc : SoftmaxOperator {
  static constexpr char kMaker[] = "smx_create_softmax_nc_*";
  RowLayout layout;
};

smx_status check_row_stride(const char* name, size_t stride, size_t channels) {
  SMX_REQUIRE(stride >= channels && stride <= PTRDIFF_MAX, "%s is %zu, but must be from channels (%zu) to PTRDIFF_MAX",
              name, stride, channels);
  return smx_status_success;
}

smx_status create_nc(const RowLayout& layout, uint32_t flags, smx_operator_t* op_out) {
  SMX_REQUIRE(layout.channels != 0, "channels is 0, but must be at least 1");
  SMX_TRY(check_row_stride("input_stride", layout.input_stride, layout.channels));
  SMX_TRY(check_row_stride("output_stride", layout.output_stride, layout.channels));
  SMX_TRY(check_quantization("input", layout.type, layout.input_scale, 0));
  SMX_TRY(check_quantization("output", layout.type, layout.output_scale, layout.output_zero_point));
  SMX_TRY(create_operator<SoftmaxNc>(flags, kRowFlags, op_out));
  static_cast<SoftmaxNc*>(*op_out)->layout = layout;
  return smx_status_success;
}

smx_status set_up_nc(smx_operator_t op, smx_datatype type, size_t batch_size, const void* input, void* output) {
  SMX_TRY(check_operator<SoftmaxNc>(op));
  auto& nc = *static_cast<SoftmaxNc*>(op);
  const RowLayout& layout = nc.layout;
  SMX_REQUIRE(layout.type == type, "op was created for %s, but is being set up for %s", type_name(layout.type),
              type_name(type));
  const size_t dims[] = {batch_size, layout.channels};
  const ptrdiff_t input_strides[] = {static_cast<ptrdiff_t>(layout.input_stride), 1};
  const ptrdiff_t output_strides[] = {static_cast<ptrdiff_t>(layout.output_stride), 1};
  const smx_input x = {type, 2, dims, input, input_strides, layout.input_scale, 0};
  const smx_output y = {type, 2, dims, output, output_strides, layout.output_scale, layout.output_zero_point};
  return nc.set_up(&x, &y, 1, nullptr);
}

}  // namespace
}  // namespace smx

smx_status smx_softmax(const smx_input* input, const smx_output* output, int32_t axis,
                       const smx_softmax_options* options, const smx_executor* executor) {
  smx::SoftmaxPlan plan;
  SMX_TRY(smx::plan_softmax(input, output, axis, options, 0, plan));
  return smx::run_softmax(plan, executor);
}

smx_status smx_create_softmax_nd(smx_datatype input_type, smx_datatype output_type, uint32_t flags,
                                 smx_operator_t* op_out) {
  SMX_TRY(smx::check_type("input_type", input_type, smx::kNumberTypes));
  SMX_TRY(smx::check_type("output_type", output_type, smx::kNumberTypes));
  SMX_TRY(smx::create_operator<smx::SoftmaxNd>(flags, smx::kSoftmaxFlags, op_out));
  auto& nd = *static_cast<smx::SoftmaxNd*>(*op_out);
  nd.input_type = input_type, nd.output_type = output_type;
  return smx_status_success;
}

smx_status smx_setup_softmax(smx_operator_t op, const smx_input* input, const smx_output* output, int32_t axis,
                             const smx_softmax_options* options) {
  SMX_TRY(smx::check_operator<smx::SoftmaxNd>(op));
  auto& nd = *static_cast<smx::SoftmaxNd*>(op);
  SMX_REQUIRE(input == nullptr || input->datatype == nd.input_type, "input: datatype is %s, but op was created for %s",
              smx::type_name(input->datatype), smx::type_name(nd.input_type));
  SMX_REQUIRE(output == nullptr || output->datatype == nd.output_type,
              "output: datatype is %s, but op was created for %s", smx::type_name(output->datatype),
              smx::type_name(nd.output_type));
  return nd.set_up(input, output, axis, options);
}

smx_status smx_setup_softmax_nd(smx_operator_t op, size_t num_dims, const size_t* dims, int32_t axis, const void* input,
                                void* output, pthreadpool_t /*threadpool*/) {
  SMX_TRY(smx::check_operator<smx::SoftmaxNd>(op));
  auto& nd = *static_cast<smx::SoftmaxNd*>(op);
  SMX_CHECK(smx::kFloatTypes.contains(nd.input_type) && smx::kFloatTypes.contains(nd.output_type),
            smx_status_unsupported_parameter,
            "op converts %s to %s, which needs a scale: set it up with smx_setup_softmax",
            smx::type_name(nd.input_type), smx::type_name(nd.output_type));
  const smx_input x = {nd.input_type, num_dims, dims, input};
  const smx_output y = {nd.output_type, num_dims, dims, output};
  return nd.set_up(&x, &y, axis, nullptr);
}

smx_status smx_create_softmax_nc_f32(size_t channels, size_t input_stride, size_t output_stride, uint32_t flags,
                                     smx_operator_t* op_out) {
  return smx::create_nc({smx_datatype_fp32, channels, input_stride, output_stride}, flags, op_out);
}

smx_status smx_create_softmax_nc_f16(size_t channels, size_t input_stride, size_t output_stride, uint32_t flags,
                                     smx_operator_t* op_out) {
  return smx::create_nc({smx_datatype_fp16, channels, input_stride, output_stride}, flags, op_out);
}

smx_status smx_create_softmax_nc_qu8(size_t channels, size_t input_stride, size_t output_stride, float input_scale,
                                     uint8_t output_zero_point, float output_scale, uint32_t flags,
                                     smx_operator_t* op_out) {
  return smx::create_nc(
      {smx_datatype_quint8, channels, input_stride, output_stride, input_scale, output_scale, output_zero_point}, flags,
      op_out);
}

smx_status smx_create_softmax_nc_qs8(size_t channels, size_t input_stride, size_t output_stride, float input_scale,
                                     int8_t output_zero_point, float output_scale, uint32_t flags,
                                     smx_operator_t* op_out) {
  return smx::create_nc(
      {smx_datatype_qint8, channels, input_stride, output_stride, input_scale, output_scale, output_zero_point}, flags,
      op_out);
}

smx_status smx_setup_softmax_nc_f32(smx_operator_t op, size_t batch_size, const float* input, float* output,
                                    pthreadpool_t /*threadpool*/) {
  return smx::set_up_nc(op, smx_datatype_fp32, batch_size, input, output);
}

smx_status smx_setup_softmax_nc_f16(smx_operator_t op, size_t batch_size, const void* input, void* output,
                                    pthreadpool_t /*threadpool*/) {
  return smx::set_up_nc(op, smx_datatype_fp16, batch_size, input, output);
}

smx_status smx_setup_softmax_nc_qu8(smx_operator_t op, size_t batch_size, const uint8_t* input, uint8_t* output,
                                    pthreadpool_t /*threadpool*/) {
  return smx::set_up_nc(op, smx_datatype_quint8, batch_size, input, output);
}

smx_status smx_setup_softmax_nc_qs8(smx_operator_t op, size_t batch_size, const int8_t* input, int8_t* output,
                                    pthreadpool_t /*threadpool*/) {
  return smx::set_up_nc(op, smx_datatype_qint8, batch_size, input, output);
}
