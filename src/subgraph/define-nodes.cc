// Defining nodes: every check that one node allows on its own.
#include <algorithm>
#include <initializer_list>

#include "smxpack.h"
#include "src/platform/error.h"
#include "src/subgraph/graph.h"
#include "src/subgraph/shapes.h"
#include "src/subgraph/signatures.h"
#include "src/subgraph/steps.h"
#include "src/subgraph/text.h"

namespace smx::subgraph {
namespace {

Node make_node(smx_node_type type, std::initializer_list<ValueId> inputs, std::initializer_list<ValueId> outputs,
               uint32_t flags, int32_t axis = 0) {
  Node node = {.type = type, .flags = flags, .axis = axis};
  std::copy(inputs.begin(), inputs.end(), node.inputs.begin());
  std::copy(outputs.begin(), outputs.end(), node.outputs.begin());
  return node;
}

smx_status look_up_types(const Array<Value>& values, const char* node, const Operand* operands, const ValueId* ids,
                         size_t count, smx_datatype* types) {
  for (size_t i = 0; i < count; ++i) {
    types[i] = ids[i] < values.size() ? values[ids[i]].datatype : smx_datatype_invalid;
    SMX_REQUIRE(ids[i] == kNone || types[i] != smx_datatype_invalid, "%s: %s has the unknown value id %u", node,
                operands[i].name, unsigned{ids[i]});
  }
  return smx_status_success;
}

smx_status check_outputs_are_free(const Graph& graph, const Node& node) {
  const char* name = signature_of(node.type).name;
  SMX_REQUIRE(node.outputs[0] != node.outputs[1], "%s: both outputs are value %u", name, unsigned{node.outputs[0]});
  for (const unsigned id : node.outputs) {
    if (id == kNone) continue;
    const Value& value = graph.values[id];
    SMX_REQUIRE(!value.is_static(), "%s: value %u is static, so it cannot be an output", name, id);
    SMX_REQUIRE(!value.is_input(), "%s: value %u is an external input, so it cannot be an output", name, id);
    SMX_REQUIRE(value.producer == kNone, "%s: value %u would have two producers; node %u (%s) is the first", name, id,
                unsigned{value.producer}, signature_of(graph.nodes[value.producer].type).name);
  }
  return smx_status_success;
}

smx_status check_values(const Graph& graph, const Node& node) {
  const Signature& signature = signature_of(node.type);
  const Array<Value>& values = graph.values;
  smx_datatype inputs[kMaxInputs], outputs[kMaxOutputs];
  SMX_TRY(look_up_types(values, signature.name, signature.inputs, node.inputs.data(), kMaxInputs, inputs));
  SMX_TRY(look_up_types(values, signature.name, signature.outputs, node.outputs.data(), kMaxOutputs, outputs));
  SMX_TRY(check_types(node.type, inputs, outputs, smx_status_invalid_parameter));
  if (node.moves_elements()) {
    const Value &from = values[node.inputs[0]], &to = values[node.outputs[0]];
    SMX_REQUIRE(from.scale == to.scale && from.zero_point == to.zero_point,
                "%s: the input has scale %g and zero point %d, but the output %g and %d", signature.name, from.scale,
                int{from.zero_point}, to.scale, int{to.zero_point});
  }
  return check_outputs_are_free(graph, node);
}

// Shapes that depend on a rank still unknown are checked when a runtime is created.
smx_status check_shapes(const Graph& graph, const Node& node) {
  const auto lacks_rank = [&](ValueId id) { return id != kNone && graph.values[id].shape.rank == kUnknown; };
  if (std::any_of(node.inputs.begin(), node.inputs.end(), lacks_rank)) return smx_status_success;
  Shape inferred[kMaxOutputs];
  SMX_TRY(infer_shapes(node, graph.values, inferred));
  return check_declared_shapes(node, graph.values, inferred);
}

smx_status define_node(smx_subgraph_t subgraph, const Node& node) {
  SMX_REQUIRE(subgraph, "subgraph is NULL");
  const Signature& signature = signature_of(node.type);
  SMX_REQUIRE((node.flags & ~signature.flags) == 0, "%s does not take flags 0x%x", signature.name,
              unsigned{node.flags & ~signature.flags});
  Graph& graph = subgraph->graph;
  SMX_TRY(check_values(graph, node));
  SMX_TRY(check_shapes(graph, node));
  SMX_TRY(check_parameters(node, graph.values));
  SMX_TRY(graph.nodes.append(node));
  for_each_value(node.outputs, [&](ValueId id) { graph.values[id].producer = graph.nodes.size() - 1; });
  return smx_status_success;
}

smx_status define_arithmetic(smx_subgraph_t subgraph, smx_node_type type, Clamp clamp, ValueId input1, ValueId input2,
                             ValueId output, uint32_t flags) {
  SMX_REQUIRE(clamp.min <= clamp.max, "%s: output_min %g and output_max %g are no range", signature_of(type).name,
              clamp.min, clamp.max);
  Node node = make_node(type, {input1, input2}, {output}, flags);
  node.clamp = clamp;
  return define_node(subgraph, node);
}

smx_status define_top_k(smx_subgraph_t subgraph, smx_node_type type, size_t k, ValueId input, ValueId values,
                        ValueId indices, uint32_t flags) {
  SMX_REQUIRE(k < SMX_SAME_SIZE, "%s: k is %zu", signature_of(type).name, k);
  Node node = make_node(type, {input}, {values, indices}, flags);
  node.k = k;
  return define_node(subgraph, node);
}

smx_status check_plain_options(std::initializer_list<const smx_input*> tensors, const uint64_t (&reserved)[8]) {
  for (const smx_input* tensor : tensors) {
    SMX_REQUIRE(tensor->datatype == smx_datatype_invalid, "options holds a tensor; a node takes those as value ids");
  }
  SMX_REQUIRE(std::count(reserved, reserved + 8, 0) == 8, "options->reserved is not zero");
  return smx_status_success;
}

}  // namespace
}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_define_softmax(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return smx_define_softmax_nd(subgraph, -1, input_id, output_id, flags);
}

