// More than 2^31 elements. Counts and offsets are the operators' work, so one instruction set is enough.
#include <gtest/gtest.h>

#include <algorithm>

#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

TEST(Huge, MoreElementsThanAnInt32Counts) {
  if (small_run || sizeof(size_t) < 8) GTEST_SKIP() << "needs over 2 GB";
  constexpr size_t kChannels = 4096, kRows = (1 << 19) + 2, kCount = kRows * kChannels;
  const Tensor tensor(kQU8, {kCount});
  auto* data = tensor.data<uint8_t>();

  // As one row of equal logits but the last, each probability is nearly 2^-31: 64 steps of 2^-37.
  data[kCount - 1] += 1;
  const smx_input row = *tensor.input();
  smx_output row_result = *tensor.output();
  row_result.scale = 0x1p-37F;
  SMX_ASSERT_OK(smx_softmax(&row, &row_result, 0, nullptr, nullptr));
  EXPECT_NEAR(data[0], 64, 1);
  EXPECT_TRUE(std::equal(data, data + kCount - 2, data + 1));
  EXPECT_NEAR(data[kCount - 1], 174, 1);

  // That result, as many rows, is uniform in each but the last, whose last element takes everything.
  const size_t dims[] = {kRows, kChannels};
  const smx_input rows = {kQU8, 2, dims, data, nullptr, 1};
  const smx_output rows_result = {kQU8, 2, dims, data, nullptr, 0x1p-17F};
  SMX_ASSERT_OK(smx_softmax(&rows, &rows_result, 1, nullptr, nullptr));
  EXPECT_NEAR(data[0], 32, 1);
  EXPECT_TRUE(std::equal(data, data + kCount - kChannels - 1, data + 1));
  EXPECT_EQ(data[kCount - 2], 0);
  EXPECT_EQ(data[kCount - 1], 255);
}

}  // namespace
}  // namespace smx::test
