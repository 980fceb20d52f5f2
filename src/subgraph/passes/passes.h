// The optimiser. A rewrite may change rounding and nothing else, whatever shapes the runtime is given later; so it may
// rely on ranks, types and static values, but on no other dimension.
#pragma once

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// Rewrites a scheduled graph into the nodes that will run, and gives each value its storage.
void optimize(Graph& graph, bool fuse);

// Each rule looks at one node and says whether it changed anything. These take over what computes a node's input:
bool fold_scale(Graph& graph, Node& node);
bool fold_soft_cap(Graph& graph, Node& node);
bool fold_addend(Graph& graph, Node& node);
bool fold_fill(Graph& graph, Node& node);
bool fold_input_conversion(Graph& graph, Node& node);
bool turn_mask_into_bounds(Graph& graph, Node& node);

// These merge a node into the softmax that feeds it:
bool fold_output_conversion(Graph& graph, Node& node);
bool fold_log(Graph& graph, Node& node);
bool fold_nan_guard(Graph& graph, Node& node);
bool fold_top_k(Graph& graph, Node& node);
bool fold_transposes(Graph& graph, Node& node);

// Removes each reshape and transpose whose two values can share memory.
void turn_copies_into_views(Graph& graph);

}  // namespace smx::subgraph
