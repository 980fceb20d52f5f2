#include <algorithm>
#include <cmath>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/rows.h"

namespace smx::test {
namespace {

constexpr smx_reduction kReductions[] = {smx_reduction_mean, smx_reduction_sum, smx_reduction_none};

struct Problem {
  Tensor logits, targets;
  int32_t axis = 1;
  smx_cross_entropy_options options = {};
  // Absent if empty.
  Tensor weights = Tensor(kF32, {0});

  [[nodiscard]] Shape loss_shape() const { return options.reduction == smx_reduction_none ? targets.shape() : Shape{}; }

  smx_status run(const Tensor& loss, const Tensor* gradient, const smx_executor* executor = nullptr) const {
    smx_cross_entropy_options all = options;
    if (weights.size() != 0) all.weights = *weights.input();
    return smx_cross_entropy(logits.input(), targets.input(), loss.output(),
                             gradient != nullptr ? gradient->output() : nullptr, axis, &all, executor);
  }

  [[nodiscard]] Values loss() const {
    const Tensor result(logits.type(), loss_shape());
    SMX_EXPECT_OK(run(result, nullptr));
    return result.values();
  }
};

Problem random_problem(Random& random, const ShapeAndAxis& drawn, smx_datatype type, bool with_special) {
  const Rows rows(drawn.shape, drawn.axis);
  smx_cross_entropy_options options = {};
  options.reduction = random.pick(kReductions);
  options.ignore_index = random.pick({-100, 0});
  if (random.one_in(2)) options.flags = SMX_FLAG_IGNORE_INDEX;
  if (random.one_in(3)) options.label_smoothing = random.pick({0.1, 0.5, 1.0});
  const Values logits = random_rows(random, rows, with_special);
  Values targets(rows.count());
  for (size_t r = 0; r < rows.count(); ++r) {
    targets[r] = random.below(rows.channels);
    if (!with_special && random.one_in(2)) {
      const Values row = rows.gather(logits, r);
      targets[r] = std::max_element(row.begin(), row.end()) - row.begin();
    }
    if (options.flags != 0 && random.one_in(4)) targets[r] = options.ignore_index;
  }
  const Shape classes = {random.one_in(3) ? rows.channels : 0};
  return {Tensor::of(type, drawn.shape, logits, random_storage(random, drawn.shape)),
          Tensor::of(random.pick({kI32, kI64}), rows.shape, targets, random_storage(random, rows.shape)), drawn.axis,
          options,
          Tensor::of(random.pick({kF32, kF16, type}), classes, random.uniforms(classes[0], 0.25, 1),
                     classes[0] != 0 ? random_storage(random, classes) : Storage{})};
}

// Compensation alone would turn an infinite sum into NaN.
struct LossSum {
  CompensatedSum compensated;
  Real plain = 0;

  void add(Real term) { compensated.add(term), plain += term; }
  [[nodiscard]] Real value() const { return std::isfinite(plain) ? compensated.value() : plain; }
};

// The definition, term by term.
struct Exact {
  Reals loss, gradient;
  // What each row's gradient is proportional to, at the most.
  double gradient_scale = 1;

