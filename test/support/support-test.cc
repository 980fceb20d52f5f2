// The tests are only as good as their judge, so it must give known values and reject wrong results.
#include <fp16.h>
#include <gtest/gtest.h>

#include <cmath>

#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

TEST(Support, HalvesAgreeWithTheFp16Library) {
  for (uint32_t bits = 0; bits < 0x10000; bits += sized(1, 31)) {
    const auto half = static_cast<uint16_t>(bits);
    const float value = fp16_ieee_to_fp32_value(half);
    ASSERT_TRUE(same_bits({load(kF16, &half)}, {value}));
    const float tie = (value + fp16_ieee_to_fp32_value(half + 1)) / 2;
    ASSERT_TRUE(same_bits({round_to(kF16, tie)}, {fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(tie))}));
  }
  EXPECT_EQ(round_to(kF16, 65520), kInf);
  EXPECT_EQ(round_to(kBF16, 257), 256);
  EXPECT_EQ(round_to(kBF16, -259), -260);
}

TEST(Support, ReferenceGivesKnownValues) {
  EXPECT_DOUBLE_EQ(reference_softmax({1, 2, 3})[0], 0.090030573170380457998);
  EXPECT_DOUBLE_EQ(reference_softmax({0, -50}, SMX_FLAG_LOG)[0], -1.9287498479639177830e-22);
  EXPECT_DOUBLE_EQ(reference_logsumexp({1, 2, 3}), 3.4076059644443803045);
  Values long_row(sized(1 << 20, 1 << 12), -1);
  long_row[0] = 0;
  EXPECT_LT(ulp_error(kF64, reference_softmax(long_row)[0], 1 / (1 + (long_row.size() - 1) * std::exp(-1.0L))), 1.1);
}

TEST(Support, BoundsRejectWhatIsJustOutside) {
  EXPECT_TRUE(within_bounds(Tensor::of(kF32, {1}, {1 + 0x8p-23}), {1}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF32, {1}, {1 + 0x9p-23}), {1}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF64, {1}, {1 + 0x9p-52}), {1}));
  EXPECT_FALSE(within_bounds(Tensor::of(kBF16, {1}, {1 + 0x2p-7}), {1}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF16, {1}, {0}), {0x2p-24}));
  EXPECT_TRUE(within_bounds(Tensor::of(kF32, {1}, {0}), {0x1p-121}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF32, {1}, {0}), {0x1p-119}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF32, {1}, {kNaN}), {0}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF32, {1}, {0}), {kNaN}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF32, {1}, {-1e38}), {-kInf}));
  EXPECT_FALSE(within_bounds(Tensor::of(kF16, {1}, {-kInf}), {-11}));
  EXPECT_FALSE(within_bounds(Tensor::of(kQU8, {1}, {3}), {1.5}));
  EXPECT_TRUE(within_bounds(Tensor::of(kQU8, {1}, {255}), {1000}));
}

TEST(Support, NoticesAWriteBetweenRows) {
  const Tensor tensor = Tensor::of(kF32, {2, 2}, {1, 2, 3, 4}, {.strides = {-3, 1}});
  EXPECT_TRUE(tensor.gaps_untouched());
  tensor.data<float>()[-1] = 0;
  EXPECT_FALSE(tensor.gaps_untouched());
}

bool accepts(const Values& logits, const Values& output) {
  const Softmax softmax(kF32, {logits.size()}, logits);
  softmax.output.assign(output);
  return softmax.verify();
}

TEST(Support, ExactPromisesAllowNoError) {
  EXPECT_TRUE(accepts({3, -kInf}, {1, 0}));
  EXPECT_FALSE(accepts({3, -kInf}, {1 - 0x1p-24, 0}));
  EXPECT_FALSE(accepts({3, -kInf}, {1, -0.0}));
  EXPECT_FALSE(accepts({3, -1e9}, {1, 1e-38}));
  EXPECT_FALSE(accepts({3, -99}, {1 + 0x1p-23, 0}));
  EXPECT_FALSE(accepts({3, 3}, {0.5, 0.5 + 0x1p-24}));
}

}  // namespace
}  // namespace smx::test
