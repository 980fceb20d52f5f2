// A row's result depends on that row alone.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

// A shape of outer x channels x inner, with a type and a mode.
struct Case {
  Shape shape;
  smx_datatype type;
  uint32_t flags;

  [[nodiscard]] Softmax with(const Values& logits) const { return {type, shape, logits, flags, 1}; }
};

// Each shape with every type and mode; a large one, or any in a small run, with f32 and some of the others.
std::vector<Case> cases(std::initializer_list<Shape> shapes) {
  Random random(1);
  std::vector<Case> all;
  for (const Shape& shape : shapes) {
    const bool thin = small_run || element_count(shape) > 50000;
    if (small_run && element_count(shape) > 150000) continue;
    for (const smx_datatype type : kSoftmaxTypes) {
      for (const uint32_t flags : kPlainAndLog) {
        if (!thin || (type == kF32 && flags == 0) || random.one_in(sized(3, 8))) all.push_back({shape, type, flags});
      }
    }
  }
  return all;
}

std::vector<Case> everyday_cases() {
  return cases({{70, 1, 1},    {70, 2, 1},     {70, 3, 1},   {37, 4, 1},   {37, 8, 1},  {37, 10, 1},  {35, 16, 1},
                {35, 21, 1},   {19, 49, 1},    {19, 128, 1}, {19, 197, 1}, {7, 301, 1}, {5, 1000, 1}, {4, 4099, 1},
                {3, 17001, 1}, {3, 140001, 1}, {9, 40, 2},   {5, 33, 3},   {3, 5, 70},  {3, 21, 37},  {2, 600, 19}});
}

// Gives about one row in `rarity` something that takes it off the fast path.
void disturb(Values& logits, const Rows& rows, size_t rarity, Random& random) {
  for (size_t r = 0; r < rows.count(); ++r) {
    if (!random.one_in(rarity)) continue;
    const double shift = random.pick({0.0, 0.0, -24.0, 70.0, -100.0, 300.0, 1e4, -kInf});
    for (size_t c = 0; c < rows.channels; ++c) logits[rows.index(r, c)] += shift;
    if (shift == 0) logits[rows.index(r, random.below(rows.channels))] = random.pick({kNaN, kInf, -kInf, 90.0, -1e9});
  }
}

Values mixed_logits(const Case& test, Random& random) {
  Values logits = random.normals(element_count(test.shape));
  if (!is_quantized(test.type)) disturb(logits, Rows(test.shape, 1), 5, random);
  return logits;
}

Values slice(const Values& values, size_t begin, size_t count) {
  return Values(values.begin() + begin, values.begin() + begin + count);
}

TEST(SameBits, InAnyBatch) {
  Random random(2);
  for (const Case& test : everyday_cases()) {
    const Values logits = mixed_logits(test, random), whole = test.with(logits).result();
    const size_t outer = test.shape[0], stride = logits.size() / outer;
    for (size_t first = 0; first < outer;) {
      Case part = test;
      const size_t count = part.shape[0] = random.one_in(2) ? 1 : 1 + random.below(outer - first);
      const Softmax alone = part.with(slice(logits, first * stride, count * stride));
      ASSERT_TRUE(same_bits(alone.result(), slice(whole, first * stride, count * stride)))
          << alone.description() << ", from row " << first << " of " << outer;
      first += count;
    }
  }
}

TEST(SameBits, InAnyBatchWithFusedSteps) {
  Random random(7);
  for (const Case& test : cases({{37, 10, 1}, {19, 150, 1}, {5, 1000, 1}, {3, 9001, 1}, {5, 21, 9}})) {
    const size_t outer = test.shape[0], channels = test.shape[1], stride = channels * test.shape[2];
    const Values logits = mixed_logits(test, random), lengths = random.uniforms(outer, 0, channels);
    const Tensor bias = Tensor::of(kF32, {channels, 1}, random.normals(channels));
    const auto result = [&](size_t first, size_t count) {
      Case part = test;
      part.shape[0] = count;
      Softmax softmax = part.with(slice(logits, first * stride, count * stride));
      softmax.options.soft_cap = 20;
      softmax.bias = bias;
      if (test.shape[2] == 1) softmax.lengths = Tensor::of(kI32, {count, 1}, slice(lengths, first, count));
      return softmax.result();
    };
    const Values whole = result(0, outer);
    for (size_t r = 0; r < outer; ++r) {
      ASSERT_TRUE(same_bits(result(r, 1), slice(whole, r * stride, stride))) << type_name(test.type) << channels;
    }
  }
}

TEST(SameBits, BesideAnyNeighbours) {
  Random random(3);
  for (const Case& test : everyday_cases()) {
    const Rows rows(test.shape, 1);
    const Values logits = mixed_logits(test, random), before = test.with(logits).result();
    // Every third row stays, and the rest turn all ordinary or all awkward.
    for (const bool awkward : {false, true}) {
      Values others = random.normals(logits.size());
      if (awkward && !is_quantized(test.type)) disturb(others, rows, 1, random);
      for (size_t r = 1; r < rows.count(); r += 3) {
        for (size_t c = 0; c < rows.channels; ++c) others[rows.index(r, c)] = logits[rows.index(r, c)];
      }
      const Softmax changed = test.with(others);
      const Values after = changed.result();
      for (size_t r = 1; r < rows.count(); r += 3) {
        ASSERT_TRUE(same_bits(rows.gather(before, r), rows.gather(after, r))) << changed.description() << ", row " << r;
      }
    }
  }
}

