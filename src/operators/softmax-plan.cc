#include "src/operators/softmax-plan.h"

#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "src/operators/softmax-routes.h"
#include "src/targets/target.h"

namespace smx {
namespace {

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

smx_status read_options(const smx_softmax_options& options, uint32_t flags, Arguments& arguments) {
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

bool changes_logits(const SoftmaxPlan& plan) {
  return plan.scale != 1 || plan.soft_cap != 0 || plan.has(kBias) || plan.has(kMask) || plan.has(kSinks);
}

bool needs_f64(const SoftmaxPlan& plan) {
  const smx_datatype input = plan.operands[kInput].type, output = plan.operands[kOutput].type;
  if (input == smx_datatype_fp64 || output == smx_datatype_fp64) return true;
  // A dequantised logit is exact only in f64. Rounding it shows in a float output, and a huge one would overflow.
  constexpr double kHugeScale = 1024;
  return kQuantizedTypes.contains(input) && !changes_logits(plan) &&
         (!kQuantizedTypes.contains(output) || plan.input_scale > kHugeScale);
}

bool is_adjacent(const Position& strides, size_t distance = 1) {
  return strides[kInput] == static_cast<ptrdiff_t>(distance) && strides[kOutput] == static_cast<ptrdiff_t>(distance);
}

void choose_route(SoftmaxPlan& plan) {
  using Route = SoftmaxPlan::Route;
  const bool is_f64 = needs_f64(plan);
  plan.compute = is_f64 ? &chosen_target().f64 : &chosen_target().f32;
  const smx_datatype type = plan.operands[kInput].type;
  const bool has_kernels = type == plan.operands[kOutput].type && plan.compute->softmax[type].rmax != nullptr &&
                           !changes_logits(plan) && (plan.flags & SMX_FLAG_NAN_ROWS_ZERO) == 0;
  const size_t channels = plan.channels.count();
  const bool is_one_run = plan.channels.depth() == 1;
  const bool is_ragged = plan.is_bounded() || plan.offsets.is_present();
  const auto& innermost = plan.rows.innermost();

  if (is_one_run && (channels == 1 || is_adjacent(plan.channels.innermost().strides))) {
    const bool is_short = channels <= kPackedVectors * plan.compute->lanes && !plan.offsets.is_present();
    const bool is_packed = !is_ragged && (innermost.size == 1 || is_adjacent(innermost.strides, channels));
    plan.route = !has_kernels || (is_short && !is_packed) ? Route::kStagedRows
                 : is_short                               ? Route::kPacked
                                                          : Route::kRows;
  } else if (is_one_run && !is_ragged && !plan.has(kSinks) && innermost.size > 1 &&
             (has_kernels && is_adjacent(innermost.strides) ? true : fits_staged_columns(plan))) {
    plan.inner = plan.rows.pop_innermost();
    plan.route = has_kernels && is_adjacent(plan.inner.strides) ? Route::kColumns : Route::kStagedColumns;
    if (2 * plan.inner.size <= plan.compute->lanes && plan.route == Route::kColumns &&
        is_adjacent(plan.channels.innermost().strides, plan.inner.size)) {
      plan.flags |= kFlagFold;
    }
  } else {
    plan.route = Route::kStagedRows;
  }
  const bool is_staged = plan.route == Route::kStagedRows || plan.route == Route::kStagedColumns;
  plan.kernels = &plan.compute->softmax[!is_staged ? type : is_f64 ? smx_datatype_fp64 : smx_datatype_fp32];
}

}  // namespace

Range SoftmaxPlan::live_range(const Position& position) const {
  const size_t length = has(kLengths) ? operands[kLengths].index_at(position[kLengths]) : channels.count();
  const bool is_causal = (flags & SMX_FLAG_CAUSAL) != 0;
  if (!is_causal && window == 0) return {0, length};
  // The planner has clamped the offset and the window, so nothing overflows.
  const int64_t key = position[kQuery] + query_offset;
  const auto clamp = [&](int64_t k) {
    return static_cast<size_t>(std::clamp<int64_t>(k, 0, static_cast<int64_t>(length)));
  };
  const auto reach = static_cast<int64_t>(window);
  return {window != 0 ? clamp(key + 1 - reach) : 0, clamp(key + (is_causal ? 1 : reach))};
}

smx_status plan_softmax(const smx_input* input, const smx_output* output, int32_t axis,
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
  std::ranges::copy(arguments.operands, plan.operands);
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
  plan.route = SoftmaxPlan::Route::kNothing;
  if (arguments.input.count == 0) return smx_status_success;
  choose_route(plan);
  if (input->data != output->data && outgrows_cache(arguments.output.count * type_size(output->datatype)))
    plan.flags |= kFlagStream;
  return smx_status_success;
}

}  // namespace smx
