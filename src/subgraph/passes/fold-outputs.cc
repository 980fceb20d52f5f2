// Rules that merge a node into the softmax before it.
#include "src/operators/datatype.h"
#include "src/subgraph/passes/passes.h"
#include "src/subgraph/passes/rewrite.h"

namespace smx::subgraph {
namespace {

smx_datatype input_type(const Graph& graph, const Node& node) { return graph.values[node.inputs[0]].datatype; }
smx_datatype output_type(const Graph& graph, const Node& node) { return graph.values[node.outputs[0]].datatype; }

// The softmax that computes a node's input and nothing else.
Node* feeding_softmax(Graph& graph, const Node& node, smx_node_type expected) {
  return node.type == expected ? private_producer_of(graph, node.inputs[0], smx_node_type_softmax) : nullptr;
}

// Whether the softmax that feeds `node` can write the node's output type, with nothing but rounding changed.
bool can_skip_intermediate(const Graph& graph, const Node& softmax, const Node& node) {
  const smx_datatype intermediate = input_type(graph, node);
  const bool can_overflow = softmax.has(SMX_FLAG_LOG) && intermediate == smx_datatype_fp16;
  return intermediate == output_type(graph, node) ? kFloatTypes.contains(intermediate)
                                                  : kNarrowFloatTypes.contains(intermediate) && !can_overflow &&
                                                        output_type(graph, node) != smx_datatype_fp64;
}

// Whether each output element comes from the input element at the same place, and from no other tensor.
bool reads_only_logits(const Graph& graph, const Node& softmax) {
  return std::count(softmax.inputs.begin(), softmax.inputs.end(), kNone) == kMaxInputs - 1 && !has_bounds(softmax) &&
         graph.values[softmax.inputs[kLogits]].shape.rank == graph.values[softmax.outputs[0]].shape.rank;
}

}  // namespace

// convert(softmax(x)): a cast or a quantisation.
bool fold_output_conversion(Graph& graph, Node& node) {
  Node* softmax = feeding_softmax(graph, node, smx_node_type_convert);
  if (softmax == nullptr || !can_skip_intermediate(graph, *softmax, node)) return false;
  return absorb_consumer(graph, *softmax, node);
}

// log(softmax(x)).
bool fold_log(Graph& graph, Node& node) {
  Node* softmax = feeding_softmax(graph, node, smx_node_type_log);
  // A guarded NaN row is zeros in log-softmax too, where its logarithm would be -inf.
  if (softmax == nullptr || softmax->has(SMX_FLAG_LOG | SMX_FLAG_NAN_ROWS_ZERO)) return false;
  if (!can_skip_intermediate(graph, *softmax, node)) return false;
  softmax->flags |= SMX_FLAG_LOG;
  return absorb_consumer(graph, *softmax, node);
}

// select(is_nan(y), 0, y), where y is a softmax. One NaN there means a whole row of them.
bool fold_nan_guard(Graph& graph, Node& node) {
  if (node.type != smx_node_type_select || !is_zero(graph.values[node.inputs[kIfTrue]])) return false;
  const ValueId guarded = node.inputs[kIfFalse];
  Node* is_nan = private_producer_of(graph, node.inputs[kCondition], smx_node_type_is_nan);
  Node* softmax = producer_of(graph, guarded, smx_node_type_softmax);
  if (is_nan == nullptr || softmax == nullptr || is_nan->inputs[0] != guarded) return false;
  const Value &before = graph.values[guarded], &after = graph.values[node.outputs[0]];
  if (before.uses != 2 || before.shape.rank != after.shape.rank) return false;
  if (!kFloatTypes.contains(before.datatype) || before.datatype != after.datatype) return false;
  softmax->flags |= SMX_FLAG_NAN_ROWS_ZERO;
  remove_node(graph, *is_nan);
  return absorb_consumer(graph, *softmax, node);
}

// top_k(softmax(x)), for a softmax with no options.
bool fold_top_k(Graph& graph, Node& node) {
  Node* softmax = feeding_softmax(graph, node, smx_node_type_top_k);
  if (softmax == nullptr || !reads_only_logits(graph, *softmax) || !is_along_last_axis(graph, *softmax)) return false;
  if (softmax->has(SMX_FLAG_LOG | SMX_FLAG_NAN_ROWS_ZERO) || scales_or_caps(*softmax)) return false;
  if (!kNarrowFloatTypes.contains(input_type(graph, *softmax))) return false;
  softmax->type = smx_node_type_softmax_top_k;
  softmax->flags = (softmax->flags & SMX_FLAG_MASKED_ROWS_NAN) | node.flags;
  softmax->k = node.k;
  return absorb_consumer(graph, *softmax, node);
}

// transpose(softmax(transpose(x))), where the second transpose undoes the first.
bool fold_transposes(Graph& graph, Node& node) {
  Node* softmax = feeding_softmax(graph, node, smx_node_type_transpose);
  if (softmax == nullptr || !reads_only_logits(graph, *softmax) || node.shape.rank == 0) return false;
  if (softmax->has(SMX_FLAG_FLATTEN_FROM_AXIS) && !is_along_last_axis(graph, *softmax)) return false;
  Node* first = private_producer_of(graph, softmax->inputs[kLogits], smx_node_type_transpose);
  if (first == nullptr) return false;
  for (size_t i = 0; i < node.shape.rank; ++i) {
    if (first->shape.dims[node.shape.dims[i]] != i) return false;
  }
  softmax->axis = static_cast<int32_t>(first->shape.dims[softmax->axis]);
  softmax->flags &= ~SMX_FLAG_FLATTEN_FROM_AXIS;
  absorb_consumer(graph, *softmax, node);
  return absorb_producer(graph, *softmax, *first, 0);
}

}  // namespace smx::subgraph