smx_status smx_define_softmax_nd(smx_subgraph_t subgraph, int32_t axis, uint32_t input_id, uint32_t output_id,
                                 uint32_t flags) {
  return smx_define_softmax_with_options(subgraph, axis, nullptr, input_id, kNone, kNone, kNone, kNone, kNone,
                                         output_id, flags);
}

smx_status smx_define_softmax_with_options(smx_subgraph_t subgraph, int32_t axis, const smx_softmax_options* options,
                                           uint32_t input_id, uint32_t bias_id, uint32_t mask_id, uint32_t lengths_id,
                                           uint32_t offsets_id, uint32_t sinks_id, uint32_t output_id, uint32_t flags) {
  const smx_softmax_options given = options != nullptr ? *options : smx_softmax_options{};
  SMX_TRY(
      check_plain_options({&given.bias, &given.mask, &given.lengths, &given.offsets, &given.sinks}, given.reserved));
  Node node = make_node(smx_node_type_softmax, {input_id, bias_id, mask_id, lengths_id, offsets_id, sinks_id},
                        {output_id}, flags | given.flags, axis);
  node.softmax = {.scale = given.scale != 0 ? given.scale : 1,
                  .temperature = given.temperature != 0 ? given.temperature : 1,
                  .soft_cap = given.soft_cap,
                  .mask_value = given.mask_value,
                  .mask_mode = given.mask_mode,
                  .query_offset = given.query_offset,
                  .window = given.window};
  return define_node(subgraph, node);
}

smx_status smx_define_logsumexp(smx_subgraph_t subgraph, int32_t axis, uint32_t input_id, uint32_t output_id,
                                uint32_t flags) {
  return define_node(subgraph, make_node(smx_node_type_logsumexp, {input_id}, {output_id}, flags, axis));
}

smx_status smx_define_cross_entropy(smx_subgraph_t subgraph, int32_t axis, const smx_cross_entropy_options* options,
                                    uint32_t logits_id, uint32_t targets_id, uint32_t weights_id, uint32_t loss_id,
                                    uint32_t gradient_id, uint32_t flags) {
  const smx_cross_entropy_options given = options != nullptr ? *options : smx_cross_entropy_options{};
  SMX_TRY(check_plain_options({&given.weights}, given.reserved));
  Node node = make_node(smx_node_type_cross_entropy, {logits_id, targets_id, weights_id}, {loss_id, gradient_id},
                        flags | given.flags, axis);
  node.cross_entropy = {given.reduction, given.ignore_index, given.label_smoothing};
  return define_node(subgraph, node);
}

