#include "src/subgraph/signatures.h"

#include <iterator>

#include "src/operators/datatype.h"
#include "src/platform/error.h"

namespace smx::subgraph {
namespace {

constexpr uint32_t kOptional = 1 << smx_datatype_invalid;
constexpr uint32_t kNarrowFloat = kNarrowFloatTypes.members, kFloat = kFloatTypes.members;
constexpr uint32_t kNumber = kNumberTypes.members, kIndex = kIndexTypes.members, kBool = kBoolType.members;
constexpr uint32_t kAny = kNumber | kIndex | kBool;

constexpr Signature unary(const char* name, uint32_t input, uint32_t output) {
  return {name, 0, {{"input", input}}, {{"output", output}}};
}

constexpr Signature binary(const char* name) {
  return {name, 0, {{"input1", kNumber}, {"input2", kNumber}}, {{"output", kNumber}}};
}

// In the order of smx_node_type.
constexpr Signature kSignatures[] = {
    {"softmax",
     SMX_FLAG_LOG | SMX_FLAG_FLATTEN_FROM_AXIS | SMX_FLAG_MASKED_ROWS_NAN | SMX_FLAG_NAN_ROWS_ZERO | SMX_FLAG_CAUSAL |
         SMX_FLAG_INVERT_MASK,
     {{"input", kNumber},
      {"bias", kFloat | kOptional},
      {"mask", kBool | kOptional},
      {"lengths", kIndex | kOptional},
      {"offsets", kIndex | kOptional},
      {"sinks", kFloat | kOptional}},
     {{"output", kNumber}}},
    {"logsumexp", SMX_FLAG_FLATTEN_FROM_AXIS | SMX_FLAG_KEEP_DIMS, {{"input", kFloat}}, {{"output", kFloat}}},
    {"cross_entropy",
     SMX_FLAG_IGNORE_INDEX,
     {{"logits", kFloat}, {"targets", kIndex}, {"weights", kFloat | kOptional}},
     {{"loss", kFloat}, {"gradient", kFloat | kOptional}}},
    {"softmax_top_k",
     SMX_FLAG_RENORMALIZE | SMX_FLAG_MASKED_ROWS_NAN,
     {{"logits", kNarrowFloat}},
     {{"probabilities", kNarrowFloat}, {"indices", kIndex}}},
    {"top_k", SMX_FLAG_RENORMALIZE, {{"input", kNarrowFloat}}, {{"values", kNarrowFloat}, {"indices", kIndex}}},
    binary("add"),
    binary("subtract"),
    binary("multiply"),
    binary("divide"),
    {"select", 0, {{"condition", kBool}, {"if_true", kNumber}, {"if_false", kNumber}}, {{"output", kNumber}}},
    unary("is_nan", kNumber, kBool),
    unary("tanh", kNumber, kNumber),
    unary("log", kNumber, kNumber),
    unary("convert", kNumber, kNumber),
    unary("reshape", kAny, kAny),
    unary("transpose", kAny, kAny),
};
static_assert(std::size(kSignatures) == smx_node_type_transpose + 1);

smx_status check_operands(const char* node, const Operand* operands, const smx_datatype* types, size_t count,
                          smx_status refusal) {
  for (size_t i = 0; i < count; ++i) {
    const auto type = static_cast<uint32_t>(types[i]);
    if (operands[i].name == nullptr) {
      SMX_CHECK(type == smx_datatype_invalid, refusal, "%s has no value at position %zu", node, i);
    } else if (type > smx_datatype_bool || (operands[i].types >> type & 1) == 0) {
      SMX_CHECK(type != smx_datatype_invalid, refusal, "%s: %s is missing", node, operands[i].name);
      return fail(refusal, "%s: %s cannot be %s", node, operands[i].name, type_name(types[i]));
    }
  }
  return smx_status_success;
}

}  // namespace

const Signature& signature_of(smx_node_type type) { return kSignatures[type]; }

smx_status check_types(smx_node_type type, const smx_datatype (&inputs)[kMaxInputs],
                       const smx_datatype (&outputs)[kMaxOutputs], smx_status refusal) {
  const Signature& signature = signature_of(type);
  SMX_TRY(check_operands(signature.name, signature.inputs, inputs, kMaxInputs, refusal));
  SMX_TRY(check_operands(signature.name, signature.outputs, outputs, kMaxOutputs, refusal));

  const auto keeps_type = [&](size_t output) {
    SMX_CHECK(outputs[output] == smx_datatype_invalid || outputs[output] == inputs[0], refusal,
              "%s: %s is %s but %s is %s", signature.name, signature.outputs[output].name, type_name(outputs[output]),
              signature.inputs[0].name, type_name(inputs[0]));
    return smx_status_success;
  };
  if (type == smx_node_type_reshape || type == smx_node_type_transpose) return keeps_type(0);
  if (type == smx_node_type_cross_entropy) return keeps_type(kGradient);
  if (type == smx_node_type_softmax && inputs[kOffsets] != smx_datatype_invalid) {
    SMX_CHECK(inputs[kLengths] == smx_datatype_invalid && inputs[kSinks] == smx_datatype_invalid,
              smx_status_unsupported_parameter, "softmax: offsets do not combine with lengths or sinks");
  }
  return smx_status_success;
}

}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_query_node(smx_node_type type, size_t max_num_dims, size_t num_inputs, const smx_datatype* input_types,
                          size_t num_outputs, const smx_datatype* output_types) {
  constexpr smx_status kNo = smx_status_unsupported_parameter;
  SMX_REQUIRE(input_types || num_inputs == 0, "input_types is NULL");
  SMX_REQUIRE(output_types || num_outputs == 0, "output_types is NULL");
  SMX_CHECK(static_cast<uint32_t>(type) < std::size(kSignatures), kNo, "there is no node type %d", type);
  const char* name = signature_of(type).name;
  SMX_CHECK(max_num_dims <= SMX_MAX_TENSOR_DIMS, kNo, "%s: rank %zu is above %d", name, max_num_dims,
            SMX_MAX_TENSOR_DIMS);
  SMX_CHECK(num_inputs <= kMaxInputs && num_outputs <= kMaxOutputs, kNo, "%s cannot have %zu inputs and %zu outputs",
            name, num_inputs, num_outputs);
  smx_datatype inputs[kMaxInputs] = {}, outputs[kMaxOutputs] = {};
  std::copy_n(input_types, num_inputs, inputs);
  std::copy_n(output_types, num_outputs, outputs);
  return check_types(type, inputs, outputs, kNo);
}
