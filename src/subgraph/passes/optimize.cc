#include <initializer_list>

#include "src/subgraph/passes/passes.h"
#include "src/subgraph/passes/rewrite.h"

namespace smx::subgraph {
namespace {

using Rule = bool (*)(Graph&, Node&);

void count_uses(Graph& graph) {
  for (Value& value : graph.values) value.uses = value.is_output() ? 1 : 0;
  for (const Node& node : graph.nodes) for_each_value(node.inputs, [&](ValueId id) { ++graph.values[id].uses; });
}

void remove_dead_nodes(Graph& graph) {
  const auto is_used = [&](ValueId id) { return id != kNone && graph.values[id].uses != 0; };
  for (Node* node = graph.nodes.end(); node != graph.nodes.begin();) {
    --node;
    if (node->type == smx_node_type_cross_entropy && !is_used(node->outputs[kGradient]))
      node->outputs[kGradient] = kNone;
    if (!node->removed && std::none_of(node->outputs.begin(), node->outputs.end(), is_used)) remove_node(graph, *node);
  }
}

// Applies the rules to each node in turn, for as long as any applies.
bool sweep(Graph& graph, std::initializer_list<Rule> rules) {
  bool changed = false;
  for (Node& node : graph.nodes) {
    const auto applies = [&](Rule rule) { return rule(graph, node); };
    while (!node.removed && std::any_of(rules.begin(), rules.end(), applies)) changed = true;
  }
  return changed;
}

void fuse_nodes(Graph& graph) {
  // Folding a pair of transposes uncovers more to fold. The limit keeps the time linear on any graph.
  constexpr int kMaxRounds = 4;
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    // Outputs go first: a softmax that takes no options can become a top-k, which saves more than any option does.
    changed = sweep(graph, {fold_output_conversion, fold_log, fold_nan_guard, fold_top_k, fold_transposes});
    changed |= sweep(graph, {fold_addend, fold_fill, fold_scale, fold_soft_cap, fold_input_conversion});
    changed |= sweep(graph, {turn_mask_into_bounds});
    remove_dead_nodes(graph);
  }
}

}  // namespace

void optimize(Graph& graph, bool fuse) {
  for (ValueId id = 0; id < graph.values.size(); ++id) graph.values[id].storage = id;
  count_uses(graph);
  remove_dead_nodes(graph);
  if (fuse) {
    fuse_nodes(graph);
    turn_copies_into_views(graph);
  }
  graph.nodes.truncate(
      std::remove_if(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.removed; }));
}

}  // namespace smx::subgraph
