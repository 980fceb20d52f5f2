#include <algorithm>
#include <cstring>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/rows.h"

namespace smx::test {
namespace {

using Partials = std::vector<smx_partial>;

Partials partials_of(const Tensor& piece, const smx_executor* executor = nullptr) {
  Partials partials(Rows(piece.shape(), -1).count());
  SMX_EXPECT_OK(smx_compute_partials(piece.input(), partials.data(), executor));
  return partials;
}

// Channels [begin, end) of each row.
template <class T>
std::vector<T> slice(const std::vector<T>& all, size_t length, size_t begin, size_t end) {
  std::vector<T> part;
  for (const T* row = all.data(); row != all.data() + all.size(); row += length)
    part.insert(part.end(), row + begin, row + end);
  return part;
}

TEST(Partials, PiecesMergedInAnyOrderGiveTheWholeRowsResults) {
  Random random(1);
  for (size_t trial = 0; trial < sized(500, 60); ++trial) {
    SCOPED_TRACE(trial);
    const size_t length = trial % 50 == 0 ? 40000 : random_length(random, 1000);
    const Shape shape = {1 + random.below(2), 1 + random.below(length > 1000 ? 1 : 3), length};
    const Rows rows(shape, -1);
    const smx_datatype type = random.pick(kNarrowTypes);
    const Values logits = Tensor::of(type, shape, random_rows(random, rows, true)).values();
    // Some pieces are empty.
    std::vector<size_t> cuts = {0, length};
    for (size_t more = random.below(8); more != 0; --more) cuts.push_back(random.below(length + 1));
    std::sort(cuts.begin(), cuts.end());

    std::vector<Tensor> pieces;
    std::vector<Partials> waiting;
    for (size_t p = 0; p + 1 < cuts.size(); ++p) {
      const Shape own = {shape[0], shape[1], cuts[p + 1] - cuts[p]};
      pieces.push_back(Tensor::of(type, own, slice(logits, length, cuts[p], cuts[p + 1]),
                                  own[2] != 0 ? random_storage(random, own) : Storage{}));
      waiting.push_back(partials_of(pieces.back()));
    }
    for (; waiting.size() > 1; waiting.pop_back()) {
      SMX_ASSERT_OK(
          smx_merge_partials(rows.count(), waiting[random.below(waiting.size() - 1)].data(), waiting.back().data()));
    }

    const Tensor sums(kF32, {rows.count()});
    SMX_ASSERT_OK(smx_partials_logsumexp(rows.count(), waiting[0].data(), sums.data<float>()));
    Reals exact_sums;
    Values slack;
    for (size_t r = 0; r < rows.count(); ++r) {
      exact_sums.push_back(reference_logsumexp(rows.gather(logits, r), kF32));
      slack.push_back(logsumexp_slack(kF32, rows.gather(logits, r), exact_sums.back()));
    }
    ASSERT_TRUE(within_bounds(sums, exact_sums, slack));

    const uint32_t flags = random.pick({0, SMX_FLAG_LOG}) | random.pick({0, SMX_FLAG_MASKED_ROWS_NAN}) |
                           random.pick({0, SMX_FLAG_NAN_ROWS_ZERO});
    const Reals exact = reference_softmax(logits, shape, -1, flags, kF32);
    for (size_t p = 0; p < pieces.size(); ++p) {
      const Tensor output = random.one_in(2) ? pieces[p] : Tensor(random.pick(kNarrowTypes), pieces[p].shape());
      SMX_ASSERT_OK(smx_normalize(pieces[p].input(), waiting[0].data(), output.output(), flags, nullptr));
      ASSERT_TRUE(within_bounds(output, slice(exact, length, cuts[p], cuts[p + 1])));
    }
  }
}

TEST(Partials, ThousandsOfMergesInSequenceLoseNothing) {
  Values logits(sized(20000, 2000), -17);
  logits[0] = 0;
  Partials each = partials_of(Tensor::of(kF32, {logits.size(), 1}, logits));
  for (size_t i = 1; i < each.size(); ++i) smx_merge_partials(1, each.data(), &each[i]);
  const Tensor row = Tensor::of(kF32, {logits.size()}, logits);
  SMX_ASSERT_OK(smx_normalize(row.input(), each.data(), row.output(), SMX_FLAG_LOG, nullptr));
  EXPECT_TRUE(within_bounds(row, reference_softmax(logits, SMX_FLAG_LOG)));
}

TEST(Partials, SameBitsOnAnyThreads) {
  Random random(2);
  for (const Shape& shape : {Shape{700, 100}, {1, 300000}}) {
    const ThreadExecutor three(3);
    const Tensor logits = Tensor::of(kF32, shape, random.normals(element_count(shape)));
    const Partials alone = partials_of(logits), shared = partials_of(logits, three.get());
    EXPECT_EQ(std::memcmp(alone.data(), shared.data(), alone.size() * sizeof(smx_partial)),
              0);  // NOLINT(*-memory-comparison)
    const Tensor output(kF32, shape);
    SMX_ASSERT_OK(smx_normalize(logits.input(), alone.data(), output.output(), 0, nullptr));
    SMX_ASSERT_OK(smx_normalize(logits.input(), alone.data(), logits.output(), 0, three.get()));
    EXPECT_TRUE(same_bits(output, logits));
    EXPECT_GT(three.tasks_run(), 0U);
  }
}

TEST(Partials, RefuseBadArguments) {
  const Tensor logits(kF32, {2, 4});
  Partials partials(3);
  EXPECT_TRUE(refused(smx_compute_partials(logits.input(), nullptr, nullptr), {"partials is NULL"}));
  EXPECT_TRUE(refused(smx_compute_partials(logits.input(), logits.data<smx_partial>(), nullptr), {"overlaps"}));
  EXPECT_TRUE(refused(smx_merge_partials(2, partials.data(), &partials[1]), {"overlaps"}));
  EXPECT_TRUE(refused(smx_partials_logsumexp(2, partials.data(), nullptr), {"output is NULL"}));
  EXPECT_TRUE(refused(smx_normalize(logits.input(), partials.data(), Tensor(kF32, {2, 3}).output(), 0, nullptr),
                      {"output", "dims[1] is 3"}));
  EXPECT_TRUE(
      refused(smx_normalize(logits.input(), partials.data(), logits.output(), SMX_FLAG_CAUSAL, nullptr), {"flags"}));
  SMX_EXPECT_OK(smx_merge_partials(0, nullptr, nullptr));
}

}  // namespace
}  // namespace smx::test
