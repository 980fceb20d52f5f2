// What each option means, on values worked out by hand, and then all of them at random.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

const double kLn3 = std::log(3.0);

// Holds both the library and the tests' own model of the options to `expected`.
void expect_result(const Softmax& softmax, const Values& expected) {
  EXPECT_TRUE(softmax.check());
  EXPECT_TRUE(within_bounds(softmax.output, Reals(expected.begin(), expected.end()), Values(expected.size(), 1e-6)));
}

TEST(Options, ScaleOverTemperatureMultiplies) {
  Softmax softmax(kF32, {2}, {0, kLn3 * 4});
  softmax.options.scale = 0.5;
  softmax.options.temperature = 2;
  expect_result(softmax, {0.25, 0.75});
}

TEST(Options, SoftCapComesAfterTheScaleAndBeforeTheBias) {
  Softmax softmax(kF32, {3}, {0, kInf, 0});
  softmax.options.scale = 100;
  softmax.options.soft_cap = kLn3;
  softmax.bias = Tensor::of(kF32, {3}, {0, 0, std::log(4.0)});
  expect_result(softmax, {0.125, 0.375, 0.5});
}

TEST(Options, MaskModes) {
  Softmax softmax(kF32, {2}, {0, kLn3});
  softmax.bias = Tensor::of(kF32, {2}, {0, kLn3});
  softmax.mask = Tensor::of(kBool, {2}, {200, 0});
  softmax.options.mask_value = -kLn3;
  expect_result(softmax, {1, 0});
  softmax.options.mask_mode = smx_mask_mode_fill;
  expect_result(softmax, {0.75, 0.25});
  softmax.options.mask_mode = smx_mask_mode_fill_before_bias;
  expect_result(softmax, {0.5, 0.5});
  softmax.options.mask_mode = smx_mask_mode_add;
  expect_result(softmax, {0.25, 0.75});
}

TEST(Options, NaNUnderAMaskSpreadsOnlyWhenTheMaskAdds) {
  Softmax softmax(kF32, {3}, {0, kNaN, 0}, SMX_FLAG_INVERT_MASK);
  softmax.mask = Tensor::of(kBool, {3}, {0, 1, 0});
  expect_result(softmax, {0.5, 0, 0.5});
  softmax.options.mask_mode = smx_mask_mode_add;
  expect_result(softmax, {kNaN, kNaN, kNaN});
}

TEST(Options, CausalAndWindowBoundsIgnoreWhatLiesOutside) {
  Softmax softmax(kF32, {2, 4}, {0, 0, kNaN, kInf, 0, 0, 0, kNaN}, SMX_FLAG_CAUSAL);
  expect_result(softmax, {1, 0, 0, 0, 0.5, 0.5, 0, 0});
  softmax.options.query_offset = -1;
  expect_result(softmax, {0, 0, 0, 0, 1, 0, 0, 0});
  softmax.options.query_offset = 1;
  softmax.options.window = 2;
  expect_result(softmax, {0.5, 0.5, 0, 0, 0, 0.5, 0.5, 0});
  softmax.options.flags = 0;
  softmax.options.query_offset = 0;
  expect_result(softmax, {0.5, 0.5, 0, 0, 1.0 / 3, 1.0 / 3, 1.0 / 3, 0});
}

TEST(Options, ExtremeBoundsDoNotOverflow) {
  Softmax softmax(kF32, {2, 2}, Values(4), SMX_FLAG_CAUSAL);
  softmax.options.query_offset = INT64_MAX;
  expect_result(softmax, Values(4, 0.5));
  softmax.options.window = 3;
  expect_result(softmax, Values(4, 0));
  softmax.options.query_offset = INT64_MIN;
  expect_result(softmax, Values(4, 0));
  softmax.options.query_offset = 1;
  softmax.options.window = SIZE_MAX;
  expect_result(softmax, Values(4, 0.5));
}

TEST(Options, LengthsCutEachRow) {
  Softmax softmax(kF32, {3, 2}, {0, 0, 0, kNaN, 0, 0}, SMX_FLAG_MASKED_ROWS_NAN);
  softmax.lengths = Tensor::of(kI32, {3}, {2, 1, 0});
  expect_result(softmax, {0.5, 0.5, 1, 0, kNaN, kNaN});
}

