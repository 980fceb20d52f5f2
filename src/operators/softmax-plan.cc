#include "src/operators/softmax-plan.h"

#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "src/operators/softmax-routes.h"
#include "src/targets/target.h"

namespace smx {
namespace {

using Route = SoftmaxPlan::Route;

constexpr smx_softmax_options kNoOptions = {};

// A call's checked arguments.
struct Arguments {
  Tensor input, output;
  Axes axes;
  // For the optional operands, valid where they are present.
  Elements operands[kQuery];
  ptrdiff_t strides[kQuery][SMX_MAX_TENSOR_DIMS];
  Elements offsets;
  ptrdiff_t offsets_stride;
  size_t sequences;
};

double scale_of(const smx_softmax_options& options) {
  const double scale = options.scale != 0 ? options.scale : 1;
  return options.temperature != 0 ? scale / options.temperature : scale;
}

smx_status check_scalars(const smx_softmax_options& options, bool is_f64) {
  SMX_TRY(check_reserved(options.reserved));
  const auto is_factor = [&](double x) {
    return is_f64 ? std::isnormal(x) : std::abs(x) >= FLT_MIN && std::abs(x) <= FLT_MAX;
  };
  SMX_REQUIRE(options.temperature >= 0, "options->temperature is %g, but must be positive", options.temperature);
  SMX_REQUIRE(is_factor(scale_of(options)),
              "options->scale / temperature is %g / %g, which is not a normal number of the compute type",
              options.scale, options.temperature);
  SMX_REQUIRE(
      options.soft_cap == 0 ||
          (options.soft_cap > 0 && is_factor(options.soft_cap) && is_factor(scale_of(options) / options.soft_cap)),
      "options->soft_cap is %g, but must be positive and, like scale / soft_cap, a normal number", options.soft_cap);
  SMX_REQUIRE(static_cast<uint32_t>(options.mask_mode) <= smx_mask_mode_add,
              "options->mask_mode is %d, which is no mode", static_cast<int>(options.mask_mode));
  return smx_status_success;
}

smx_status read_operand(Operand operand, const char* name, const smx_input& argument, const TypeSet& types,
                        Axes skipped, Arguments& arguments) {
  if (argument.datatype == smx_datatype_invalid) {
    SMX_REQUIRE(argument.data == nullptr, "%s has data but no datatype", name);
    return smx_status_success;
  }
  Tensor tensor;
  SMX_TRY(read_tensor(name, &argument, types, tensor));
  SMX_TRY(check_apart(tensor, arguments.output));
  arguments.operands[operand] = tensor;
  return broadcast(tensor, arguments.input, skipped, arguments.strides[operand]);
}

smx_status read_offsets(const smx_softmax_options& options, uint32_t flags, Arguments& arguments) {
  if (options.offsets.datatype == smx_datatype_invalid && options.offsets.data == nullptr) return smx_status_success;
  Tensor offsets;
  SMX_TRY(read_tensor("options->offsets", &options.offsets, kIndexTypes, offsets));
  SMX_TRY(check_apart(offsets, arguments.output));
  SMX_REQUIRE(offsets.dims.size() == 1 && offsets.count != 0,
              "options->offsets has rank %zu and %zu elements, but must be a vector of at least one",
              offsets.dims.size(), offsets.count);
  SMX_CHECK((flags & SMX_FLAG_CAUSAL) == 0 && options.window == 0 && !arguments.operands[kLengths].is_present() &&
                !arguments.operands[kSinks].is_present(),
            smx_status_unsupported_parameter,
            "options->offsets is not supported with causal or window bounds, lengths or sinks");
  arguments.offsets = offsets;
  arguments.offsets_stride = offsets.strides[0];
  arguments.sequences = offsets.count - 1;
  return smx_status_success;
}

[[gnu::noinline]] smx_status read_options(const smx_softmax_options& options, uint32_t flags, Arguments& arguments) {
  SMX_TRY(check_flags(options.flags, kSoftmaxFlags));
  SMX_TRY(
      check_scalars(options, arguments.input.type == smx_datatype_fp64 || arguments.output.type == smx_datatype_fp64));
  SMX_TRY(read_operand(kBias, "options->bias", options.bias, kFloatTypes, {}, arguments));
  SMX_TRY(read_operand(kMask, "options->mask", options.mask, kBoolType, {}, arguments));
  SMX_TRY(read_operand(kLengths, "options->lengths", options.lengths, kIndexTypes, arguments.axes, arguments));
  SMX_TRY(read_operand(kSinks, "options->sinks", options.sinks, kFloatTypes, arguments.axes, arguments));
  return read_offsets(options, flags, arguments);
}

void collapse(const Arguments& arguments, SoftmaxPlan& plan) {
  const Tensor &input = arguments.input, &output = arguments.output;
  const bool has_queries = (plan.flags & SMX_FLAG_CAUSAL) != 0 || plan.window != 0;
  const auto loop_of = [&](size_t d) {
    Loops<kOperandCount>::Loop loop = {input.dims[d], {{input.strides[d], output.strides[d]}}};
    for (const Operand operand : {kBias, kMask, kLengths, kSinks}) {
      if (plan.has(operand)) loop.strides[operand] = arguments.strides[operand][d];
    }
    loop.strides[kQuery] = has_queries && d + 1 == arguments.axes.first ? 1 : 0;
    return loop;
  };
  plan.rows.clear();
  plan.channels.clear();
  // Rows can come in any order, so they follow the output through memory.
  size_t order[SMX_MAX_TENSOR_DIMS], count = 0;
  for (size_t d = input.dims.size(); d-- > 0;) {
    if (input.dims[d] == 1) continue;
    if (arguments.axes.contains(d)) {
      plan.channels.wrap(loop_of(d));
      continue;
    }
    size_t place = count++;
    for (; place > 0 && std::abs(output.strides[order[place - 1]]) > std::abs(output.strides[d]); --place)
      order[place] = order[place - 1];
    order[place] = d;
  }
  for (size_t i = 0; i < count; ++i) plan.rows.wrap(loop_of(order[i]));
}

bool needs_f64(const SoftmaxPlan& plan) {
  const smx_datatype input = plan.operands[kInput].type, output = plan.operands[kOutput].type;
  if (input == smx_datatype_fp64 || output == smx_datatype_fp64) return true;
  if (!kQuantizedTypes.contains(input) || plan.changes_logits()) return false;
  // A dequantised logit is exact only in f64. Rounding it shows in an fp32 output, in a 16-bit one if the scale is
  // large, and a huge one would overflow.
  constexpr double kLargeScale = 1, kHugeScale = 1024;
  return output == smx_datatype_fp32 ||
         plan.input_scale > (kQuantizedTypes.contains(output) ? kHugeScale : kLargeScale);
}

bool is_adjacent(const Position& strides, size_t distance = 1) {
  return strides[kInput] == static_cast<ptrdiff_t>(distance) && strides[kOutput] == static_cast<ptrdiff_t>(distance);
}

// Whether kernels for the input's type can write the output, given the right logits.
bool has_kernels(const SoftmaxPlan& plan) {
  const smx_datatype type = plan.operands[kInput].type;
  return type == plan.operands[kOutput].type && plan.compute->softmax[type].rmax != nullptr &&
         (plan.flags & SMX_FLAG_NAN_ROWS_ZERO) == 0;
}

// Whether the `rows` kernel can itself do all that changes the logits.
bool rows_apply_options(const SoftmaxPlan& plan) {
  const bool takes_bias =
      plan.operands[kBias].type == plan.operands[kInput].type && plan.channels.innermost().strides[kBias] == 1;
  return !plan.is_log() && plan.soft_cap == 0 && !plan.has(kMask) && !plan.has(kSinks) && !plan.offsets.is_present() &&
         (!plan.has(kBias) || takes_bias) && plan.channels.count() <= longest_direct_row(plan);
}

// For channels that are adjacent in the input and the output.
Route route_of_rows(const SoftmaxPlan& plan) {
  if (!has_kernels(plan)) return Route::kStagedRows;
  const size_t channels = plan.channels.count();
  if (channels > plan.longest_packed() || plan.offsets.is_present()) {
    return !plan.changes_logits() || rows_apply_options(plan) ? Route::kRows : Route::kStagedRows;
  }
  const bool is_dense = plan.rows.count() == 1 || is_adjacent(plan.rows.innermost().strides, channels);
  return is_dense && !plan.is_bounded() && !plan.changes_logits() ? Route::kPacked : Route::kStagedRows;
}

Route route_of(const SoftmaxPlan& plan) {
  if (plan.channels.depth() != 1) return Route::kStagedRows;
  if (plan.channels.count() == 1 || is_adjacent(plan.channels.innermost().strides)) return route_of_rows(plan);
  if (plan.is_bounded() || plan.offsets.is_present() || plan.has(kSinks)) return Route::kStagedRows;
  const bool has_columns =
      has_kernels(plan) && plan.compute->softmax[plan.operands[kInput].type].columns[plan.is_log()] != nullptr;
  if (has_columns && !plan.changes_logits() && is_adjacent(plan.rows.innermost().strides)) return Route::kColumns;
  return fits_staged_columns(plan) ? Route::kStagedColumns : Route::kStagedRows;
}

void choose_route(SoftmaxPlan& plan) {
  const bool is_f64 = needs_f64(plan);
  const Target& target = chosen_target();
  plan.compute = is_f64 ? &target.f64 : &target.f32;
  plan.route = route_of(plan);
  const bool is_staged = plan.route == Route::kStagedRows || plan.route == Route::kStagedColumns;
  const smx_datatype number_type = is_f64 ? smx_datatype_fp64 : smx_datatype_fp32;
  plan.kernels = &plan.compute->softmax[is_staged ? number_type : plan.operands[kInput].type];
  if (plan.route == Route::kColumns || plan.route == Route::kStagedColumns) plan.inner = plan.rows.pop_innermost();
  if (plan.route == Route::kColumns && 2 * plan.inner.size <= plan.compute->lanes &&
      is_adjacent(plan.channels.innermost().strides, plan.inner.size)) {
    plan.flags |= kFlagFold;
  }
}

bool should_stream(const SoftmaxPlan& plan, size_t output_bytes) {
  if (!plan.compute->streams || plan.operands[kInput].data == plan.operands[kOutput].data) return false;
  // To stream a few long rows, their terms are computed twice or pass through the cache all the same.
  constexpr size_t kFewRows = 64;
  const bool has_few_rows = output_bytes < kFewRows * plan.channels.count() * type_size(plan.operands[kOutput].type);
  return outgrows_cache(has_few_rows ? output_bytes / 2 : output_bytes);
}

}  // namespace

[[gnu::flatten]] smx_status plan_softmax(const smx_input* input, const smx_output* output, int32_t axis,
                                         const smx_softmax_options* given_options, uint32_t flags, SoftmaxPlan& plan) {
  const smx_softmax_options& options = given_options != nullptr ? *given_options : kNoOptions;
  flags |= options.flags;
  Arguments arguments;
  SMX_TRY(read_tensor("input", input, kNumberTypes, arguments.input));
  SMX_TRY(read_tensor("output", output, kNumberTypes, arguments.output));
  SMX_TRY(check_shape(arguments.output, arguments.input.dims, "input"));
  SMX_TRY(check_apart_or_in_place(arguments.input, arguments.output));
  SMX_TRY(read_axis(axis, input->num_dims, flags, arguments.axes));
  for (Elements& operand : arguments.operands) operand = {};
  arguments.operands[kInput] = arguments.input;
  arguments.operands[kOutput] = arguments.output;
  arguments.offsets = {};
  arguments.offsets_stride = 0;
  arguments.sequences = 0;
  if (given_options != nullptr) SMX_TRY(read_options(options, flags, arguments));

  plan.flags = flags;
  std::copy_n(arguments.operands, kQuery, plan.operands);
  plan.input_scale = input->scale, plan.input_zero_point = input->zero_point;
  plan.output_scale = output->scale, plan.output_zero_point = output->zero_point;
  plan.scale = scale_of(options);
  plan.soft_cap = options.soft_cap;
  plan.mask_mode = options.mask_mode;
  plan.mask_value = options.mask_mode == smx_mask_mode_ignore ? -INFINITY : options.mask_value;
  constexpr int64_t kFar = int64_t{1} << 60;
  plan.query_offset = std::clamp(options.query_offset, -kFar, kFar);
  plan.window = std::min<uint64_t>(options.window, 2 * kFar);
  plan.offsets = arguments.offsets, plan.offsets_stride = arguments.offsets_stride,
  plan.sequences = arguments.sequences;
  collapse(arguments, plan);
  plan.route = Route::kNothing;
  if (arguments.input.count == 0) return smx_status_success;
  choose_route(plan);
  if (should_stream(plan, arguments.output.count * type_size(output->datatype))) plan.flags |= kFlagStream;
  return smx_status_success;
}

}  // namespace smx
