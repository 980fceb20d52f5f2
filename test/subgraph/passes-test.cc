// Each rewrite: where it applies, where it must not, and that the results stay right either way.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <string>

#include "test/support/accuracy.h"
#include "test/support/model.h"
#include "test/support/random.h"

namespace smx::test {
namespace {

constexpr As kProbabilities = {kQS8, 1.0F / 256, -128};

class Pass : public testing::Test, public Model {
 protected:
  Id logits(const Shape& shape = {2, 5, 5}, smx_datatype type = kF32, const Storage& storage = {}) {
    return input(Tensor::of(type, shape, random_.normals(element_count(shape)), storage));
  }
  Id mask(const Shape& shape = {5, 5}) {
    Values bits(element_count(shape));
    for (double& bit : bits) bit = random_.one_in(3) ? 0 : 1;
    return input(Tensor::of(kBool, shape, bits));
  }
  // A static mask that is true where lowest <= key - query <= highest.
  Id band(int lowest, int highest, const Shape& shape = {1, 5, 5}, bool inverted = false) {
    const auto keys = static_cast<int>(shape.back()), queries = static_cast<int>(shape.end()[-2]);
    Values bits(element_count(shape));
    for (int i = 0; i < static_cast<int>(bits.size()); ++i) {
      const int distance = i % keys - i / keys % queries;
      bits[i] = (distance >= lowest && distance <= highest) != inverted;
    }
    return constant(Tensor::of(kBool, shape, bits));
  }
  Id causal() { return band(-9, 0); }
  // Logits with a NaN where the causal mask drops it.
  Id logits_with_hidden_nan() {
    Values values = random_.normals(25);
    values[4] = kNaN;
    return input(Tensor::of(kF32, {1, 5, 5}, values));
  }

  // Makes `result` an output, checks every output with and without fusion, and returns the fused plan's outline.
  std::string plan(Id result, double tolerance = 1e-5) {
    output(result);
    Runner runner;
    for (const uint32_t flags : {SMX_FLAG_NO_OPERATOR_FUSION, 0}) {
      SMX_EXPECT_OK(runner.create(*this, flags));
      SMX_EXPECT_OK(runner.run(*this));
      for (const Id id : externals(SMX_VALUE_FLAG_EXTERNAL_OUTPUT)) {
        EXPECT_TRUE(agree(runner.output(id), exact(id), tolerance)) << runner.dump();
      }
    }
    static_cast<Model&>(*this) = {};
    return runner.outline();
  }

