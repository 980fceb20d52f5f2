// The plan as text, such as
//   %3:fp32[2,8] = softmax(input=%0:fp32[2,8], bias=%5@1:fp32[8]) axis=1 scale=0.125 causal
// where %5@1 is value 5 as a view of the memory of value 1.

#include "src/operators/datatype.h"
#include "src/platform/error.h"
#include "src/subgraph/runtime.h"
#include "src/subgraph/signatures.h"
#include "src/subgraph/text.h"

namespace smx::subgraph {
namespace {

void print_value(Text& text, const Array<Value>& values, ValueId id) {
  const Value& value = values[id];
  text.print("%%%u", unsigned{id});
  if (value.storage != id) text.print("@%u", unsigned{value.storage});
  text.print(":%s", type_name(value.datatype));
  text.print(value.shape);
}

void print_softmax_parameters(Text& text, const Node& node) {
  static constexpr char kMaskModes[][17] = {"ignore", "fill", "fill_before_bias", "add"};
  const SoftmaxParameters& softmax = node.softmax;
  if (softmax.scale != 1) text.print(" scale=%g", softmax.scale);
  if (softmax.temperature != 1) text.print(" temperature=%g", softmax.temperature);
  if (softmax.soft_cap != 0) text.print(" soft_cap=%g", softmax.soft_cap);
  if (node.inputs[kMask] != kNone && softmax.mask_mode != smx_mask_mode_ignore) {
    text.print(" mask_mode=%s mask_value=%g", kMaskModes[softmax.mask_mode], softmax.mask_value);
  }
  if (softmax.query_offset != 0) text.print(" query_offset=%lld", static_cast<long long>(softmax.query_offset));
  if (softmax.window != 0) text.print(" window=%zu", softmax.window);
}

void print_cross_entropy_parameters(Text& text, const Node& node) {
  static constexpr char kReductions[][5] = {"mean", "sum", "none"};
  const CrossEntropyParameters& loss = node.cross_entropy;
  text.print(" reduction=%s", kReductions[loss.reduction]);
  if (node.has(SMX_FLAG_IGNORE_INDEX)) text.print(" ignore_index=%lld", static_cast<long long>(loss.ignore_index));
  if (loss.label_smoothing != 0) text.print(" label_smoothing=%g", loss.label_smoothing);
}

void print_parameters(Text& text, const Node& node) {
  if (node.has_axis()) text.print(" axis=%d", int{node.axis});
  if (node.type == smx_node_type_softmax) print_softmax_parameters(text, node);
  if (node.type == smx_node_type_cross_entropy) print_cross_entropy_parameters(text, node);
  if (node.type == smx_node_type_softmax_top_k || node.type == smx_node_type_top_k) text.print(" k=%zu", node.k);
  if (node.type == smx_node_type_transpose) text.print(" perm=%s", ShapeText(node.shape).chars);
  if (node.is_arithmetic() && node.clamp.limits()) text.print(" min=%g max=%g", node.clamp.min, node.clamp.max);

  static constexpr struct {
    uint32_t flag;
    char name[20];
  } kFlags[] = {{SMX_FLAG_FLATTEN_FROM_AXIS, "flatten_from_axis"},
                {SMX_FLAG_INVERT_MASK, "invert_mask"},
                {SMX_FLAG_CAUSAL, "causal"},
                {SMX_FLAG_LOG, "log"},
                {SMX_FLAG_MASKED_ROWS_NAN, "masked_rows_nan"},
                {SMX_FLAG_NAN_ROWS_ZERO, "nan_rows_zero"},
                {SMX_FLAG_RENORMALIZE, "renormalize"}};
  for (const auto& [flag, name] : kFlags) {
    if (node.has(flag)) text.print(" %s", name);
  }
}

void print_node(Text& text, const Array<Value>& values, const Node& node) {
  const Signature& signature = signature_of(node.type);
  for (size_t i = 0; i < kMaxOutputs && node.outputs[i] != kNone; ++i) {
    if (i != 0) text.print(", ");
    print_value(text, values, node.outputs[i]);
  }
  text.print(" = %s(", signature.name);
  for (size_t i = 0; i < kMaxInputs; ++i) {
    if (node.inputs[i] == kNone) continue;
    text.print("%s%s=", i != 0 ? ", " : "", signature.inputs[i].name);
    print_value(text, values, node.inputs[i]);
  }
  text.print(")");
  print_parameters(text, node);
  text.print("\n");
}

}  // namespace
}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_dump_runtime(smx_runtime_t runtime, char* buffer, size_t capacity, size_t* length_out) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  SMX_REQUIRE(buffer || capacity == 0, "buffer is NULL but capacity is %zu", capacity);
  Text text(buffer, capacity);
  for (const Node& node : runtime->plan.nodes) print_node(text, runtime->plan.values, node);
  if (length_out != nullptr) *length_out = text.length();
  return smx_status_success;
}
