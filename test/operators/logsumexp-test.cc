#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/rows.h"

namespace smx::test {
namespace {

Tensor logsumexp(const Tensor& input, int32_t axis, const smx_executor* executor = nullptr) {
  Tensor output(input.type(), Rows(input.shape(), axis).shape);
  SMX_EXPECT_OK(smx_logsumexp(input.input(), output.output(), axis, 0, executor));
  return output;
}

testing::AssertionResult is_logsumexp(const Tensor& output, const Tensor& input, const Rows& rows) {
  const Values logits = input.values();
  Reals exact;
  Values slack;
  for (size_t r = 0; r < rows.count(); ++r) {
    const Values row = rows.gather(logits, r);
    exact.push_back(reference_logsumexp(row, output.type()));
    slack.push_back(logsumexp_slack(output.type(), row, exact.back()));
  }
  return within_bounds(output, exact, slack) << " from " << input.description();
}

TEST(LogSumExp, AnyShapeTypeAndLayout) {
  Random random(1);
  for (size_t trial = 0; trial < sized(1000, 100); ++trial) {
    const auto [shape, axis] = random_shape(random, trial % 25 == 0 ? 70000 : 3000);
    const uint32_t flags = random.one_in(4) ? SMX_FLAG_FLATTEN_FROM_AXIS : 0;
    const Rows rows(shape, axis, flags);
    const Tensor input =
        Tensor::of(random.pick(kFloatTypes), shape, random_rows(random, rows, true), random_storage(random, shape));
    Shape reduced = rows.shape;
    if (random.one_in(2)) {
      reduced.insert(reduced.begin() + (axis < 0 ? axis + static_cast<int>(shape.size()) : axis),
                     shape.size() - reduced.size(), 1);
    }
    const Tensor output(random.one_in(4) ? random.pick(kFloatTypes) : input.type(), reduced,
                        random_storage(random, reduced));
    SMX_ASSERT_OK(smx_logsumexp(input.input(), output.output(), axis, flags, nullptr));
    ASSERT_TRUE(is_logsumexp(output, input, rows)) << ", trial " << trial;
  }
}

TEST(LogSumExp, OneLogitAboveManyEqualOnes) {
  const size_t length = sized(1 << 19, 20000);
  for (const Shape& shape : {Shape{1, length}, {1, length / 16, 17}}) {
    for (const double lead : {0.0, 9.0, 17.0}) {
      Values logits(element_count(shape), -lead);
      logits[0] = 0;
      const Tensor input = Tensor::of(kF32, shape, logits);
      EXPECT_TRUE(is_logsumexp(logsumexp(input, 1), input, Rows(shape, 1)));
    }
  }
}

TEST(LogSumExp, SpecialValues) {
  const double lowest = -largest_finite(kF32);
  const Values logits = {-kInf, 3, -kInf, -kInf, kInf, 1, kInf, kInf, kInf, kNaN, kNaN, -kInf, lowest, lowest};
  EXPECT_TRUE(
      same_bits(logsumexp(Tensor::of(kF32, {7, 2}, logits), 1).values(), {3, -kInf, kInf, kInf, kNaN, kNaN, lowest}));
  EXPECT_TRUE(same_bits(logsumexp(Tensor(kF16, {2, 0}), 1).values(), {-kInf, -kInf}));
  EXPECT_TRUE(same_bits(logsumexp(Tensor(kF64, {1, 0, 2}), 1).values(), {-kInf, -kInf}));
  EXPECT_EQ(logsumexp(Tensor(kF32, {0, 5}), 1).size(), 0U);
  EXPECT_EQ(logsumexp(Tensor::of(kF32, {}, {-7.25}), 0).values(), Values{-7.25});
}

TEST(LogSumExp, SameBitsAloneAndOnAnyThreads) {
  Random random(2);
  const ThreadExecutor three(3);
  for (const Shape& shape : {Shape{9000, 10, 1},
                             {700, 100, 1},
                             {250, 300, 1},
                             {5, 20000, 1},
                             {2, 300000, 1},
                             {3, 21, 1500},
                             {300, 90, 3},
                             {3, 600, 50}}) {
    if (small_run && !random.one_in(3)) continue;
    const Values logits = random_rows(random, Rows(shape, 1), true);
    for (const smx_datatype type : {kF32, kBF16, kF64}) {
      const Tensor input = Tensor::of(type, shape, logits);
      const Values all = logsumexp(input, 1).values();
      const size_t tasks = three.tasks_run();
      ASSERT_TRUE(same_bits(all, logsumexp(input, 1, three.get()).values())) << input.description();
      EXPECT_GT(three.tasks_run(), tasks) << input.description();
      const ptrdiff_t slice = random.below(shape[0]), inner = shape[2], size = shape[1] * inner;
      const Tensor alone = Tensor::of(type, {1, shape[1], shape[2]},
                                      {logits.begin() + slice * size, logits.begin() + (slice + 1) * size});
      ASSERT_TRUE(
          same_bits(logsumexp(alone, 1).values(), {all.begin() + slice * inner, all.begin() + (slice + 1) * inner}))
          << input.description();
    }
  }
}

TEST(LogSumExp, RefusesBadArguments) {
  const Tensor input(kF32, {2, 3}), output(kF32, {2});
  const auto call = [&](const Tensor& result, int32_t axis, uint32_t flags = 0) {
    return smx_logsumexp(input.input(), result.output(), axis, flags, nullptr);
  };
  EXPECT_TRUE(refused(call(output, 0), {"output", "dims[0] is 2", "3"}));
  EXPECT_TRUE(refused(call(Tensor(kF32, {2, 3}), 1), {"output", "dims[1] is 3"}));
  EXPECT_TRUE(refused(call(output, 2), {"axis is 2"}));
  EXPECT_TRUE(refused(call(output, 1, SMX_FLAG_LOG), {"flags"}));
  EXPECT_TRUE(refused(call(Tensor(kI32, {2}), 1), {"output", "int32"}, smx_status_unsupported_parameter));
  smx_output inside = *output.output();
  inside.data = input.data();
  EXPECT_TRUE(refused(smx_logsumexp(input.input(), &inside, 1, 0, nullptr), {"overlaps"}));
}

}  // namespace
}  // namespace smx::test
