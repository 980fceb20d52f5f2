// What the rules share: matching a graph, and editing it with its use counts kept right.
#pragma once

#include <optional>

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// The node that computes a value, if it is of this type and does not clamp.
Node* producer_of(Graph& graph, ValueId id, smx_node_type type);

// The same, but only if the value has one use, so that the node is not needed once that is gone.
Node* private_producer_of(Graph& graph, ValueId id, smx_node_type type);

// An element of a static value of a float type.
double static_element(const Value& value, size_t index);

// The number that a value holds, if it is static, of a float type, and has one element.
std::optional<double> scalar_of(const Value& value);

// Whether a value is such a number and is +0.
bool is_zero(const Value& value);

// Whether `from` converts to `to` exactly, and both compute in the same type. Other conversions can overflow or
// saturate, or ask for more precision, so they must stay.
bool widens(smx_datatype from, smx_datatype to);

inline double scale_of(const Node& softmax) { return softmax.softmax.scale / softmax.softmax.temperature; }
inline bool scales_or_caps(const Node& softmax) { return scale_of(softmax) != 1 || softmax.softmax.soft_cap != 0; }
inline bool has_bounds(const Node& softmax) { return softmax.has(SMX_FLAG_CAUSAL) || softmax.softmax.window != 0; }
inline bool is_along_last_axis(const Graph& graph, const Node& softmax) {
  return static_cast<size_t>(softmax.axis) + 1 == graph.values[softmax.outputs[0]].shape.rank;
}

// `id` may be kNone.
void set_input(Graph& graph, Node& node, size_t slot, ValueId id);

// Removes a node and releases its inputs.
void remove_node(Graph& graph, Node& node);

// These two finish a rule, and return true for it.
// Makes `consumer` read input `slot` of `producer` as its first input, and removes `producer`.
bool absorb_producer(Graph& graph, Node& consumer, Node& producer, size_t slot);
// Makes `producer` compute the outputs of `consumer`, and removes `consumer`.
bool absorb_consumer(Graph& graph, Node& producer, Node& consumer);

}  // namespace smx::subgraph