 private:
  Random random_{1};
};

TEST_F(Pass, DeadNodesGoEvenWithoutFusion) {
  const Id x = logits();
  log(softmax(tanh(x)));
  output(softmax(multiply(x, scalar(2))));
  EXPECT_EQ(Runner(*this, SMX_FLAG_NO_OPERATOR_FUSION).outline(), "multiply; softmax axis=2");
}

TEST_F(Pass, AGradientThatNothingReadsIsNotComputed) {
  output(cross_entropy(logits({2, 3}), input(Tensor::of(kI32, {2}, {0, 2})), kAbsent, 1, {}, true));
  EXPECT_EQ(Runner(*this).dump().find("%2:fp32[] = cross_entropy("), 0U);
}

TEST_F(Pass, SharedAndExternalValuesAreStillProduced) {
  EXPECT_EQ(plan(softmax(output(multiply(logits(), scalar(2))))), "multiply; softmax axis=2");
  EXPECT_EQ(plan(log(output(softmax(logits())))), "softmax axis=2; log");
  const Id scaled = multiply(logits(), scalar(2));
  EXPECT_EQ(plan(add(softmax(scaled), scaled)), "multiply; softmax axis=2; add");
}

TEST_F(Pass, Scale) {
  EXPECT_EQ(plan(softmax(multiply(logits(), scalar(0.125)))), "softmax axis=2 scale=0.125");
  EXPECT_EQ(plan(softmax(multiply(scalar(-2), logits()))), "softmax axis=2 scale=-2");
  EXPECT_EQ(plan(softmax(divide(multiply(logits(), scalar(0.5)), scalar(4)), 0)), "softmax axis=0 scale=0.125");
  EXPECT_EQ(plan(softmax(divide(logits(), scalar(2)), -1, {.temperature = 4}, {})), "softmax axis=2 scale=0.125");
  // The constant raises the rank.
  EXPECT_EQ(plan(softmax(multiply(logits({5}), constant(Tensor::of(kF32, {1, 1}, {2}))), 0)), "softmax axis=0 scale=2");
}

TEST_F(Pass, WhatIsNoScale) {
  for (const double factor : {0.0, kInf, kNaN}) {
    EXPECT_EQ(plan(softmax(multiply(logits(), scalar(factor)))), "multiply; softmax axis=2") << factor;
  }
  EXPECT_EQ(plan(softmax(divide(scalar(2), logits())), 1e-3), "divide; softmax axis=2");
  EXPECT_EQ(plan(softmax(multiply(logits(), logits({})))), "multiply; softmax axis=2");
  EXPECT_EQ(plan(softmax(arithmetic(smx_node_type_multiply, logits(), scalar(2), {}, -1, 1))),
            "multiply min=-1 max=1; softmax axis=2");
  // The first product overflows, which one factor of 2 would hide.
  const Id large = input(Tensor::of(kF32, {2}, {FLT_MAX / 4, 0}));
  EXPECT_EQ(plan(softmax(multiply(multiply(large, scalar(8)), scalar(0.25)))), "multiply; softmax axis=0 scale=0.25");
}

TEST_F(Pass, SoftCap) {
  EXPECT_EQ(plan(softmax(multiply(tanh(divide(logits(), scalar(4))), scalar(4)))), "softmax axis=2 soft_cap=4");
  EXPECT_EQ(plan(softmax(multiply(tanh(logits()), scalar(-3)))), "softmax axis=2 scale=-3 soft_cap=3");
  EXPECT_EQ(plan(softmax(tanh(tanh(logits())))), "tanh; softmax axis=2 soft_cap=1");
}

TEST_F(Pass, Bias) {
  EXPECT_EQ(plan(softmax(add(logits(), logits({2, 1, 5})))), "softmax(bias) axis=2");
  EXPECT_EQ(plan(softmax(add(logits({5}), multiply(logits(), scalar(2))))), "softmax(bias) axis=2 scale=2");
  EXPECT_EQ(plan(softmax(add(logits({4, 1}), logits({6})), 0)), "softmax(bias) axis=0");
  EXPECT_EQ(plan(softmax(add(add(logits(), logits({5})), logits({5})))), "add; softmax(bias) axis=2");
  EXPECT_EQ(plan(softmax(multiply(add(logits(), logits({5})), scalar(2)))), "add; softmax axis=2 scale=2");
  EXPECT_EQ(plan(softmax(subtract(logits(), logits({5})))), "subtract; softmax axis=2");
}

TEST_F(Pass, AFiniteFillStaysAFill) {
  EXPECT_EQ(plan(softmax(select(band(1, 9), logits(), scalar(-1e9)))),
            "softmax(mask) axis=2 mask_mode=fill mask_value=-1e+09");
  EXPECT_EQ(plan(softmax(select(mask(), scalar(-2), add(logits(), logits({5}))))),
            "softmax(bias,mask) axis=2 mask_mode=fill mask_value=-2 invert_mask");
  EXPECT_EQ(plan(softmax(multiply(select(mask(), logits(), scalar(-2)), scalar(2)))), "select; softmax axis=2 scale=2");
  EXPECT_EQ(plan(softmax(select(mask(), logits(), logits()))), "select; softmax axis=2");
}

TEST_F(Pass, AnAdditiveMaskStaysAdditive) {
  EXPECT_EQ(plan(softmax(add(logits_with_hidden_nan(), select(causal(), scalar(0), scalar(-kInf))))),
            "softmax(mask) axis=2 mask_mode=add mask_value=-inf");
  EXPECT_EQ(plan(softmax(subtract(add(logits(), logits({5})), select(mask(), scalar(3), scalar(0))))),
            "softmax(bias,mask) axis=2 mask_mode=add mask_value=-3 invert_mask");
  EXPECT_EQ(plan(softmax(add(logits(), select(mask(), scalar(1), scalar(-3))))), "select; softmax(bias) axis=2");
}

TEST_F(Pass, Bounds) {
  const auto masked = [&](Id keep, Id x) { return select(keep, x, scalar(-kInf)); };
  EXPECT_EQ(plan(softmax(masked(causal(), logits_with_hidden_nan()))), "softmax axis=2 causal");
  EXPECT_EQ(plan(softmax(masked(band(-9, 3, {2, 4, 7}), logits({2, 4, 7})))), "softmax axis=2 query_offset=3 causal");
  EXPECT_EQ(plan(softmax(masked(band(-9, -2), logits()))), "softmax axis=2 query_offset=-2 causal");
  EXPECT_EQ(plan(softmax(masked(band(-1, 0), logits()))), "softmax axis=2 window=2 causal");
  EXPECT_EQ(plan(softmax(select(band(-9, 0, {5, 5}, true), scalar(-kInf), logits()))), "softmax axis=2 causal");
  EXPECT_EQ(plan(softmax(logits(), -1, {}, {.mask = causal()})), "softmax axis=2 causal");
  EXPECT_EQ(plan(softmax(add(masked(causal(), logits()), constant(Tensor::of(kF32, {5}, {1, 2, -kInf, 4, 5}))))),
            "softmax(bias) axis=2 causal");
  EXPECT_EQ(plan(softmax(masked(causal(), select(mask(), logits(), scalar(-2))))),
            "softmax(mask) axis=2 mask_mode=fill mask_value=-2 causal");
}

TEST_F(Pass, WhatIsNoBound) {
  const std::string fill = " mask_mode=fill mask_value=-inf";
  const auto masked = [&](Id keep) { return select(keep, logits(), scalar(-kInf)); };
  EXPECT_EQ(plan(softmax(masked(causal()), 1)), "softmax(mask) axis=1" + fill);
  EXPECT_EQ(plan(softmax(masked(band(-9, 2, {1, 5})))), "softmax(mask) axis=2" + fill);
  EXPECT_EQ(plan(softmax(masked(band(-1, 1, {5, 5}, true)))), "softmax(mask) axis=2" + fill);
  // Bounds would hide a NaN in the bias.
  EXPECT_EQ(plan(softmax(add(masked(causal()), logits_with_hidden_nan()))),
            "softmax(bias,mask) axis=2 mask_mode=fill_before_bias mask_value=-inf");
}

TEST_F(Pass, Conversions) {
  const Storage steps = {.scale = 0.1F, .zero_point = 3};
  EXPECT_EQ(plan(convert(softmax(convert(logits({3, 9}, kBF16), {kF32})), {kF16})), "softmax axis=1");
  EXPECT_EQ(plan(convert(softmax(convert(logits({3, 9}, kQS8, steps), {kF32})), kProbabilities)), "softmax axis=1");
  EXPECT_EQ(plan(logsumexp(convert(logits({3, 9}, kF16), {kF32}))), "logsumexp axis=1");
}

TEST_F(Pass, ConversionsThatLoseRangeStay) {
  const Id large = input(Tensor::of(kF32, {2}, {-1e9, -1e9}));
  EXPECT_EQ(plan(softmax(convert(large, {kF16}))), "convert; softmax axis=0");
  EXPECT_EQ(plan(softmax(convert(logits(), {kF64}))), "convert; softmax axis=2");
  EXPECT_EQ(plan(convert(convert(softmax(logits()), {kQU8, 0.001F}), {kF32}), 2e-3), "softmax axis=2; convert");
  EXPECT_EQ(plan(softmax(convert(convert(logits(), {kQS8, 1.0F / 64}), {kF32}))), "convert; softmax axis=2");
}

TEST_F(Pass, Transposes) {
  EXPECT_EQ(plan(tanh(transpose(softmax(transpose(logits({2, 3, 4, 5}), {0, 2, 3, 1})), {0, 3, 1, 2}))),
            "softmax axis=1; tanh");
  const Id inner = softmax(multiply(transpose(divide(logits({3, 4}), scalar(2)), {1, 0}), scalar(0.5)));
  EXPECT_EQ(plan(transpose(inner, {1, 0})), "softmax axis=0 scale=0.25");
}

TEST_F(Pass, Views) {
  const Shape rotation = {1, 2, 0, 3}, swap = {1, 0, 2};
  EXPECT_EQ(plan(transpose(softmax(transpose(logits({2, 3, 4, 5}), rotation), 0), rotation)), "softmax axis=0");
  EXPECT_EQ(plan(reshape(transpose(softmax(reshape(logits({24}), {2, 3, 4})), swap), {8, 3})), "softmax axis=2");
  EXPECT_EQ(plan(softmax(add(logits({3, 2, 4}), transpose(logits({2, 3, 4}), swap)))), "softmax(bias) axis=2");
  const Id shared = softmax(logits({2, 3, 4}));
  output(reshape(shared, {24}));
  EXPECT_EQ(plan(transpose(shared, swap)), "softmax axis=2; transpose perm=[1,0,2]");
}

TEST_F(Pass, WhatIsNoView) {
  EXPECT_EQ(plan(softmax(reshape(transpose(logits({2, 3, 4}), {1, 0, 2}), {4, 6}))), "reshape; softmax axis=1");
  EXPECT_EQ(plan(transpose(reshape(logits({24}), {2, 3, 4}), {1, 0, 2})), "transpose perm=[1,0,2]");
  EXPECT_EQ(plan(softmax(transpose(logits({3, 4}), {1, 0}))), "transpose perm=[1,0]; softmax axis=1");
}

TEST_F(Pass, Log) {
  EXPECT_EQ(plan(log(softmax(logits()))), "softmax axis=2 log");
  EXPECT_EQ(plan(log(softmax(logits(), -1, SMX_FLAG_LOG))), "softmax axis=2 log; log");
  EXPECT_EQ(plan(log(softmax(logits_with_hidden_nan(), -1, SMX_FLAG_NAN_ROWS_ZERO))),
            "softmax axis=2 nan_rows_zero; log");
}

TEST_F(Pass, LogStaysFiniteWhereTheProbabilityUnderflows) {
  const Id result = output(log(softmax(input(Tensor::of(kF32, {3}, {0, -200, -kInf})))));
  Runner runner(*this);
  SMX_ASSERT_OK(runner.run(*this));
  EXPECT_TRUE(within_bounds(runner.output(result), {0, -200, -kInf}));
}

TEST_F(Pass, NanGuard) {
  const auto guard = [&](Id y, double replacement) { return select(is_nan(y), scalar(replacement), y); };
  EXPECT_EQ(plan(guard(softmax(logits_with_hidden_nan()), 0)), "softmax axis=2 nan_rows_zero");
  EXPECT_EQ(plan(guard(log(softmax(logits_with_hidden_nan())), 0)), "softmax axis=2 log nan_rows_zero");
  EXPECT_EQ(plan(guard(softmax(logits_with_hidden_nan()), 1)), "softmax axis=2; is_nan; select");
  EXPECT_EQ(plan(guard(output(softmax(logits_with_hidden_nan())), 0)), "softmax axis=2; is_nan; select");
}

TEST_F(Pass, TopK) {
  const auto with_indices = [&](Id values) { return output(values + 1) - 1; };
  EXPECT_EQ(plan(with_indices(top_k(softmax(logits()), 3))), "softmax_top_k k=3");
  EXPECT_EQ(plan(top_k(softmax(convert(logits({4, 8}, kF16), {kF32})), 1)), "softmax_top_k k=1");
  EXPECT_EQ(plan(top_k(softmax(divide(logits(), scalar(2))), 2)), "divide; softmax_top_k k=2");
  EXPECT_EQ(plan(top_k(softmax(logits(), 1), 2)), "softmax axis=1; top_k k=2");
  EXPECT_EQ(plan(top_k(softmax(logits(), -1, SMX_FLAG_LOG), 2)), "softmax axis=2 log; top_k k=2");
}

using ModelChain = Pass;

TEST_F(ModelChain, YoloBoxHead) {
  EXPECT_EQ(plan(softmax(transpose(reshape(logits({1, 64, 21}), {1, 4, 16, 21}), {0, 2, 1, 3}), 1)), "softmax axis=1");
}

TEST_F(ModelChain, AttentionWithABooleanMask) {
  const Id bias = select(input(tensor(band(1, 9))), scalar(0), scalar(-kInf));
  const Id y = softmax(add(logits(), bias), -1, SMX_FLAG_MASKED_ROWS_NAN);
  EXPECT_EQ(plan(select(is_nan(y), scalar(0), y)),
            "softmax(mask) axis=2 mask_mode=add mask_value=-inf masked_rows_nan nan_rows_zero");
}

TEST_F(ModelChain, Gpt2) {
  EXPECT_EQ(plan(softmax(add(select(causal(), divide(logits(), scalar(8)), scalar(-FLT_MAX)), logits({2, 1, 5})))),
            "softmax(bias,mask) axis=2 scale=0.125 mask_mode=fill_before_bias mask_value=-3.40282e+38");
}

TEST_F(ModelChain, Bert) {
  EXPECT_EQ(plan(softmax(add(divide(logits(), scalar(8)), logits({2, 1, 5})))), "softmax(bias) axis=2 scale=0.125");
}

TEST_F(ModelChain, Llama) {
  EXPECT_EQ(plan(convert(softmax(convert(logits({2, 5, 5}, kF16), {kF32})), {kF16})), "softmax axis=2");
}

TEST_F(ModelChain, Gemma2) {
  const Id capped = multiply(tanh(divide(multiply(logits(), scalar(0.25)), scalar(50))), scalar(50));
  EXPECT_EQ(plan(softmax(add(capped, logits({5, 5})))), "softmax(bias) axis=2 scale=0.25 soft_cap=50");
}

TEST_F(ModelChain, GptOss) {
  const Id scores = add(multiply(logits(), scalar(0.125)), logits({5, 5}));
  EXPECT_EQ(plan(softmax(scores, -1, {}, {.sinks = logits({2, 1})})), "softmax(bias,sinks) axis=2 scale=0.125");
}

TEST_F(ModelChain, MixtralRouter) {
  const Id weights = top_k(softmax(logits({6, 8})), 2, SMX_FLAG_RENORMALIZE, kI64);
  output(weights + 1);
  EXPECT_EQ(plan(weights), "softmax_top_k k=2 renormalize");
}

}  // namespace
}  // namespace smx::test