TEST(Options, OffsetsCutTheAxisIntoSequences) {
  Softmax softmax(kF32, {5}, {kNaN, 0, kLn3, 9, kNaN});
  softmax.offsets = Tensor::of(kI64, {4}, {1, 3, 3, 4});
  expect_result(softmax, {0, 0.25, 0.75, 1, 0});
}

TEST(Options, ASinkJoinsTheSumUnscaled) {
  Softmax softmax(kF32, {2, 1, 2}, {0, 0, -kInf, -kInf}, SMX_FLAG_MASKED_ROWS_NAN);
  softmax.options.scale = 7;
  softmax.sinks = Tensor::of(kF32, {2, 1}, {std::log(2.0), 0});
  expect_result(softmax, {0.25, 0.25, 0, 0});
}

TEST(Options, AttentionWithEverythingAtOnce) {
  Random random(1);
  for (const size_t keys : {size_t{19}, size_t{150}, sized(9000, 300)}) {
    for (const smx_datatype type : kFloatTypes) {
      const Shape shape = {2, 3, sized(5, 2), keys};
      Softmax softmax(type, shape, random.normals(element_count(shape), 0, 20), SMX_FLAG_CAUSAL);
      softmax.options.scale = 0.125;
      softmax.options.query_offset = static_cast<int64_t>(keys - shape[2]);
      softmax.options.window = keys * 3 / 4;
      softmax.bias = Tensor::of(type, {3, 1, keys}, random.normals(3 * keys));
      softmax.mask = Tensor::of(kBool, {2, 1, 1, keys}, random.uniforms(2 * keys, 0, 4));
      softmax.sinks = Tensor::of(type, {3, 1}, random.normals(3));
      ASSERT_TRUE(softmax.check());
      softmax.options.soft_cap = 30;
      ASSERT_TRUE(softmax.check());
    }
  }
}

TEST(Options, ThreadsShareRaggedSequences) {
  Random random(2);
  Values cuts = {0};
  while (cuts.back() < 150000) cuts.push_back(cuts.back() + random.below(random.one_in(500) ? 30000 : 201));
  const auto total = static_cast<size_t>(cuts.back());
  Softmax softmax(kF32, {total}, random.normals(total));
  softmax.offsets = Tensor::of(kI32, {cuts.size()}, cuts);
  const ThreadExecutor threads(3);
  ASSERT_TRUE(softmax.check(threads.get()));
  EXPECT_GE(threads.tasks_run(), 2U);
  const Values threaded = softmax.output.values();
  EXPECT_TRUE(same_bits(softmax.result(), threaded));
}

// Each seed is one problem, so a failure can be replayed alone.
void check_random_problems(uint64_t first_seed, size_t count, size_t max_elements) {
  int failures = 0;
  for (uint64_t seed = first_seed; seed < first_seed + count && failures < 10; ++seed) {
    Random random(seed), replay(seed);
    const Softmax softmax = random_softmax(random, max_elements);
    const ThreadExecutor threads(random.pick({1, 2, 3, 8}));
    testing::AssertionResult verdict = softmax.check(threads.get());
    if (verdict && threads.tasks_run() != 0) {
      verdict = same_bits(random_softmax(replay, max_elements).result(), softmax.output.values())
                << " without threads in " << softmax.description();
    }
    EXPECT_TRUE(verdict) << "seed " << seed;
    failures += !verdict;
  }
}

TEST(Property, TinyProblems) { check_random_problems(0, sized(8000, 800), 32); }
TEST(Property, MediumProblems) { check_random_problems(1'000'000, sized(2500, 150), 3000); }
TEST(Property, ProblemsWorthThreads) { check_random_problems(2'000'000, sized(100, 8), sized(200'000, 100'000)); }

// For after a change to the kernels or the planner: --gtest_also_run_disabled_tests.
TEST(Property, DISABLED_ManyMoreProblems) {
  check_random_problems(3'000'000, 30000, 1000);
  check_random_problems(4'000'000, 1000, 40000);
  check_random_problems(5'000'000, 100, 700'000);
}

}  // namespace
}  // namespace smx::test
