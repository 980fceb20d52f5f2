// Every mistake gets a status and a message that names it, and changes nothing.
#include <gtest/gtest.h>

#include <cmath>

#include "test/support/accuracy.h"
#include "test/support/model.h"

namespace smx::test {
namespace {

constexpr uint32_t kIn = SMX_VALUE_FLAG_EXTERNAL_INPUT, kOut = SMX_VALUE_FLAG_EXTERNAL_OUTPUT;
constexpr smx_status kUnsupported = smx_status_unsupported_parameter, kBadState = smx_status_invalid_state;
constexpr size_t kUnknown = SMX_UNKNOWN_SIZE;

class Validation : public testing::Test {
 protected:
  Validation() { SMX_EXPECT_OK(smx_create_subgraph(2, 0, &graph)); }
  ~Validation() override {
    smx_delete_runtime(runtime);
    smx_delete_subgraph(graph);
  }

  smx_status try_value(const Shape& shape, uint32_t flags = 0, smx_datatype type = kF32, Id external_id = kAbsent,
                       const void* data = nullptr) {
    return smx_define_tensor_value(graph, type, shape.size(), shape.data(), data, external_id, flags, &last_);
  }
  Id value(const Shape& shape, uint32_t flags = 0, smx_datatype type = kF32) {
    SMX_EXPECT_OK(try_value(shape, flags, type));
    return last_;
  }
  Id shapeless(uint32_t flags = 0) {
    SMX_EXPECT_OK(smx_define_tensor_value(graph, kF32, kUnknown, nullptr, nullptr, kAbsent, flags, &last_));
    return last_;
  }
  smx_status add(Id a, Id b, Id sum) { return smx_define_add2(graph, -INFINITY, INFINITY, a, b, sum, 0); }
  smx_status create(uint32_t flags = 0) { return smx_create_runtime_v2(graph, nullptr, flags, &runtime); }
  smx_status reshape(Id id, const Shape& shape) {
    return smx_reshape_external_value(runtime, id, shape.size(), shape.data());
  }
  smx_status setup(std::initializer_list<smx_external_value> buffers) {
    return smx_setup_runtime(runtime, buffers.size(), buffers.begin());
  }

  smx_subgraph_t graph = nullptr;
  smx_runtime_t runtime = nullptr;
  float memory[16] = {};

