// Rules that move the nodes before a softmax into its options. They work backwards from the softmax, whose steps come
// in a fixed order (scale, soft cap, bias, mask), so a node folds only while every earlier step is still unused.
//
// A folded node may have broadcast the logits. The softmax then reads them through a view of the output's shape.
#include <cmath>
#include <tuple>

#include "src/operators/datatype.h"
#include "src/subgraph/passes/passes.h"
#include "src/subgraph/passes/rewrite.h"

namespace smx::subgraph {
namespace {

bool has_input(const Node& softmax, SoftmaxInput slot) { return softmax.inputs[slot] != kNone; }

// So far from overflow and underflow that regrouping such factors changes only rounding.
bool is_moderate(double factor) { return std::abs(factor) >= 0x1p-30 && std::abs(factor) <= 0x1p30; }

// Whether an element-wise node's output holds each of its numbers exactly.
bool keeps_precision(const Graph& graph, const Node& node) {
  const smx_datatype result = graph.values[node.outputs[0]].datatype;
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
    return id == kNone || graph.values[id].datatype == smx_datatype_bool || widens(graph.values[id].datatype, result);
  });
}

// The node of this type that computes a softmax's logits and nothing else.
Node* logits_producer(Graph& graph, const Node& softmax, smx_node_type type) {
  if (softmax.type != smx_node_type_softmax) return nullptr;
  Node* producer = private_producer_of(graph, softmax.inputs[kLogits], type);
  return producer != nullptr && keeps_precision(graph, *producer) ? producer : nullptr;
}

void set_mask(Graph& graph, Node& softmax, const Node& select, size_t kept_slot, smx_mask_mode mode, double value) {
  set_input(graph, softmax, kMask, select.inputs[kCondition]);
  softmax.flags = (softmax.flags & ~SMX_FLAG_INVERT_MASK) | (kept_slot == kIfFalse ? SMX_FLAG_INVERT_MASK : 0);
  softmax.softmax.mask_mode = mode;
  softmax.softmax.mask_value = value;
}

// The number that a select gives where it does not take its input at `kept_slot`.
std::optional<double> fill_of(const Graph& graph, const Node& select, size_t kept_slot) {
  return scalar_of(graph.values[select.inputs[kIfTrue + kIfFalse - kept_slot]]);
}

// Folds an addend of the form select(mask, 0, number).
bool fold_additive_mask(Graph& graph, Node& softmax, ValueId addend, double sign) {
  Node* select = producer_of(graph, addend, smx_node_type_select);
  if (select == nullptr || has_input(softmax, kMask) || !keeps_precision(graph, *select)) return false;
  const size_t kept_slot = is_zero(graph.values[select->inputs[kIfTrue]]) ? kIfTrue : kIfFalse;
  const std::optional<double> fill = fill_of(graph, *select, kept_slot);
  if (!fill || !is_zero(graph.values[select->inputs[kept_slot]])) return false;
  set_mask(graph, softmax, *select, kept_slot, smx_mask_mode_add, sign * *fill);
  return true;
}

// Either side of a sum is right as the logits. The better one is the larger, and then the one with more to fold.
auto merit_as_logits(Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  const Node* select = producer_of(graph, id, smx_node_type_select);
  const bool is_mask = select != nullptr && fill_of(graph, *select, kIfTrue) && fill_of(graph, *select, kIfFalse);
  const size_t long_dims = value.shape.rank - std::count(value.shape.begin(), value.shape.end(), 1);
  return std::tuple(!is_mask, long_dims, !value.is_static(), value.producer != kNone && value.uses == 1);
}

}  // namespace

