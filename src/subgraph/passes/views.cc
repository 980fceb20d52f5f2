// The pass that makes reshapes and transposes free. Operators take strides, so one side of such a node can be a view of
// the other's memory. Every view is a dense tensor with its dimensions in some order, whatever their sizes.
#include "src/subgraph/passes/passes.h"

namespace smx::subgraph {
namespace {

// A transpose that moves the innermost dimension is quicker as a tiled copy: through such a view, a softmax takes up to
// ten times as long as the two together.
bool can_be_view(const Node& node) {
  if (node.removed || !node.moves_elements()) return false;
  return node.type == smx_node_type_reshape || node.shape.rank == 0 || node.shape.end()[-1] == node.shape.rank - 1;
}

// Lets the producer of the node's input write straight into an external output.
void view_input_in_output(Graph& graph, Node& node) {
  Value& input = graph.values[node.inputs[0]];
  const Value& output = graph.values[node.outputs[0]];
  const bool is_unplaced = input.producer != kNone && !input.is_external() && input.storage == node.inputs[0];
  if (!is_unplaced || !graph.values[output.storage].is_external()) return;
  if (node.type == smx_node_type_transpose) {
    // A reshape's output stays row-major, so that it can always be written in its input's shape.
    if (graph.nodes[input.producer].type == smx_node_type_reshape) return;
    for (size_t i = 0; i < node.shape.rank; ++i) input.order[i] = node.shape.dims[output.order[i]];
  }
  input.storage = output.storage;
  node.removed = true;
}

// Lets the consumers of the node's output read its input.
void view_output_in_input(Graph& graph, Node& node) {
  const Value& input = graph.values[node.inputs[0]];
  Value& output = graph.values[node.outputs[0]];
  if (graph.values[output.storage].is_external()) return;
  if (node.type == smx_node_type_transpose) {
    for (size_t i = 0; i < node.shape.rank; ++i) {
      output.order[i] = std::find(node.shape.begin(), node.shape.end(), input.order[i]) - node.shape.begin();
    }
  } else if (!input.is_row_major()) {
    return;
  }
  output.storage = input.storage;
  node.removed = true;
}

}  // namespace

void turn_copies_into_views(Graph& graph) {
  for (Node* node = graph.nodes.end(); node != graph.nodes.begin();) {
    if (--node; can_be_view(*node)) view_input_in_output(graph, *node);
  }
  for (Node& node : graph.nodes) {
    if (can_be_view(node)) view_output_in_input(graph, node);
  }
}

}  // namespace smx::subgraph
