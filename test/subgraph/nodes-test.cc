// Each node standing alone.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "test/support/accuracy.h"
#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/model.h"
#include "test/support/random.h"

namespace smx::test {
namespace {

constexpr smx_node_type kArithmetic[] = {smx_node_type_add, smx_node_type_subtract, smx_node_type_multiply,
                                         smx_node_type_divide};
constexpr As kNumberTypes[] = {{kF32}, {kF16}, {kBF16}, {kF64}, {kQS8, 0.125F, -5}, {kQU8, 0.0625F, 130}};

class Nodes : public testing::Test, public Model {
 protected:
  Id numbers(const Shape& shape, As as = {kF32}) {
    const Storage storage = {.scale = as.scale, .zero_point = as.zero_point};
    return input(Tensor::of(as.type, shape, random.normals(element_count(shape)), storage));
  }
  Id integers(smx_datatype type, const Shape& shape, size_t limit) {
    Values values(element_count(shape));
    for (double& value : values) value = static_cast<double>(random.below(limit));
    return input(Tensor::of(type, shape, values));
  }
  Id list(smx_datatype type, const Values& values) { return input(Tensor::of(type, {values.size()}, values)); }

  // Runs the graph and starts another. With `exactly`, outputs must be the correctly rounded results.
  void check(Id result, bool exactly = false, const smx_executor* executor = nullptr) {
    output(result);
    Runner runner(*this);
    SMX_ASSERT_OK(runner.run(*this, executor));
    for (const Id id : externals(SMX_VALUE_FLAG_EXTERNAL_OUTPUT)) {
      const Tensor& got = runner.output(id);
      EXPECT_TRUE(exactly ? same_bits(got, tensor(id)) : agree(got, exact(id), 0)) << runner.dump();
      EXPECT_TRUE(got.gaps_untouched());
    }
    static_cast<Model&>(*this) = {};
  }