 private:
  Id last_ = kAbsent;
};

TEST_F(Validation, NullHandles) {
  EXPECT_TRUE(refused(smx_create_subgraph(0, 0, nullptr), {"subgraph_out"}));
  EXPECT_TRUE(refused(smx_define_softmax(nullptr, 0, 1, 0), {"subgraph is NULL"}));
  EXPECT_TRUE(refused(smx_create_runtime(graph, nullptr), {"runtime_out"}));
  EXPECT_TRUE(refused(smx_invoke_runtime(nullptr), {"runtime is NULL"}));
  SMX_EXPECT_OK(smx_delete_subgraph(nullptr));
  SMX_EXPECT_OK(smx_delete_runtime(nullptr));
}

TEST_F(Validation, Values) {
  Id id = 0;
  EXPECT_TRUE(refused(try_value(Shape(9, 1)), {"num_dims is 9"}, kUnsupported));
  EXPECT_TRUE(refused(try_value({1}, 0, kQS8), {"qint8"}, kUnsupported));
  EXPECT_TRUE(refused(try_value({SIZE_MAX / 4, 0, 8}), {"too many elements"}));
  EXPECT_TRUE(refused(try_value({1}, 4), {"flags 0x4"}));
  EXPECT_TRUE(refused(try_value({1}, kIn, kF32, 2), {"external_id 2"}));
  EXPECT_TRUE(refused(try_value({1}, kOut, kF32, 0, memory), {"static", "external output"}));
  EXPECT_TRUE(refused(try_value({kUnknown}, 0, kF32, 0, memory), {"static", "SMX_UNKNOWN_SIZE"}));
  EXPECT_TRUE(refused(try_value({1}, 0, kF32, 0, reinterpret_cast<char*>(memory) + 1), {"aligned"}));
  EXPECT_TRUE(refused(smx_define_tensor_value(graph, kF32, kUnknown, nullptr, nullptr, 0, kIn, &id), {"rank"}));
  EXPECT_TRUE(refused(smx_define_quantized_tensor_value(graph, kQS8, 0, -1, 0, nullptr, nullptr, 0, 0, &id), {"-1"}));
  EXPECT_TRUE(refused(smx_define_quantized_tensor_value(graph, kQS8, 200, 1, 0, nullptr, nullptr, 0, 0, &id), {"200"}));
  SMX_EXPECT_OK(try_value({1}, kIn, kF32, 0));
  EXPECT_TRUE(refused(try_value({1}, kIn, kF32, 0), {"value 0 is already defined"}));
  EXPECT_EQ(value({1}), 2U);
}

TEST_F(Validation, AStaticValueFlaggedAsAnInputNeedsNoBuffer) {
  const float logits[] = {3, 3};
  SMX_ASSERT_OK(try_value({2}, kIn, kF32, 0, logits));
  const Id y = value({2}, kOut);
  SMX_ASSERT_OK(smx_define_softmax(graph, 0, y, 0));
  SMX_ASSERT_OK(create());
  SMX_ASSERT_OK(setup({{y, memory}}));
  SMX_ASSERT_OK(smx_invoke_runtime(runtime));
  EXPECT_EQ(memory[1], 0.5);
}

TEST_F(Validation, IdsTypesAndFlags) {
  const Id x = value({2, 3}, kIn), y = value({2, 3}, kOut), flag = value({2, 3}, 0, kBool);
  EXPECT_TRUE(refused(smx_define_softmax(graph, 77, y, 0), {"softmax", "input", "unknown value id 77"}));
  EXPECT_TRUE(refused(smx_define_softmax(graph, x, 1, 0), {"output", "unknown value id 1"}));
  EXPECT_TRUE(refused(smx_define_softmax(graph, kAbsent, y, 0), {"input is missing"}));
  EXPECT_TRUE(refused(smx_define_softmax(graph, flag, y, 0), {"input cannot be bool"}));
  EXPECT_TRUE(refused(smx_define_softmax(graph, x, y, SMX_FLAG_RENORMALIZE), {"flags 0x4000"}));
  EXPECT_TRUE(refused(smx_define_select(graph, x, x, x, y, 0), {"condition cannot be fp32"}));
  EXPECT_TRUE(refused(smx_define_add2(graph, 1, NAN, x, x, y, 0), {"output_max"}));
  SMX_EXPECT_OK(smx_define_softmax(graph, x, y, 0));
  SMX_EXPECT_OK(create());
}

TEST_F(Validation, Options) {
  const Id x = value({2, 3}, kIn), y = value({2, 3}, kOut);
  const auto define = [&](const smx_softmax_options& options, Id bias = kAbsent) {
    return smx_define_softmax_with_options(graph, -1, &options, x, bias, kAbsent, kAbsent, kAbsent, kAbsent, y, 0);
  };
  EXPECT_TRUE(refused(define({.scale = kNaN}), {"scale"}));
  EXPECT_TRUE(refused(define({.bias = {kF32}}), {"value ids"}));
  EXPECT_TRUE(refused(define({.reserved = {1}}), {"reserved"}));
  EXPECT_TRUE(refused(define({}, value({2}, kIn)), {"bias", "[2]", "[2,3]"}));
  const smx_cross_entropy_options smoothing = {.label_smoothing = 2};
  const Id targets = value({2}, kIn, kI32), loss = value({});
  EXPECT_TRUE(refused(smx_define_cross_entropy(graph, 1, &smoothing, x, targets, kAbsent, loss, kAbsent, 0),
                      {"label_smoothing"}));
  EXPECT_TRUE(refused(smx_define_cross_entropy(graph, 0, nullptr, x, targets, kAbsent, loss, kAbsent, 0),
                      {"targets", "[2]", "[3]"}));
}

TEST_F(Validation, Shapes) {
  const Id x = value({2, 3}, kIn), y = value({3, 2}, kOut);
  const size_t seven[] = {7}, twice[] = {1, 1}, unknowns[] = {kUnknown, kUnknown};
  EXPECT_TRUE(refused(smx_define_softmax(graph, x, y, 0), {"shape [3,2]", "shape [2,3]"}));
  EXPECT_TRUE(refused(smx_define_softmax_nd(graph, 2, x, shapeless(), 0), {"axis 2"}));
  EXPECT_TRUE(refused(smx_define_softmax_nd(graph, -3, x, shapeless(), 0), {"axis -3"}));
  EXPECT_TRUE(refused(add(x, y, shapeless()), {"[3,2]", "broadcast", "[2,3]"}));
  EXPECT_TRUE(refused(smx_define_static_reshape(graph, 1, seven, x, shapeless(), 0), {"[2,3]", "[7]"}));
  EXPECT_TRUE(refused(smx_define_static_reshape(graph, 2, unknowns, x, y, 0), {"more than one"}));
  EXPECT_TRUE(refused(smx_define_static_transpose(graph, 2, twice, x, y, 0), {"[1,1]", "permutation"}));
  EXPECT_TRUE(refused(smx_define_top_k(graph, 4, x, shapeless(), value({2, 4}, 0, kI32), 0), {"k = 4"}));
}

TEST_F(Validation, ShapesThatMeetOnlyInTheWholeGraph) {
  const Id middle = shapeless();
  SMX_ASSERT_OK(smx_define_softmax(graph, middle, value({4}, kOut), 0));
  SMX_ASSERT_OK(smx_define_tanh(graph, value({5}, kIn), middle, 0));
  EXPECT_TRUE(refused(create(), {"softmax", "[4]", "[5]"}));
}

TEST_F(Validation, TwoProducers) {
  const Id x = value({3}, kIn), y = value({3}, kOut);
  SMX_ASSERT_OK(smx_define_softmax(graph, x, y, 0));
  EXPECT_TRUE(refused(smx_define_tanh(graph, x, y, 0), {"value 3", "two producers", "softmax"}));
  EXPECT_TRUE(refused(smx_define_tanh(graph, y, x, 0), {"value 2", "external input"}));
}

TEST_F(Validation, NoProducer) {
  const Id middle = value({3}), y = value({3}, kOut);
  EXPECT_TRUE(refused(create(), {"value 3", "no producer"}));
  SMX_ASSERT_OK(smx_define_softmax(graph, middle, y, 0));
  EXPECT_TRUE(refused(create(), {"value 2", "no producer"}));
  EXPECT_EQ(runtime, nullptr);
  SMX_ASSERT_OK(smx_define_tanh(graph, value({3}, kIn), middle, 0));
  SMX_EXPECT_OK(create());
}

TEST_F(Validation, Cycle) {
  const Id a = value({3}), b = value({3}, kOut);
  SMX_ASSERT_OK(add(value({3}, kIn), b, a));
  SMX_ASSERT_OK(smx_define_softmax(graph, a, b, 0));
  EXPECT_TRUE(refused(create(), {"cycle", "value 2"}));
}

TEST_F(Validation, RuntimeFlags) {
  EXPECT_TRUE(refused(create(SMX_FLAG_LOG), {"flags 0x100"}));
  EXPECT_TRUE(refused(create(SMX_FLAG_FORCE_FP16_INFERENCE), {"FP16"}, kUnsupported));
  SMX_EXPECT_OK(create(SMX_FLAG_FP16_INFERENCE | SMX_FLAG_SPARSE_INFERENCE | SMX_FLAG_YIELD_WORKERS));
}

TEST_F(Validation, Buffers) {
  const Id x = value({4}, kIn), middle = value({4}), y = value({4}, kOut);
  SMX_ASSERT_OK(smx_define_softmax(graph, x, middle, 0));
  SMX_ASSERT_OK(add(middle, x, y));
  SMX_ASSERT_OK(create());
  EXPECT_TRUE(refused(smx_invoke_runtime(runtime), {"before smx_setup_runtime"}, kBadState));
  EXPECT_TRUE(refused(setup({{x, memory}}), {"value 4", "no buffer"}));
  EXPECT_TRUE(refused(setup({{y, memory + 4}}), {"value 2", "no buffer"}));
  EXPECT_TRUE(refused(setup({{middle, memory}}), {"value 3", "not an external"}));
  EXPECT_TRUE(refused(setup({{x, memory}, {y, memory + 3}}), {"2 and 4", "overlap"}));
  EXPECT_TRUE(refused(setup({{x, memory}, {y, reinterpret_cast<char*>(memory + 8) + 1}}), {"value 4", "aligned"}));
  EXPECT_TRUE(refused(smx_invoke_runtime(runtime), {"before smx_setup_runtime"}, kBadState));
}

TEST_F(Validation, Reshaping) {
  const Id a = value({kUnknown}, kIn), b = value({kUnknown}, kIn), sum = shapeless(kOut);
  size_t rank = 0, dims[SMX_MAX_TENSOR_DIMS];
  SMX_ASSERT_OK(add(a, b, sum));
  SMX_ASSERT_OK(create());
  EXPECT_TRUE(refused(setup({}), {"smx_reshape_runtime"}, kBadState));
  EXPECT_TRUE(refused(smx_get_external_value_shape(runtime, sum, &rank, dims), {"smx_reshape_runtime"}, kBadState));
  EXPECT_TRUE(refused(reshape(a, {2, 2}), {"rank 1", "num_dims is 2"}));
  EXPECT_TRUE(refused(reshape(a, {kUnknown}), {"SMX_UNKNOWN_SIZE"}));
  EXPECT_TRUE(refused(reshape(sum, {2}), {"output"}));
  SMX_ASSERT_OK(reshape(a, {2}));
  EXPECT_TRUE(refused(smx_reshape_runtime(runtime), {"value 3", "[?]"}, kBadState));
  SMX_ASSERT_OK(reshape(b, {3}));
  EXPECT_TRUE(refused(smx_reshape_runtime(runtime), {"add", "[3]", "[2]"}));

  SMX_ASSERT_OK(reshape(b, {2}));
  SMX_ASSERT_OK(smx_reshape_runtime(runtime));
  SMX_ASSERT_OK(setup({{a, memory}, {b, memory}, {sum, memory + 4}}));
  // The old buffers may be too small for new shapes.
  SMX_ASSERT_OK(reshape(b, {1}));
  EXPECT_TRUE(refused(smx_invoke_runtime(runtime), {"smx_reshape_runtime"}, kBadState));
  SMX_ASSERT_OK(smx_reshape_runtime(runtime));
  EXPECT_TRUE(refused(setup({{b, memory}}), {"no buffer"}));
}

smx_status query(smx_node_type type, std::initializer_list<smx_datatype> inputs,
                 std::initializer_list<smx_datatype> outputs, size_t rank = 4) {
  return smx_query_node(type, rank, inputs.size(), inputs.begin(), outputs.size(), outputs.begin());
}

TEST(Query, SaysWhyANodeIsNotSupported) {
  SMX_EXPECT_OK(query(smx_node_type_softmax, {kF16}, {kF32}));
  SMX_EXPECT_OK(query(smx_node_type_softmax, {kF32, smx_datatype_invalid, kBool}, {kQS8}));
  SMX_EXPECT_OK(query(smx_node_type_transpose, {kI64}, {kI64}));
  EXPECT_TRUE(refused(query(smx_node_type_softmax, {kF32}, {kF32}, 9), {"rank 9"}, kUnsupported));
  EXPECT_TRUE(refused(query(smx_node_type_add, {kI64, kI64}, {kI64}), {"add", "int64"}, kUnsupported));
  EXPECT_TRUE(refused(query(smx_node_type_add, {kF32}, {kF32}), {"input2 is missing"}, kUnsupported));
  EXPECT_TRUE(refused(query(smx_node_type_tanh, {kF32, kF32}, {kF32}), {"position 1"}, kUnsupported));
  EXPECT_TRUE(refused(query(smx_node_type_top_k, {kF64}, {kF64, kI64}), {"fp64"}, kUnsupported));
  EXPECT_TRUE(refused(query(smx_node_type_reshape, {kF32}, {kF16}), {"fp16", "fp32"}, kUnsupported));
}

}  // namespace
}  // namespace smx::test