  Exact(const Problem& problem, smx_datatype judged_type) {
    const Rows rows(problem.logits.shape(), problem.axis);
    const Values logits = problem.logits.values(), targets = problem.targets.values();
    const Values weights = problem.weights.size() != 0 ? problem.weights.values() : Values(rows.channels, 1);
    const Real smoothing = problem.options.label_smoothing;
    LossSum total, counted;
    loss.resize(rows.count());
    gradient.resize(logits.size());
    for (size_t r = 0; r < rows.count(); ++r) {
      if (problem.options.flags != 0 && targets[r] == problem.options.ignore_index) continue;
      const auto target = static_cast<size_t>(targets[r]);
      const Reals logs = reference_softmax(rows.gather(logits, r), SMX_FLAG_LOG, judged_type);
      Reals wanted(rows.channels);
      LossSum own, mass;
      own.add((1 - smoothing) * weights[target] * -logs[target]);
      for (size_t c = 0; c < rows.channels; ++c) {
        wanted[c] = smoothing / rows.channels * weights[c];
        if (smoothing != 0) own.add(wanted[c] * -logs[c]);
        if (c == target) wanted[c] += (1 - smoothing) * weights[c];
        mass.add(wanted[c]);
      }
      for (size_t c = 0; c < rows.channels; ++c)
        gradient[rows.index(r, c)] = std::exp(logs[c]) * mass.value() - wanted[c];
      total.add(loss[r] = own.value());
      counted.add(weights[target]);
    }
    if (problem.options.reduction != smx_reduction_none) loss = {total.value()};
    if (problem.options.reduction != smx_reduction_mean) return;
    loss[0] /= counted.value();
    if (counted.value() == 0) return;
    gradient_scale = static_cast<double>(1 / counted.value());
    for (Real& each : gradient) each /= counted.value();
  }
};

TEST(CrossEntropy, AnyShapeTypeLayoutAndOptions) {
  Random random(1);
  for (size_t trial = 0; trial < sized(700, 80); ++trial) {
    const ShapeAndAxis drawn = random_shape(random, trial % 30 == 0 ? 40000 : 2000);
    const Problem problem = random_problem(random, drawn, random.pick(kFloatTypes), trial % 3 == 0);
    const smx_datatype type = problem.logits.type();
    const Tensor loss(random.one_in(4) ? random.pick(kFloatTypes) : type, problem.loss_shape(),
                      random_storage(random, problem.loss_shape()));
    const Tensor gradient =
        random.one_in(3) ? problem.logits : Tensor(type, drawn.shape, random_storage(random, drawn.shape));
    SCOPED_TRACE(problem.logits.description() + ", trial " + std::to_string(trial));
    const Exact exact(problem, loss.type() == kF64 ? kF64 : type);
    SMX_ASSERT_OK(problem.run(loss, &gradient));
    ASSERT_TRUE(within_bounds(loss, exact.loss));
    Values slack(gradient.size());
    for (size_t i = 0; i < slack.size(); ++i) {
      const double own = ulp(type, static_cast<double>(exact.gradient[i]));
      slack[i] = max_ulp_error(type) * std::max(0.0, ulp(type, 1) * exact.gradient_scale - own);
    }
    ASSERT_TRUE(within_bounds(gradient, exact.gradient, slack));
  }
}

TEST(CrossEntropy, GradientIsTheLossesSlope) {
  Random random(2);
  for (size_t trial = 0; trial < 40; ++trial) {
    const Problem problem = random_problem(random, {{3, 5, 2}, 1}, kF64, false);
    const Values logits = random.normals(30);
    const auto total_at = [&](size_t index, double step) {
      Values moved = logits;
      moved[index] += step;
      problem.logits.assign(moved);
      double total = 0;
      for (const double loss : problem.loss()) total += loss;
      return total;
    };
    const Tensor gradient(kF64, {3, 5, 2});
    problem.logits.assign(logits);
    SMX_ASSERT_OK(problem.run(Tensor(kF64, problem.loss_shape()), &gradient));
    if (std::isnan(total_at(0, 0))) continue;
    const Values got = gradient.values();
    for (size_t i = 0; i < 30; ++i) ASSERT_NEAR(got[i], (total_at(i, 1e-5) - total_at(i, -1e-5)) / 2e-5, 1e-8);
  }
}

TEST(CrossEntropy, KeepsTheDominantClassesLoss) {
  EXPECT_NEAR((Problem{Tensor::of(kF32, {1, 2}, {0, -23}), Tensor::of(kI64, {1}, {0})}.loss()[0]), 1.026188e-10, 1e-16);
}

TEST(CrossEntropy, SpecialRows) {
  Problem problem = {Tensor::of(kF32, {5, 2}, {-kInf, 1, -kInf, 1, -kInf, -kInf, kInf, 0, kNaN, kInf}),
                     Tensor::of(kI64, {5}, {1, 0, 1, 0, -1}),
                     1,
                     {SMX_FLAG_IGNORE_INDEX, smx_reduction_none, -1}};
  const Tensor loss(kF32, {5}), gradient(kF32, {5, 2});
  SMX_ASSERT_OK(problem.run(loss, &gradient));
  EXPECT_TRUE(same_bits(loss.values(), {0, kInf, kInf, kNaN, 0}));
  EXPECT_TRUE(same_bits(gradient.values(), {0, 0, -1, 1, 0, -1, kNaN, kNaN, 0, 0}));
}

TEST(CrossEntropy, NothingCounted) {
  for (const Shape& shape : {Shape{0, 3}, {2, 3}, {2, 0}}) {
    Problem problem = {
        Tensor(kF32, shape), Tensor::of(kI32, {shape[0]}, Values(shape[0], 0)), 1, {SMX_FLAG_IGNORE_INDEX}};
    problem.options.label_smoothing = 0.5;
    EXPECT_TRUE(same_bits(problem.loss(), {kNaN}));
    problem.options.reduction = smx_reduction_sum;
    EXPECT_TRUE(same_bits(problem.loss(), {0}));
  }
}

TEST(CrossEntropy, SameBitsOnAnyThreads) {
  Random random(3);
  for (const Shape& shape : {Shape{20000, 10}, {500, 300}, {1, 300000}, {3, 21, 2500}, {600, 90, 3}}) {
    for (size_t trial = 0; trial < sized(4, 1); ++trial) {
      const Problem problem = random_problem(random, {shape, 1}, random.pick({kF32, kBF16, kF64}), false);
      // Finite losses, and all of a sum's bits.
      problem.logits.assign(random.normals(element_count(shape)));
      const Tensor loss(trial % 2 == 0 ? kF64 : kF32, problem.loss_shape()), gradient(problem.logits.type(), shape);
      SMX_ASSERT_OK(problem.run(loss, &gradient));
      const ThreadExecutor executor(2 + trial);
      const Tensor shared_loss(loss.type(), loss.shape()), shared_gradient(gradient.type(), shape);
      SMX_ASSERT_OK(problem.run(shared_loss, &shared_gradient, executor.get()));
      EXPECT_GT(executor.tasks_run(), 0U) << problem.logits.description();
      ASSERT_TRUE(same_bits(loss, shared_loss)) << problem.logits.description();
      ASSERT_TRUE(same_bits(gradient, shared_gradient)) << problem.logits.description();
    }
  }
}

TEST(CrossEntropy, ATargetOutOfRangeNamesItsRowAndNothingIsWritten) {
  for (const double wrong : {3.0, -1.0, -100.0, 0x1p32}) {
    Values targets(600, 2);
    targets[517] = targets[590] = wrong;
    const Problem problem = {Tensor::of(kF32, {2, 3, 300}, Values(1800, 0)),
                             Tensor::of(kI64, {2, 300}, targets),
                             1,
                             {0, smx_reduction_none, -100}};
    const Tensor loss(kF32, {2, 300}), gradient(kF32, {2, 3, 300});
    EXPECT_TRUE(refused(problem.run(loss, &gradient), {"row 517", std::to_string(std::llround(wrong)).c_str()}));
    EXPECT_TRUE(same_bits(loss, Tensor(kF32, loss.shape())));
    EXPECT_TRUE(same_bits(gradient, Tensor(kF32, gradient.shape())));
  }
}

TEST(CrossEntropy, RefusesBadArguments) {
  const Tensor logits(kF32, {2, 3}), targets = Tensor::of(kI32, {2}, {0, 1}), loss(kF32, {}), halves(kF16, {2, 3});
  EXPECT_TRUE(refused(Problem{logits, targets, 0}.run(loss, nullptr), {"targets", "dims[0] is 2"}));
  EXPECT_TRUE(refused(Problem{logits, targets}.run(Tensor(kF32, {2}), nullptr), {"loss has 2"}));
  EXPECT_TRUE(refused(Problem{logits, targets, 1, {0, smx_reduction_none}}.run(loss, nullptr), {"loss", "num_dims"}));
  EXPECT_TRUE(refused(Problem{logits, targets, 1, {0, {}, 0, kNaN}}.run(loss, nullptr), {"label_smoothing"}));
  EXPECT_TRUE(refused(Problem{logits, targets, 1, {SMX_FLAG_LOG}}.run(loss, nullptr), {"flags"}));
  EXPECT_TRUE(refused(Problem{logits, targets, 1, {}, Tensor(kF32, {2})}.run(loss, nullptr), {"weights", "3"}));
  EXPECT_TRUE(
      refused(Problem{logits, targets}.run(loss, &halves), {"gradient", "fp16"}, smx_status_unsupported_parameter));
  const Tensor single(kF32, {1, 1});
  EXPECT_TRUE(refused(Problem{single, Tensor::of(kI32, {1}, {0})}.run(single, nullptr), {"loss", "overlaps"}));
}

}  // namespace
}  // namespace smx::test