smx_status smx_define_softmax_top_k(smx_subgraph_t subgraph, size_t k, uint32_t logits_id, uint32_t probabilities_id,
                                    uint32_t indices_id, uint32_t flags) {
  return define_top_k(subgraph, smx_node_type_softmax_top_k, k, logits_id, probabilities_id, indices_id, flags);
}

smx_status smx_define_top_k(smx_subgraph_t subgraph, size_t k, uint32_t input_id, uint32_t values_id,
                            uint32_t indices_id, uint32_t flags) {
  return define_top_k(subgraph, smx_node_type_top_k, k, input_id, values_id, indices_id, flags);
}

smx_status smx_define_add2(smx_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                           uint32_t input2_id, uint32_t output_id, uint32_t flags) {
  return define_arithmetic(subgraph, smx_node_type_add, {output_min, output_max}, input1_id, input2_id, output_id,
                           flags);
}

smx_status smx_define_subtract(smx_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                               uint32_t input2_id, uint32_t output_id, uint32_t flags) {
  return define_arithmetic(subgraph, smx_node_type_subtract, {output_min, output_max}, input1_id, input2_id, output_id,
                           flags);
}

smx_status smx_define_multiply2(smx_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                                uint32_t input2_id, uint32_t output_id, uint32_t flags) {
  return define_arithmetic(subgraph, smx_node_type_multiply, {output_min, output_max}, input1_id, input2_id, output_id,
                           flags);
}

smx_status smx_define_divide(smx_subgraph_t subgraph, float output_min, float output_max, uint32_t input1_id,
                             uint32_t input2_id, uint32_t output_id, uint32_t flags) {
  return define_arithmetic(subgraph, smx_node_type_divide, {output_min, output_max}, input1_id, input2_id, output_id,
                           flags);
}

smx_status smx_define_select(smx_subgraph_t subgraph, uint32_t condition_id, uint32_t if_true_id, uint32_t if_false_id,
                             uint32_t output_id, uint32_t flags) {
  return define_node(subgraph,
                     make_node(smx_node_type_select, {condition_id, if_true_id, if_false_id}, {output_id}, flags));
}

smx_status smx_define_is_nan(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_node(subgraph, make_node(smx_node_type_is_nan, {input_id}, {output_id}, flags));
}

smx_status smx_define_tanh(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_node(subgraph, make_node(smx_node_type_tanh, {input_id}, {output_id}, flags));
}

smx_status smx_define_log(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_node(subgraph, make_node(smx_node_type_log, {input_id}, {output_id}, flags));
}

smx_status smx_define_convert(smx_subgraph_t subgraph, uint32_t input_id, uint32_t output_id, uint32_t flags) {
  return define_node(subgraph, make_node(smx_node_type_convert, {input_id}, {output_id}, flags));
}

smx_status smx_define_static_reshape(smx_subgraph_t subgraph, size_t num_dims, const size_t* new_shape,
                                     uint32_t input_id, uint32_t output_id, uint32_t flags) {
  Node node = make_node(smx_node_type_reshape, {input_id}, {output_id}, flags);
  SMX_TRY(read_shape(num_dims, new_shape, node.shape));
  SMX_REQUIRE(std::count(node.shape.begin(), node.shape.end(), kUnknown) <= 1,
              "reshape: new_shape %s has more than one SMX_UNKNOWN_SIZE", ShapeText(node.shape).chars);
  return define_node(subgraph, node);
}

smx_status smx_define_static_transpose(smx_subgraph_t subgraph, size_t num_dims, const size_t* perm, uint32_t input_id,
                                       uint32_t output_id, uint32_t flags) {
  Node node = make_node(smx_node_type_transpose, {input_id}, {output_id}, flags);
  SMX_TRY(read_shape(num_dims, perm, node.shape));
  for (size_t dim = 0; dim < num_dims; ++dim) {
    SMX_REQUIRE(std::count(perm, perm + num_dims, dim) == 1, "transpose: perm %s is not a permutation",
                ShapeText(node.shape).chars);
  }
  return define_node(subgraph, node);
}
