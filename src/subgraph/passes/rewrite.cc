#include "src/subgraph/passes/rewrite.h"

#include <cmath>

#include "src/operators/element.h"

namespace smx::subgraph {

Node* producer_of(Graph& graph, ValueId id, smx_node_type type) {
  const uint32_t index = graph.values[id].producer;
  if (index == kNone || graph.nodes[index].type != type) return nullptr;
  Node& node = graph.nodes[index];
  return node.is_arithmetic() && node.clamp.limits() ? nullptr : &node;
}

Node* private_producer_of(Graph& graph, ValueId id, smx_node_type type) {
  return graph.values[id].uses == 1 ? producer_of(graph, id, type) : nullptr;
}

double static_element(const Value& value, size_t index) {
  return float_at({static_cast<std::byte*>(const_cast<void*>(value.static_data)), value.datatype}, index);
}

std::optional<double> scalar_of(const Value& value) {
  if (!value.is_static() || !kFloatTypes.contains(value.datatype) || value.shape.elements() != 1) return std::nullopt;
  return static_element(value, 0);
}

bool is_zero(const Value& value) {
  const double number = scalar_of(value).value_or(1);
  return number == 0 && !std::signbit(number);
}

bool widens(smx_datatype from, smx_datatype to) {
  return kFloatTypes.contains(from) && (from == to || (to == smx_datatype_fp32 && from != smx_datatype_fp64));
}

void set_input(Graph& graph, Node& node, size_t slot, ValueId id) {
  if (id != kNone) ++graph.values[id].uses;
  if (node.inputs[slot] != kNone) --graph.values[node.inputs[slot]].uses;
  node.inputs[slot] = id;
}

void remove_node(Graph& graph, Node& node) {
  for_each_value(node.inputs, [&](ValueId id) { --graph.values[id].uses; });
  node.removed = true;
}

bool absorb_producer(Graph& graph, Node& consumer, Node& producer, size_t slot) {
  set_input(graph, consumer, 0, producer.inputs[slot]);
  remove_node(graph, producer);
  return true;
}

bool absorb_consumer(Graph& graph, Node& producer, Node& consumer) {
  producer.outputs = consumer.outputs;
  for_each_value(producer.outputs, [&](ValueId id) { graph.values[id].producer = &producer - graph.nodes.begin(); });
  remove_node(graph, consumer);
  return true;
}

}  // namespace smx::subgraph
