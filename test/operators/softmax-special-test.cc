// Infinities, NaN, empty tensors, and inputs that have broken other libraries.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

constexpr uint32_t kNaNFlags[] = {0, 0, SMX_FLAG_MASKED_ROWS_NAN, SMX_FLAG_NAN_ROWS_ZERO,
                                  SMX_FLAG_MASKED_ROWS_NAN | SMX_FLAG_NAN_ROWS_ZERO};

// Makes every other row hold `special` once, each at another position, among `background` (or ordinary logits).
void check_each_position(const Shape& shape, double special, std::optional<double> background, Random& random) {
  const Rows rows(shape, 1);
  Values logits = random.normals(element_count(shape));
  for (size_t r = 0; r < rows.count(); r += 2) {
    for (size_t c = 0; c < rows.channels && background; ++c) logits[rows.index(r, c)] = *background;
    logits[rows.index(r, rows.channels - 1 - r / 2 % rows.channels)] = special;
  }
  for (const smx_datatype type : kFloatTypes) {
    if (small_run && type != kF32 && !random.one_in(3)) continue;
    for (const uint32_t mode : kPlainAndLog) {
      ASSERT_TRUE(Softmax(type, shape, logits, mode | random.pick(kNaNFlags), 1).check())
          << special << " among " << background.value_or(0);
    }
  }
}

void check_every_lane(double special, std::optional<double> background = {}) {
  Random random(1);
  for (const size_t channels : {1, 2, 3, 4, 7, 8, 10, 16, 17, 31, 49, 64, 81, 145}) {
    if (small_run && channels > 17) break;
    ASSERT_NO_FATAL_FAILURE(check_each_position({2 * channels + 33, channels}, special, background, random));
  }
  for (const Shape& shape : {Shape{3, 1000}, {3, sized(9001, 300)}, {15, 20, 3}, {1, 21, 67}, {1, sized(600, 70), 9}}) {
    ASSERT_NO_FATAL_FAILURE(check_each_position(shape, special, background, random));
  }
}

TEST(Special, MinusInfinityInEveryLane) { check_every_lane(-kInf); }
TEST(Special, PlusInfinityInEveryLane) { check_every_lane(kInf); }
TEST(Special, NaNInEveryLane) { check_every_lane(kNaN); }
TEST(Special, NegativeNaNInEveryLane) { check_every_lane(-kNaN); }
TEST(Special, FiniteFillInEveryLane) { check_every_lane(-1e9); }
TEST(Special, LowestFloatInEveryLane) { check_every_lane(-FLT_MAX); }
TEST(Special, HugeLogitInEveryLane) { check_every_lane(1e30); }
TEST(Special, NaNInAMaskedRow) { check_every_lane(kNaN, -kInf); }
TEST(Special, PlusInfinityInAMaskedRow) { check_every_lane(kInf, -kInf); }
TEST(Special, WholeRowsMasked) { check_every_lane(-kInf, -kInf); }
TEST(Special, WholeRowsOfAFiniteFill) { check_every_lane(-FLT_MAX, -FLT_MAX); }
TEST(Special, OneLiveElementInEveryLane) { check_every_lane(0.7, -kInf); }

// e * (1 / e) is not 1 for one value in seven.
TEST(Special, TheOnlyLiveElementIsExactlyOneWhateverItsValue) {
  Random random(2);
  const size_t count = sized(200, 40);
  for (const Shape& shape :
       {Shape{count, 1}, {count, 2}, {count, 10}, {count, 200}, {1, 5, count}, {count, 9, 3}, {sized(30, 4), 20000}}) {
    const Rows rows(shape, 1);
    Values logits(element_count(shape), -kInf);
    for (size_t r = 0; r < rows.count(); ++r) {
      logits[rows.index(r, random.below(rows.channels))] = random.uniform(-1, 1) * random.pick({3, 30, 300});
    }
    for (const smx_datatype type : {kF32, kF64}) {
      for (const uint32_t flags : kPlainAndLog) ASSERT_TRUE(Softmax(type, shape, logits, flags, 1).check());
    }
  }
}

TEST(Special, EveryNaNPayload) {
  for (const uint32_t bits : {0x7F800001U, 0x7FBFFFFFU, 0x7FC00000U, 0x7FFFFFFFU, 0xFF800001U, 0xFFFFFFFFU}) {
    for (const smx_datatype type : kFloatTypes) {
      const Tensor input = Tensor::of(kF32, {40}, Values(40));
      input.data<uint32_t>()[7] = bits;
      EXPECT_TRUE(Softmax(input, Tensor(type, {40})).check()) << std::hex << bits;
    }
  }
}