// softmax(x * c), softmax(x / c).
bool fold_scale(Graph& graph, Node& node) {
  Node* product = logits_producer(graph, node, smx_node_type_multiply);
  Node* producer = product != nullptr ? product : logits_producer(graph, node, smx_node_type_divide);
  if (producer == nullptr) return false;
  const size_t constant_slot = product != nullptr && !scalar_of(graph.values[product->inputs[1]]) ? 0 : 1;
  const double constant = scalar_of(graph.values[producer->inputs[constant_slot]]).value_or(0);
  if (!is_moderate(constant)) return false;

  const double later = scale_of(node), scale = product != nullptr ? later * constant : later / constant;
  const double cap = node.softmax.soft_cap;
  // Growing and then shrinking can overflow where one step would not. Under a cap both saturate alike.
  const bool hides_overflow = std::abs(scale) > std::abs(later) && std::abs(later) < 1 && cap == 0;
  if (!is_moderate(scale) || hides_overflow || (cap != 0 && !is_moderate(cap))) return false;
  node.softmax.scale = scale;
  node.softmax.temperature = 1;
  return absorb_producer(graph, node, *producer, 1 - constant_slot);
}

// softmax(c * tanh(x)), where c is already the scale: c * tanh(x) is |c| * tanh(c * x / |c|).
bool fold_soft_cap(Graph& graph, Node& node) {
  Node* tanh = logits_producer(graph, node, smx_node_type_tanh);
  if (tanh == nullptr || node.softmax.soft_cap != 0 || !is_moderate(scale_of(node))) return false;
  node.softmax.soft_cap = std::abs(scale_of(node));
  return absorb_producer(graph, node, *tanh, 0);
}

// softmax(x + bias), and softmax(x + select(mask, 0, c)) with either sign.
bool fold_addend(Graph& graph, Node& node) {
  Node* sum = logits_producer(graph, node, smx_node_type_add);
  Node* producer = sum != nullptr ? sum : logits_producer(graph, node, smx_node_type_subtract);
  if (producer == nullptr || scales_or_caps(node) || has_input(node, kBias)) return false;
  const size_t logits_slot =
      sum != nullptr && merit_as_logits(graph, sum->inputs[1]) > merit_as_logits(graph, sum->inputs[0]) ? 1 : 0;
  const ValueId addend = producer->inputs[1 - logits_slot];
  if (!fold_additive_mask(graph, node, addend, sum != nullptr ? 1 : -1)) {
    if (sum == nullptr) return false;
    set_input(graph, node, kBias, addend);
    // With no bias the two fills were the same.
    if (node.softmax.mask_mode == smx_mask_mode_fill_before_bias) node.softmax.mask_mode = smx_mask_mode_fill;
  }
  return absorb_producer(graph, node, *producer, logits_slot);
}

// softmax(select(mask, x, c)).
bool fold_fill(Graph& graph, Node& node) {
  Node* select = logits_producer(graph, node, smx_node_type_select);
  if (select == nullptr || scales_or_caps(node) || has_input(node, kMask)) return false;
  const size_t kept_slot = fill_of(graph, *select, kIfTrue) ? kIfTrue : kIfFalse;
  const std::optional<double> fill = fill_of(graph, *select, kept_slot);
  if (!fill) return false;
  const smx_mask_mode mode = has_input(node, kBias) ? smx_mask_mode_fill_before_bias : smx_mask_mode_fill;
  set_mask(graph, node, *select, kept_slot, mode, *fill);
  return absorb_producer(graph, node, *select, kept_slot);
}

// A widening cast before any node that normalises, or a dequantisation before a softmax.
bool fold_input_conversion(Graph& graph, Node& node) {
  const bool normalises = node.has_axis() || node.type == smx_node_type_softmax_top_k;
  const bool has_gradient = node.type == smx_node_type_cross_entropy && node.outputs[kGradient] != kNone;
  if (!normalises || has_gradient) return false;
  Node* convert = private_producer_of(graph, node.inputs[kLogits], smx_node_type_convert);
  if (convert == nullptr) return false;
  const bool dequantises = node.type == smx_node_type_softmax &&
                           kQuantizedTypes.contains(graph.values[convert->inputs[0]].datatype) &&
                           graph.values[convert->outputs[0]].datatype == smx_datatype_fp32;
  return (dequantises || keeps_precision(graph, *convert)) && absorb_producer(graph, node, *convert, 0);
}

}  // namespace smx::subgraph
