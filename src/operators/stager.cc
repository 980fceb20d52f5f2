#include "src/operators/stager.h"

namespace smx {
namespace {

Strided strided(const SoftmaxPlan& plan, Operand operand, const Position& position, const Position& down,
                const Position& along) {
  return {plan.at(operand, position), down[operand], along[operand]};
}

// Calls body(part of the block, its position, down, along) for each stretch of channels that has one stride.
template <class Body>
void for_each_part(const SoftmaxPlan& plan, Block block, const Position& position, Range range, const Body& body) {
  plan.channels.for_each_stretch(range.begin, range.end, [&](const Position& channel, size_t count) {
    block.length = count;
    body(block, position.advanced(channel), plan.rows.innermost().strides, plan.channels.innermost().strides);
    block.data = static_cast<std::byte*>(block.data) + count * plan.compute->number_size;
  });
}

}  // namespace

bool holds_numbers(const SoftmaxPlan& plan, Operand operand, const Position& along) {
  const smx_datatype number_type = plan.compute->number_size == 4 ? smx_datatype_fp32 : smx_datatype_fp64;
  return plan.operands[operand].type == number_type && along[operand] == 1;
}

const SoftmaxKernels* direct_reader(const SoftmaxPlan& plan) {
  const SoftmaxKernels& kernels = plan.compute->softmax[plan.operands[kInput].type];
  const bool is_adjacent = plan.channels.depth() == 1 && plan.channels.innermost().strides[kInput] == 1;
  return is_adjacent && !plan.changes_logits() && kernels.rmax != nullptr ? &kernels : nullptr;
}

// Out of line, so that its buffer is off the stack before a kernel runs.
[[gnu::noinline]] void Stager::load(const Block& block, const Position& position, const Position& down,
                                    const Position& along) {
  const ComputeKernels& compute = *plan_.compute;
  const auto source = [&](Operand operand) { return strided(plan_, operand, position, down, along); };
  const auto dense_stride = static_cast<ptrdiff_t>(block.length);
  Combination combination = {.x = source(kInput),
                             .scale = plan_.soft_cap != 0 ? 1 : plan_.scale,
                             .mask_mode = plan_.mask_mode,
                             .mask_inverted = (plan_.flags & SMX_FLAG_INVERT_MASK) != 0,
                             .mask_value = plan_.mask_value};
  const bool combines = combination.scale != 1 || plan_.has(kBias) || plan_.has(kMask);
  if (!combines || plan_.soft_cap != 0 || !holds_numbers(plan_, kInput, along)) {
    compute.load[plan_.operands[kInput].type](block, combination.x, plan_.input_scale, plan_.input_zero_point);
    combination.x = {block.data, block.row_stride, 1};
  }
  if (plan_.soft_cap != 0) compute.soft_cap(block, plan_.scale / plan_.soft_cap, plan_.soft_cap);
  if (!combines) return;

  // An operand that is the same for every row is converted once.
  const auto distinct_rows = [&](Operand operand) { return down[operand] == 0 ? 1 : block.rows; };
  if (plan_.has(kBias)) {
    combination.bias = source(kBias);
    if (!holds_numbers(plan_, kBias, along)) {
      compute.load[plan_.operands[kBias].type]({spare(), distinct_rows(kBias), block.length, dense_stride},
                                               combination.bias, 1, 0);
      combination.bias = {spare(), down[kBias] == 0 ? 0 : dense_stride, 1};
    }
  }
  uint8_t gathered[kBytes / sizeof(float)];
  if (plan_.has(kMask)) {
    combination.mask = source(kMask);
    if (along[kMask] != 1) {
      const auto* mask = static_cast<const uint8_t*>(combination.mask.data);
      const ptrdiff_t row_stride = down[kMask], stride = along[kMask],
                      rows = static_cast<ptrdiff_t>(distinct_rows(kMask));
      for (ptrdiff_t r = 0; r < rows; ++r) {
        for (ptrdiff_t i = 0; i < dense_stride; ++i) gathered[r * dense_stride + i] = mask[r * row_stride + i * stride];
      }
      combination.mask = {gathered, row_stride == 0 ? 0 : dense_stride, 1};
    }
  }
  compute.combine(block, combination);
}

void Stager::load_rows(const Block& block, const Position& position, Range range) {
  for_each_part(plan_, block, position, range, [&](const auto&... part) { load(part...); });
}

void load_sinks(const SoftmaxPlan& plan, const Block& block, const Position& position) {
  const Strided sinks = {plan.at(kSinks, position), plan.rows.innermost().strides[kSinks], 1};
  plan.compute->load[plan.operands[kSinks].type](block, sinks, 1, 0);
}

void store(const SoftmaxPlan& plan, const Block& block, const Position& position, const Position& down,
           const Position& along) {
  plan.compute->store[plan.operands[kOutput].type](block, strided(plan, kOutput, position, down, along),
                                                   plan.output_scale, plan.output_zero_point);
}

void store_rows(const SoftmaxPlan& plan, const Block& block, const Position& position, Range range) {
  for_each_part(plan, block, position, range, [&](const auto&... part) { store(plan, part...); });
}

}  // namespace smx
