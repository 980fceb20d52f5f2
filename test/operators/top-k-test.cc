#include <algorithm>
#include <cmath>
#include <numeric>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/rows.h"

namespace smx::test {
namespace {

struct Top {
  Tensor probabilities, indices;
};

Top top_k(const Tensor& logits, size_t k, uint32_t flags = 0, const smx_executor* executor = nullptr) {
  Shape shape = logits.shape();
  shape.back() = k;
  Top top = {Tensor(kF32, shape), Tensor(kI64, shape)};
  SMX_EXPECT_OK(smx_softmax_top_k(logits.input(), top.probabilities.output(), top.indices.output(), flags, executor));
  return top;
}

// Compares with a stable sort.
void expect_top(const Top& top, const Tensor& logits, uint32_t flags) {
  const Rows rows(logits.shape(), -1);
  const size_t k = top.indices.shape().back();
  const Values values = logits.values(), got = top.probabilities.values();
  Reals exact;
  Values indices;
  for (size_t r = 0; r < rows.count(); ++r) {
    const Values row = rows.gather(values, r);
    const Reals all = reference_softmax(row, flags & SMX_FLAG_MASKED_ROWS_NAN, kF32);
    const std::vector<size_t> order = ranking(std::isnan(all[0]) ? Values(row.size()) : row);
    Real sum = 0;
    for (size_t i = 0; i < k; ++i) sum += all[order[i]];
    for (size_t i = 0; i < k; ++i) {
      exact.push_back(all[order[i]] / ((flags & SMX_FLAG_RENORMALIZE) != 0 && sum != 0 ? sum : 1));
      indices.push_back(order[i]);
      const double p = got[r * k + i], before = i == 0 ? 1 : got[r * k + i - 1];
      if (p > before || std::signbit(p)) {
        ASSERT_TRUE(std::isnan(p)) << p << " after " << before;
      }
      if (i != 0 && row[order[i]] == row[order[i - 1]] && p != before) {
        ASSERT_TRUE(std::isnan(p)) << "equal logits gave " << before << " and " << p;
      }
    }
  }
  ASSERT_TRUE(same_bits(top.indices.values(), indices));
  ASSERT_TRUE(top.indices.gaps_untouched());
  ASSERT_TRUE(within_bounds(top.probabilities, exact));
}

TEST(TopK, AnyShapeTypeLayoutAndK) {
  Random random(1);
  for (size_t trial = 0; trial < sized(900, 100); ++trial) {
    const size_t elements = trial % 30 == 0 ? 30000 : 3000, length = random_length(random, elements);
    const size_t k = random_length(random, random.one_in(2) ? std::min<size_t>(length, 17) : length);
    const Shape shape = {1 + random.below(2), random_length(random, elements / length), length};
    const Shape picked = {shape[0], shape[1], k};
    const uint32_t flags = random.pick({0, SMX_FLAG_RENORMALIZE}) | random.pick({0, SMX_FLAG_MASKED_ROWS_NAN});
    const Tensor logits = Tensor::of(random.pick(kNarrowTypes), shape, random_rows(random, Rows(shape, -1), true),
                                     random_storage(random, shape));
    const Top top = {Tensor(random.pick({kF32, kF32, kF16, kBF16}), picked, random_storage(random, picked)),
                     Tensor(random.pick({kI32, kI64}), picked, random_storage(random, picked))};
    SCOPED_TRACE(logits.description() + ", k " + std::to_string(k) + ", trial " + std::to_string(trial));
    SMX_ASSERT_OK(smx_softmax_top_k(logits.input(), top.probabilities.output(), top.indices.output(), flags, nullptr));
    ASSERT_NO_FATAL_FAILURE(expect_top(top, logits, flags));
  }
}

TEST(TopK, AVocabulary) {
  Random random(2);
  const size_t length = sized(262144, 9000);
  Values rising(length);
  std::iota(rising.begin(), rising.end(), 0);
  for (const Values& row : {random.normals(length), rising, Values(length, 0)}) {
    const Tensor logits = Tensor::of(kF32, {length}, row);
    const size_t k = random.pick({50, 1100});
    expect_top(top_k(logits, k), logits, 0);
  }
}

TEST(TopK, TiesAndSpecialRows) {
  const Tensor logits = Tensor::of(kF32, {4, 3}, {-0.0, 0, -0.0, -kInf, -kInf, 5, -kInf, -kInf, -kInf, 1, 2, kNaN});
  const Top top = top_k(logits, 2, SMX_FLAG_RENORMALIZE);
  EXPECT_TRUE(same_bits(top.probabilities.values(), {0.5, 0.5, 1, 0, 0, 0, kNaN, kNaN}));
  EXPECT_EQ(top.indices.values(), (Values{0, 1, 2, 0, 0, 1, 0, 1}));
  EXPECT_EQ(top_k(logits, 1).probabilities.values()[1], 1);
  EXPECT_EQ(top_k(logits, 0).indices.size(), 0U);
  EXPECT_EQ(top_k(Tensor(kF32, {0, 3}), 2).indices.size(), 0U);
}

// Whether subnormals count as zero or not, each index must come out once.
TEST(TopK, SubnormalLogits) {
  Random random(3);
  Values row(2000);
  for (double& x : row) x = random.pick({0.0, -0.0, 0x1p-149, -0x1p-149, 0x1p-130, 0x1p-126, -0x1p-126});
  Values indices = top_k(Tensor::of(kF32, {2000}, row), 2000).indices.values();
  std::sort(indices.begin(), indices.end());
  std::iota(row.begin(), row.end(), 0);
  EXPECT_EQ(indices, row);
}

TEST(TopK, SameBitsAloneAndOnAnyThreads) {
  Random random(4);
  const ThreadExecutor three(3);
  for (const Shape& shape : {Shape{9000, 8}, {1100, 64}, {300, 256}, {70, 1000}, {1, 300000}}) {
    if (small_run && !random.one_in(3)) continue;
    const Values values = random_rows(random, Rows(shape, 1), true);
    const Tensor logits = Tensor::of(kF32, shape, values);
    for (const uint32_t flags : {0, SMX_FLAG_RENORMALIZE}) {
      const Top top = top_k(logits, 6, flags), shared = top_k(logits, 6, flags, three.get());
      ASSERT_TRUE(same_bits(top.probabilities, shared.probabilities));
      ASSERT_TRUE(same_bits(top.indices, shared.indices));
      const Values all = top.probabilities.values();
      for (size_t r = 0; r < shape[0]; r += 1 + shape[0] / 20) {
        const Top alone = top_k(Tensor::of(kF32, {shape[1]}, Rows(shape, 1).gather(values, r)), 6, flags);
        ASSERT_TRUE(same_bits(alone.probabilities.values(), Rows({shape[0], 6}, 1).gather(all, r)));
      }
    }
  }
}

TEST(TopK, RefusesBadArguments) {
  const Tensor logits(kF32, {2, 3});
  const auto call = [&](const Tensor& probabilities, const Shape& indices, uint32_t flags = 0) {
    return smx_softmax_top_k(logits.input(), probabilities.output(), Tensor(kI32, indices).output(), flags, nullptr);
  };
  EXPECT_TRUE(refused(call(Tensor(kF32, {2, 4}), {2, 4}), {"k is 4", "3"}));
  EXPECT_TRUE(refused(call(Tensor(kF32, {3, 2}), {3, 2}), {"probabilities", "dims[0] is 3"}));
  EXPECT_TRUE(refused(call(Tensor(kF32, {2, 2}), {2, 1}), {"indices", "dims[1] is 1"}));
  EXPECT_TRUE(refused(call(Tensor(kF32, {2, 2}), {2, 2}, SMX_FLAG_LOG), {"flags"}));
  EXPECT_TRUE(refused(call(logits, {2, 3}), {"overlaps"}));
  EXPECT_TRUE(refused(call(Tensor(kF64, {2, 2}), {2, 2}), {"fp64"}, smx_status_unsupported_parameter));
}

}  // namespace
}  // namespace smx::test