  Random random{2};
};

TEST_F(Nodes, ArithmeticRoundsCorrectlyAtEveryLength) {
  for (const smx_node_type type : kArithmetic) {
    for (size_t length = 0; length < 70; ++length) check(arithmetic(type, numbers({length}), numbers({length})), true);
  }
}

TEST_F(Nodes, ArithmeticMixesAnyTypes) {
  for (const As& first : kNumberTypes) {
    for (const As& result : kNumberTypes) {
      const Id a = numbers({3, 37}, first), b = numbers({37}, random.pick(kNumberTypes));
      check(arithmetic(random.pick({smx_node_type_multiply, smx_node_type_divide}), a, b, result));
    }
  }
}

TEST_F(Nodes, BroadcastsAsNumPyDoes) {
  for (int trial = 0; trial < 200; ++trial) {
    Shape whole(random.below(SMX_MAX_TENSOR_DIMS + 1));
    for (size_t& dim : whole) dim = whole.size() <= 2 ? random.pick({1, 3, 20, 130}) : random.between(1, 3);
    const auto part = [&] {
      Shape shape(whole.begin() + random.below(whole.size() + 1) / 2, whole.end());
      for (size_t& dim : shape) dim = random.one_in(3) ? 1 : dim;
      return shape;
    };
    const Id a = numbers(part()), b = numbers(part());
    check(trial % 2 == 0 ? subtract(a, b) : select(integers(kBool, part(), 3), a, b), true);
  }
}

TEST_F(Nodes, ClampKeepsNan) {
  const Id x = list(kF32, {-9, 0.5, 9, kNaN, kInf, -kInf});
  check(arithmetic(smx_node_type_add, x, scalar(1), {}, -2, 6), true);
}

TEST_F(Nodes, SpecialValues) {
  for (const smx_datatype type : kFloatTypes) {
    const double tiny = std::ldexp(1, float_format(type).min_exponent - 3);
    const Values special = {0, -0.0, 1, -1, kInf, -kInf, kNaN, largest_finite(type), tiny, 40};
    check(is_nan(list(type, special)), true);
    check(tanh(list(type, special)));
    check(log(list(type, special)));
    for (const smx_datatype to : kFloatTypes) check(convert(list(type, special), {to}), true);
    for (const smx_node_type operation : kArithmetic) {
      check(arithmetic(operation, list(type, special), input(Tensor::of(type, {special.size(), 1}, special))));
    }
  }
}

TEST_F(Nodes, EveryNanStaysANanInBfloat16) {
  const Tensor nans(kF32, {3});
  const uint32_t payloads[] = {0x7F800001, 0x7FFFFFFF, 0xFFFF8000};
  std::copy_n(payloads, 3, nans.data<uint32_t>());
  check(convert(input(nans), {kBF16}), true);
}

TEST_F(Nodes, TanhAndLogOverTheirWholeRange) {
  for (const smx_datatype type : kFloatTypes) {
    const double widest = -float_format(type).min_exponent;
    Values magnitudes = random.uniforms(sized(4000, 500), -widest, widest);
    for (double& value : magnitudes) value = std::exp2(value);
    for (const Values& values : {magnitudes, random.uniforms(2000, 0.5, 2), random.normals(2000)}) {
      check(tanh(list(type, values)));
      check(log(list(type, values)));
    }
  }
}

TEST_F(Nodes, QuantisationRoundsToEvenAndSaturates) {
  const Values values = {0.25, 0.75, 1.25, -0.25, -0.75, 1000, -1000, kInf, -kInf, 3.1};
  check(convert(list(kF32, values), {kQS8, 0.5F, 0}), true);
  check(convert(list(kF32, values), {kQU8, 0.5F, 10}), true);
  check(convert(numbers({300}, {kQU8, 0.25F, 7}), {kF32}), true);
}

TEST_F(Nodes, ReshapeAndTransposeMoveAnyType) {
  for (const smx_datatype type : {kBool, kQS8, kF16, kI32, kI64, kF64}) {
    check(reshape(integers(type, {2, 3, 4}, 100), {SMX_SAME_SIZE, 2, SMX_UNKNOWN_SIZE}), true);
    check(transpose(integers(type, {2, 3, 4, 5}, 100), {2, 0, 3, 1}), true);
    check(transpose(integers(type, {70, 300}, 100), {1, 0}), true);
    check(transpose(integers(type, {}, 100), {}), true);
  }
}

TEST_F(Nodes, LargeTensorsAreSharedAmongThreads) {
  for (const Shape& shape : {Shape{70001}, Shape{7001, 10}}) {
    const ThreadExecutor executor(3);
    check(add(numbers(shape), numbers({shape.back()})), true, executor.get());
    EXPECT_GT(executor.tasks_run(), 1U);
  }
}

TEST_F(Nodes, SoftmaxOnAnyAxisBetweenAnyTypes) {
  for (const As& from : kNumberTypes) {
    for (const As& to : kNumberTypes) {
      const uint32_t flags = random.pick({0, SMX_FLAG_LOG, SMX_FLAG_FLATTEN_FROM_AXIS});
      check(softmax(numbers({3, 4, 5}, from), random.between(-3, 2), flags, to));
    }
  }
  check(softmax(numbers({})), true);
  check(softmax(numbers({2, 0, 3})), true);
}

TEST_F(Nodes, SoftmaxPassesOnEveryOption) {
  const smx_softmax_options options = {.flags = SMX_FLAG_CAUSAL | SMX_FLAG_INVERT_MASK,
                                       .scale = 0.5,
                                       .temperature = 3,
                                       .soft_cap = 2,
                                       .mask_mode = smx_mask_mode_add,
                                       .mask_value = -1,
                                       .query_offset = 2,
                                       .window = 3};
  const SoftmaxOperands operands = {.bias = numbers({4, 6}, {kF16}),
                                    .mask = integers(kBool, {2, 1, 6}, 2),
                                    .lengths = integers(kI64, {2, 4}, 7),
                                    .sinks = numbers({2, 1})};
  check(softmax(numbers({2, 4, 6}), -1, options, operands), true);
  check(softmax(numbers({9, 2}), 0, {}, {.offsets = list(kI32, {0, 2, 2, 8})}), true);
}

TEST_F(Nodes, Logsumexp) {
  for (const uint32_t flags : {0, SMX_FLAG_KEEP_DIMS, SMX_FLAG_KEEP_DIMS | SMX_FLAG_FLATTEN_FROM_AXIS}) {
    for (int axis = -3; axis < 3; ++axis) {
      check(logsumexp(input(Tensor::of(kF32, {3, 4, 5}, random.uniforms(60, 1, 9))), axis, flags));
    }
  }
  check(logsumexp(numbers({3, 0})), true);
}

TEST_F(Nodes, CrossEntropy) {
  for (const smx_reduction reduction : {smx_reduction_mean, smx_reduction_sum, smx_reduction_none}) {
    const smx_cross_entropy_options options = {SMX_FLAG_IGNORE_INDEX, reduction, 2, 0.25};
    const Id weights = list(kF32, {1, 2, 3, 4, 5});
    const Id loss = cross_entropy(numbers({3, 5, 4}), integers(kI64, {3, 4}, 5), weights, 1, options, true);
    output(loss + 1);
    check(loss, true);
    check(cross_entropy(numbers({3, 5}), integers(kI32, {3}, 5), kAbsent, -1, {.reduction = reduction}, false), true);
  }
}

TEST_F(Nodes, TopKOrdersTiesByIndexAndNanFirst) {
  for (const smx_datatype type : {kF32, kF16, kBF16}) {
    for (const size_t k : {0, 1, 2, 7, 300}) {
      const Id values = top_k(integers(type, {3, 300}, 40), k, 0, random.pick({kI32, kI64}));
      output(values + 1);
      check(values, true);
    }
    const Id values = top_k(list(type, {1, -kInf, kNaN, kInf, -0.0, kNaN, 0, -2}), 8);
    output(values + 1);
    check(values, true);
    check(top_k(input(Tensor::of(type, {2, 3}, {1, 5, 2, 0, 0, 0})), 2, SMX_FLAG_RENORMALIZE));
    check(top_k(transpose(numbers({9, 4}, {type}), {1, 0}), 3), true);
  }
}

}  // namespace
}  // namespace smx::test