TEST(Special, LongRowsWithWholeBlocksMaskedOrOneNaN) {
  Random random(3);
  const ThreadExecutor threads(2);
  for (const size_t channels : {sized(20011, 5003), sized(300007, 70001)}) {
    for (const uint32_t flags : kPlainAndLog) {
      Values logits = random.normals(channels, random.pick({0.0, -500.0}));
      std::fill_n(logits.begin(), channels / 3, -kInf);
      std::fill(logits.begin() + channels / 2, logits.end() - 5, -kInf);
      EXPECT_TRUE(Softmax(kF32, {channels}, logits, flags).check(threads.get()));
      logits[channels / 5] = random.pick({kNaN, kInf});
      EXPECT_TRUE(Softmax(kF32, {channels}, logits, flags).check(threads.get()));
      EXPECT_TRUE(Softmax(kF32, {channels}, Values(channels, -kInf), flags).check(threads.get()));
    }
  }
}

TEST(Special, NoElementsIsSuccessEvenWithNullData) {
  for (const Shape& shape : {Shape{0}, {0, 5}, {5, 0}, {2, 0, 3}, {2, 3, 0}}) {
    for (const int32_t axis : {0, -1}) {
      EXPECT_TRUE(Softmax(kF32, shape, {}, 0, axis).check());
      const smx_input input = {kF32, shape.size(), shape.data()};
      const smx_output output = {kF32, shape.size(), shape.data()};
      SMX_EXPECT_OK(smx_softmax(&input, &output, axis, nullptr, nullptr));
    }
  }
}

TEST(Special, RankZeroIsOneElement) {
  for (const int32_t axis : {0, -1}) {
    EXPECT_EQ(Softmax(kF32, {}, {-7}, 0, axis).result(), Values{1});
    EXPECT_EQ(Softmax(kF16, {}, {-7}, SMX_FLAG_LOG, axis).result(), Values{0});
  }
}

TEST(KnownInputs, TheDominantClassKeepsItsLogarithm) {
  const Values result = Softmax(kF32, {2, 2}, {0, -23, 0, -15}, SMX_FLAG_LOG).result();
  EXPECT_LE(ulp_error(kF32, result[0], -1.02618796e-10), 8);
  EXPECT_LE(ulp_error(kF32, result[1], -23), 8);
  EXPECT_LE(ulp_error(kF32, result[2], -3.05902274e-07), 8);
}

TEST(KnownInputs, AVeryNegativeLogitGivesExactlyZero) {
  EXPECT_TRUE(same_bits({Softmax(kF32, {3}, {0, 0, -1e30}).result()[2]}, {0}));
}

TEST(KnownInputs, HalfPrecisionSumsDoNotSaturate) {
  EXPECT_TRUE(same_bits(Softmax(kF16, {4096}, Values(4096)).result(), Values(4096, 0x1p-12)));
  const Softmax log(kF16, {70000}, Values(70000), SMX_FLAG_LOG);
  EXPECT_TRUE(log.check());
  EXPECT_NEAR(log.output.values()[69999], -11.156, 0x1p-7);
}

Values int8_softmax(const Values& codes, int32_t input_zero_point) {
  const Tensor input(kQS8, {4}, {.scale = 0.1F, .zero_point = input_zero_point});
  const Tensor output(kQS8, {4}, {.scale = 0x1p-8F, .zero_point = -128});
  std::copy(codes.begin(), codes.end(), input.data<int8_t>());
  EXPECT_TRUE(Softmax(input, output).check());
  return Values(output.data<int8_t>(), output.data<int8_t>() + 4);
}

TEST(KnownInputs, Int8ProbabilityOneSaturates) {
  EXPECT_EQ(int8_softmax({127, -128, -128, -128}, 0), (Values{127, -128, -128, -128}));
}

TEST(KnownInputs, Int8ZeroPointCancels) { EXPECT_EQ(int8_softmax({5, 5, 5, 5}, 10), Values(4, -64)); }

TEST(KnownInputs, OnnxAxisOneHasTwoMeanings) {
  EXPECT_FLOAT_EQ(Softmax(kF32, {2, 3, 4}, Values(24), 0, 1).result()[23], 1.0F / 3);
  EXPECT_FLOAT_EQ(Softmax(kF32, {2, 3, 4}, Values(24), SMX_FLAG_FLATTEN_FROM_AXIS, 1).result()[23], 1.0F / 12);
}

}  // namespace
}  // namespace smx::test
