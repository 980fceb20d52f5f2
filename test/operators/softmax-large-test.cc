// Tensors beyond the caches, where stores are streamed and long rows are computed twice.
#include <gtest/gtest.h>

#include <cstring>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

constexpr size_t kBeyondCaches = size_t{68} << 20;

class Large : public testing::Test {
 protected:
  void SetUp() override {
    if (small_run) GTEST_SKIP() << "too large for a small run";
  }

  Random random_{1};
};

void repeat(const Tensor& piece, const Tensor& whole) {
  const std::vector<uint8_t> bytes = piece.bytes();
  for (size_t i = 0; i < whole.size() / piece.size(); ++i) {
    std::memcpy(whole.data<uint8_t>() + i * bytes.size(), bytes.data(), bytes.size());
  }
}

// Whether `whole` is `piece` over and over.
testing::AssertionResult repeats(const Tensor& piece, const Tensor& whole) {
  const std::vector<uint8_t> bytes = piece.bytes();
  for (size_t i = 0; i < whole.size() / piece.size(); ++i) {
    if (std::memcmp(whole.data<uint8_t>() + i * bytes.size(), bytes.data(), bytes.size()) != 0) {
      return testing::AssertionFailure() << "copy " << i << " differs in " << whole.description();
    }
  }
  return testing::AssertionResult(whole.gaps_untouched()) << "wrote outside " << whole.description();
}

// Repeats a small verified problem until it is large. The result must repeat too, bit for bit.
void check_repeated(smx_datatype type, const Shape& small_shape, uint32_t flags, Random& random) {
  Values logits = random.normals(element_count(small_shape));
  logits[logits.size() / 2] = 500;
  logits[1] = -kInf;
  const Softmax piece(type, small_shape, logits, flags, 1);
  ASSERT_TRUE(piece.check());
  Shape shape = small_shape;
  shape[0] *= kBeyondCaches / (logits.size() * element_size(type)) + 1;
  const Tensor input(type, shape), output(type, shape, {.placement = {.gap = random.below(16) * element_size(type)}});
  repeat(piece.input, input);
  SMX_ASSERT_OK(smx_softmax(input.input(), output.output(), 1, &piece.options, nullptr));
  EXPECT_TRUE(repeats(piece.output, output));
  const ThreadExecutor threads(2);
  SMX_ASSERT_OK(smx_softmax(input.input(), input.output(), 1, &piece.options, threads.get()));
  EXPECT_TRUE(repeats(piece.output, input)) << "in place";
}

TEST_F(Large, ManyShortRows) { check_repeated(kF32, {101, 21}, 0, random_); }
TEST_F(Large, ManyAlignedRows) { check_repeated(kF32, {3, 2048}, 0, random_); }
TEST_F(Large, ManyMisalignedRows) { check_repeated(kF32, {5, 197}, 0, random_); }
TEST_F(Large, ManyLongRows) { check_repeated(kF32, {3, 50257}, 0, random_); }
TEST_F(Large, ManyLogRows) { check_repeated(kF32, {3, 1001}, SMX_FLAG_LOG, random_); }
TEST_F(Large, ManyBf16Rows) { check_repeated(kBF16, {3, 2047}, 0, random_); }
TEST_F(Large, ManyF64Rows) { check_repeated(kF64, {3, 1001}, 0, random_); }
TEST_F(Large, ManyColumns) { check_repeated(kF32, {1, 21, 4099}, 0, random_); }

// One row that repeats a piece n times has that piece's softmax over n, so the reference stays cheap.
TEST_F(Large, OneRowOfSeventeenMillion) {
  constexpr size_t kPiece = 100003, kCopies = kBeyondCaches / sizeof(float) / kPiece + 1;
  const Tensor piece = Tensor::of(kF32, {kPiece}, random_.normals(kPiece));
  const Tensor input(kF32, {kCopies * kPiece}), output(kF32, input.shape(), {.placement = {.gap = 12}});
  repeat(piece, input);
  for (const uint32_t flags : kPlainAndLog) {
    const smx_softmax_options options = {.flags = flags};
    SMX_ASSERT_OK(smx_softmax(input.input(), output.output(), 0, &options, nullptr));
    Reals exact = reference_softmax(piece.values(), flags);
    for (Real& value : exact) value = flags == 0 ? value / kCopies : value - std::log(Real{kCopies});
    const Tensor first(kF32, {kPiece});
    std::memcpy(first.data(), output.data(), kPiece * sizeof(float));
    EXPECT_TRUE(within_bounds(first, exact));
    EXPECT_TRUE(repeats(first, output));
  }
}

}  // namespace
}  // namespace smx::test
