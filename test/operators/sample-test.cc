#include <algorithm>
#include <cmath>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/rows.h"

namespace smx::test {
namespace {

constexpr double kLastUniform = 1 - 0x1p-53;

struct Draws {
  Values tokens, logs;
};

// Draws from one row, once for each uniform number.
Draws sample(const Tensor& row, const Values& uniforms, double temperature, const smx_sample_options& filters = {}) {
  const Shape count = {uniforms.size()}, dims = {uniforms.size(), row.size()};
  const Strides strides = {0, row.storage().strides.empty() ? 1 : row.storage().strides[0]};
  const smx_input logits = {row.type(), 2, dims.data(), row.data(), strides.data()};
  const Tensor tokens(kI32, count), logs(kF32, count);
  SMX_EXPECT_OK(smx_sample(&logits, Tensor::of(kF64, count, uniforms).input(), tokens.output(), logs.output(),
                           temperature, &filters, nullptr));
  return {tokens.values(), logs.values()};
}

// The filters as their definitions have them, on a sorted row.
struct Sorted {
  std::vector<size_t> order;
  // In that order.
  Reals weights;

  Sorted(const Values& row, double temperature) : order(ranking(row)) {
    for (const size_t i : order) {
      if (row[i] != -kInf) weights.push_back(std::exp((row[i] - row[order[0]]) / temperature));
    }
  }

  // How many tokens stay, with each threshold moved by a relative `leniency`.
  [[nodiscard]] size_t kept(const smx_sample_options& filters, double leniency) const {
    size_t count = std::min(weights.size(), filters.top_k != 0 ? filters.top_k : SIZE_MAX);
    if (filters.top_p != 0 && filters.top_p != 1) {
      Real missing = filters.top_p * (1 + leniency) * total(count);
      size_t fewest = 0;
      while (fewest < count && missing > 0) missing -= weights[fewest++];
      count = fewest;
    }
    while (count > 1 && weights[count - 1] < filters.min_p * (1 - leniency)) --count;
    return count;
  }

  [[nodiscard]] Real total(size_t count) const {
    Real sum = 0;
    for (size_t i = 0; i < count; ++i) sum += weights[i];
    return sum;
  }

