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

// Along dimension 1, with a few rows that leave the fast path.
Softmax small_problem(smx_datatype type, const Shape& shape, uint32_t flags = 0) {
  Values logits = Random(1).normals(element_count(shape));
  logits[logits.size() / 2] = 500;
  logits[1] = -kInf;
  if ((flags & SMX_FLAG_NAN_ROWS_ZERO) != 0) logits[0] = kNaN;
  return {type, shape, logits, flags, 1};
}

// Repeats a small verified problem until it is large. The result must repeat too, bit for bit.
void check_repeated(const Softmax& piece) {
  ASSERT_TRUE(piece.check());
  const smx_datatype type = piece.input.type();
  const smx_softmax_options options = piece.all_options();
  Shape shape = piece.input.shape();
  shape.insert(shape.begin(), kBeyondCaches / (piece.input.size() * element_size(type)) + 1);
  const Tensor input(type, shape), output(type, shape, {.placement = {.gap = shape[0] % 16 * element_size(type)}});
  repeat(piece.input, input);
  SMX_ASSERT_OK(smx_softmax(input.input(), output.output(), 2, &options, nullptr));
  EXPECT_TRUE(repeats(piece.output, output));
  const ThreadExecutor threads(2);
  SMX_ASSERT_OK(smx_softmax(input.input(), input.output(), 2, &options, threads.get()));
  EXPECT_TRUE(repeats(piece.output, input)) << "in place";
}

TEST_F(Large, ManyShortRows) { check_repeated(small_problem(kF32, {101, 21})); }
TEST_F(Large, ManyAlignedRows) { check_repeated(small_problem(kF32, {3, 2048})); }
TEST_F(Large, ManyMisalignedRows) { check_repeated(small_problem(kF32, {5, 197})); }
TEST_F(Large, ManyLongRows) { check_repeated(small_problem(kF32, {3, 50257})); }
TEST_F(Large, ManyLogRows) { check_repeated(small_problem(kF32, {3, 1001}, SMX_FLAG_LOG)); }
TEST_F(Large, ManyBf16Rows) { check_repeated(small_problem(kBF16, {3, 2047})); }
TEST_F(Large, ManyF64Rows) { check_repeated(small_problem(kF64, {3, 1001})); }
TEST_F(Large, ManyColumns) { check_repeated(small_problem(kF32, {1, 21, 4099})); }
TEST_F(Large, ManyNarrowColumns) { check_repeated(small_problem(kF32, {3, 101, 3})); }
TEST_F(Large, ManyCausalRows) { check_repeated(small_problem(kF32, {301, 301}, SMX_FLAG_CAUSAL)); }

TEST_F(Large, ManyRowsWithFusedSteps) {
  Softmax piece = small_problem(kF32, {5, 333}, SMX_FLAG_NAN_ROWS_ZERO);
  piece.options.scale = 0.3;
  piece.bias = Tensor::of(kF32, {333}, random_.normals(333));
  piece.lengths = Tensor::of(kI32, {5}, {333, 0, 200, 17, 332});
  check_repeated(piece);
}

TEST_F(Large, ManySequences) {
  Softmax piece = small_problem(kF32, {1, 30001});
  piece.offsets = Tensor::of(kI32, {7}, {2, 3, 50, 50, 12001, 29000, 29999});
  check_repeated(piece);
}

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