// Ordinary slices are taken as flat runs, until an awkward column sends the rest to the tiles.
TEST(SameBits, InFlatSlicesAndInTiles) {
  Random random(8);
  for (size_t inner = 2; inner <= sized(70, 20); ++inner) {
    const Case test = {{1 + random.below(40), 2 + random.below(60), inner}, kF32, 0};
    const Rows rows(test.shape, 1);
    Values logits = random.normals(element_count(test.shape));
    const Softmax ordinary = test.with(logits);
    ASSERT_TRUE(ordinary.check());
    const size_t awkward = random.below(rows.count());
    logits[rows.index(awkward, 0)] = 500;
    const Softmax disturbed = test.with(logits);
    ASSERT_TRUE(disturbed.check());
    const Values before = ordinary.output.values(), after = disturbed.output.values();
    for (size_t r = 0; r < rows.count(); ++r) {
      if (r == awkward) continue;
      ASSERT_TRUE(same_bits(rows.gather(before, r), rows.gather(after, r))) << ordinary.description() << ", row " << r;
    }
  }
}

Storage placed(const Tensor& like, size_t elements_from_page) {
  Storage storage = like.storage();
  storage.placement = {Placement::kStart, elements_from_page * element_size(like.type())};
  return storage;
}

TEST(SameBits, AtAnyAlignment) {
  Random random(4);
  for (const Case& test : everyday_cases()) {
    const Softmax first = test.with(mixed_logits(test, random));
    SMX_ASSERT_OK(first.run());
    for (const size_t offset : {size_t{0}, 1 + random.below(63)}) {
      const Softmax moved(Tensor::of(test.type, test.shape, first.input.values(), placed(first.input, offset)),
                          Tensor(test.type, test.shape, placed(first.output, offset * 7 % 64)), test.flags, 1);
      SMX_ASSERT_OK(moved.run());
      ASSERT_TRUE(same_bits(moved.output, first.output)) << first.description() << ", offset " << offset;
      ASSERT_TRUE(moved.output.gaps_untouched()) << first.description();
    }
  }
}

TEST(SameBits, InPlace) {
  Random random(5);
  std::vector<Case> all = everyday_cases();
  // Apart, these keep their terms in the output. In place, they compute them twice.
  if (!small_run) all.push_back({{6, 270001, 1}, kF32, 0});
  for (const Case& test : all) {
    const Softmax apart = test.with(mixed_logits(test, random));
    SMX_ASSERT_OK(apart.run());
    smx_output itself = *apart.output.output();
    itself.data = apart.input.data();
    SMX_ASSERT_OK(smx_softmax(apart.input.input(), &itself, 1, &apart.options, nullptr));
    const Tensor result(test.type, test.shape, apart.output.storage());
    std::memcpy(result.data(), itself.data, result.size() * element_size(test.type));
    ASSERT_TRUE(same_bits(result, apart.output)) << apart.description();
  }
}

TEST(SameBits, OnAnyNumberOfThreads) {
  Random random(6);
  for (const Case& test : cases({{40001, 2, 1},
                                 {13001, 10, 1},
                                 {701, 197, 1},
                                 {37, 4099, 1},
                                 {1, 140001, 1},
                                 {3, 70001, 1},
                                 {1, 600011, 1},
                                 {1, 21, 6007},
                                 {3, 300, 150},
                                 {171, 256, 3},
                                 {1, 50021, 3}})) {
    const Softmax softmax = test.with(mixed_logits(test, random));
    SMX_ASSERT_OK(softmax.run());
    for (const size_t count : {2, 3, 64}) {
      const ThreadExecutor threads(count);
      const Tensor output(test.type, test.shape, softmax.output.storage());
      SMX_ASSERT_OK(smx_softmax(softmax.input.input(), output.output(), 1, &softmax.options, threads.get()));
      ASSERT_TRUE(same_bits(output, softmax.output)) << softmax.description() << ", " << count << " threads";
    }
  }
}

size_t tasks_for(const Shape& shape) {
  const ThreadExecutor threads(2);
  SMX_EXPECT_OK(Softmax(kF32, shape, Values(element_count(shape)), 0, 1).run(threads.get()));
  return threads.tasks_run();
}

TEST(Threads, ShareLargeJobsEvenOfOneRow) {
  EXPECT_GE(tasks_for({2000, 100}), 2U);
  EXPECT_GE(tasks_for({1, 20, 10000}), 2U);
  EXPECT_GE(tasks_for({1, 1 << 19}), 2U);
}

TEST(Threads, AreNotWokenForSmallJobs) {
  EXPECT_EQ(tasks_for({1, 1000}), 0U);
  EXPECT_EQ(tasks_for({100, 10}), 0U);
}

}  // namespace
}  // namespace smx::test