  // The distribution over the whole row, in index order.
  [[nodiscard]] Reals distribution(size_t count) const {
    Reals probabilities(order.size());
    const Real sum = total(count);
    for (size_t i = 0; i < count; ++i) probabilities[order[i]] = weights[i] / sum;
    return probabilities;
  }
};

// Each token must be a kept one, with the right probability, whose stretch of [0, 1) holds the uniform number.
testing::AssertionResult follows(const Draws& draws, const Values& uniforms, const Reals& probabilities) {
  Reals before(probabilities.size() + 1);
  for (size_t i = 0; i < probabilities.size(); ++i) before[i + 1] = before[i] + probabilities[i];
  for (size_t d = 0; d < uniforms.size(); ++d) {
    const auto token = static_cast<size_t>(draws.tokens[d]);
    const Real log = std::log(probabilities.at(token));
    if (probabilities[token] == 0 || uniforms[d] < before[token] - 1e-6 || uniforms[d] > before[token + 1] + 1e-6 ||
        std::abs(draws.logs[d] - log) > 1e-6 * std::max<Real>(1, -log) || !(draws.logs[d] <= 0)) {
      return testing::AssertionFailure() << uniforms[d] << " drew token " << token << " with log-probability "
                                         << draws.logs[d] << ", but it has " << log << " and follows " << before[token];
    }
  }
  return testing::AssertionSuccess();
}

void expect_as_sorted(Random& random, const Tensor& row, double temperature, const smx_sample_options& filters) {
  const Sorted sorted(row.values(), temperature);
  const size_t fewest = sorted.kept(filters, -1e-6), most = sorted.kept(filters, 1e-6);
  Values uniforms = random.uniforms(6, 0, 1);
  uniforms[0] = 0, uniforms[1] = kLastUniform;
  // Aim at the last token that stays, and at where the first that goes would be.
  const Reals probabilities = sorted.distribution(fewest);
  for (size_t place = fewest - 1; place <= fewest && place < row.size(); ++place) {
    Real middle = probabilities[sorted.order[place]] / 2;
    for (size_t i = 0; i < sorted.order[place]; ++i) middle += probabilities[i];
    uniforms.push_back(std::min(static_cast<double>(middle), kLastUniform));
  }
  const Draws draws = sample(row, uniforms, temperature, filters);
  for (size_t count = fewest + 1; count <= most; ++count) {
    if (follows(draws, uniforms, sorted.distribution(count))) return;
  }
  ASSERT_TRUE(follows(draws, uniforms, probabilities))
      << row.description() << ", temperature " << temperature << ", top-k " << filters.top_k << ", top-p "
      << filters.top_p << ", min-p " << filters.min_p;
}

TEST(Sample, MatchesASortOnAnyRow) {
  Random random(1);
  for (size_t trial = 0; trial < sized(1200, 120); ++trial) {
    const Shape shape = {trial % 20 == 0 ? 2000 + random.below(10000) : random_length(random, 3000)};
    const Tensor row =
        Tensor::of(random.pick(kNarrowTypes), shape, random_row(random, shape[0]), random_storage(random, shape));
    const smx_sample_options filters = {
        random.one_in(2) ? 1 + random.below(random.pick<size_t>({60, shape[0] + 1})) : 0,
        random.pick({0.0, 1.0, 1e-9, 0.99, random.uniform(), random.uniform()}),
        random.pick({0.0, 0.0, 0.0, 1.0, 1e-4, random.uniform()})};
    ASSERT_NO_FATAL_FAILURE(expect_as_sorted(random, row, random.pick({1.0, 0.7, 0.05, 20.0}), filters)) << trial;
  }
}

TEST(Sample, MatchesASortOnPeakedFlatAndTiedVocabularies) {
  Random random(2);
  const size_t length = sized(128256, 9000);
  for (const double deviation : {8.0, 3.0, 0.05, 0.0}) {
    const Values logits = random.normals(length, 0, deviation);
    // In bf16, hundreds of logits are equal.
    for (const smx_datatype type : {kF32, kBF16}) {
      const smx_sample_options filters = {type == kF32 ? 0 : random.pick<size_t>({0, 40, 5000}), 0.9};
      expect_as_sorted(random, Tensor::of(type, {length}, logits), 1, filters);
    }
  }
}

TEST(Sample, EvenlySpacedUniformsGiveTheDistribution) {
  const Tensor row = Tensor::of(kF32, {6}, {std::log(2), -kInf, std::log(8), 0, std::log(4), std::log(2)});
  const auto counts = [&](size_t draws, const smx_sample_options& filters) {
    Values uniforms, tally(6);
    for (size_t i = 0; i < draws; ++i) uniforms.push_back((i + 0.5) / draws);
    for (const double token : sample(row, uniforms, 1, filters).tokens) ++tally.at(token);
    return tally;
  };
  EXPECT_EQ(counts(170, {}), (Values{20, 0, 80, 10, 40, 20}));
  EXPECT_EQ(counts(140, {3}), (Values{20, 0, 80, 0, 40, 0}));
  EXPECT_EQ(counts(140, {0, 0.8}), (Values{20, 0, 80, 0, 40, 0}));
  // Top-p sees what top-k leaves, and min-p comes last.
  EXPECT_EQ(counts(120, {3, 0.8}), (Values{0, 0, 80, 0, 40, 0}));
  EXPECT_EQ(counts(120, {0, 0.6, 0.4}), (Values{0, 0, 80, 0, 40, 0}));
  EXPECT_EQ(counts(160, {0, 0, 0.2}), (Values{20, 0, 80, 0, 40, 20}));
}

TEST(Sample, ExactBoundariesAmongEqualTokens) {
  const Tensor row = Tensor::of(kF32, {100}, Values(100, 3));
  EXPECT_EQ(sample(row, {0, 0.25, kLastUniform}, 1).tokens, (Values{0, 25, 99}));
  for (int percent = 1; percent < 100; ++percent) {
    EXPECT_EQ(sample(row, {kLastUniform}, 1, {0, percent / 100.0}).tokens[0], percent - 1);
  }
}

TEST(Sample, ExtremeTemperaturesAndLogits) {
  const double largest = largest_finite(kF32);
  const Tensor row = Tensor::of(kF32, {5}, {-largest, largest, -kInf, largest, 0});
  const Draws greedy = sample(row, {0, 0.9}, 0);
  EXPECT_EQ(greedy.tokens, (Values{1, 1}));
  EXPECT_EQ(greedy.logs, (Values{0, 0}));
  EXPECT_EQ(sample(row, {0, 0.9}, 1e-310, {4, 0.9, 0.5}).tokens, (Values{1, 3}));
  EXPECT_EQ(sample(row, {0, 0.3, 0.6, 0.9}, 1e308, {0, 0.99, 0.5}).tokens, (Values{0, 1, 3, 4}));
}

TEST(Sample, SameBitsAloneAndOnAnyThreads) {
  Random random(3);
  const Rows rows({100, 700}, 1);
  const Values values = random_rows(random, rows, false), uniforms = random.uniforms(100, 0, 1);
  const Tensor tokens(kI64, {100}, {{-2}}), logs(kF32, {100}, {{3}});
  const smx_sample_options filters = {0, 0.9};
  const ThreadExecutor three(3);
  SMX_ASSERT_OK(smx_sample(Tensor::of(kF32, {100, 700}, values).input(), Tensor::of(kF64, {100}, uniforms).input(),
                           tokens.output(), logs.output(), 0.8, &filters, three.get()));
  EXPECT_GT(three.tasks_run(), 0U);
  EXPECT_TRUE(tokens.gaps_untouched() && logs.gaps_untouched());
  for (size_t r = 0; r < 100; ++r) {
    const Draws alone = sample(Tensor::of(kF32, {700}, rows.gather(values, r)), {uniforms[r]}, 0.8, filters);
    ASSERT_TRUE(same_bits({alone.tokens[0], alone.logs[0]}, {tokens.values()[r], logs.values()[r]}));
  }
}

TEST(Sample, ABadRowIsNamedAndNothingIsWritten) {
  const Tensor tokens(kI32, {200});
  const auto call = [&](double first, double second, double uniform) {
    Values logits(400, 0), uniforms(200, 0.5);
    for (const size_t row : {150, 151, 190})
      logits[2 * row] = first, logits[2 * row + 1] = second, uniforms[row] = uniform;
    return smx_sample(Tensor::of(kF16, {200, 2}, logits).input(), Tensor::of(kF32, {200}, uniforms).input(),
                      tokens.output(), nullptr, 1, nullptr, nullptr);
  };
  EXPECT_TRUE(refused(call(-kInf, -kInf, 0), {"row 150", "nothing to draw"}));
  EXPECT_TRUE(refused(call(1, kNaN, 0), {"row 150", "NaN"}));
  EXPECT_TRUE(refused(call(-kInf, kInf, 0), {"row 150", "+inf"}));
  for (const double uniform : {1.0, -0.5, kNaN}) EXPECT_TRUE(refused(call(0, 0, uniform), {"uniforms", "row 150"}));
  EXPECT_TRUE(same_bits(tokens, Tensor(kI32, {200})));
}

TEST(Sample, RefusesBadArguments) {
  const auto call = [&](const Shape& shape, double temperature, const smx_sample_options& filters = {}) {
    return smx_sample(Tensor(kF32, shape).input(), Tensor::of(kF32, {1}, {0}).input(), Tensor(kI32, {1}).output(),
                      nullptr, temperature, &filters, nullptr);
  };
  for (const double temperature : {-1.0, kInf, kNaN}) EXPECT_TRUE(refused(call({1, 3}, temperature), {"temperature"}));
  EXPECT_TRUE(refused(call({1, 3}, 1, {0, 1.5}), {"top_p is 1.5"}));
  EXPECT_TRUE(refused(call({1, 3}, 1, {0, 0, kNaN}), {"min_p"}));
  EXPECT_TRUE(refused(call({2, 3}, 1), {"uniforms", "dims[0] is 1"}));
  EXPECT_TRUE(refused(call({1, 0}, 1), {"row 0", "nothing to draw"}));
}

}  // namespace
}  // namespace smx::test
