#include "bench/race/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <span>

#include "test/support/reference.h"

namespace smx::race {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Accuracy kWrong = {kInfinity, false};

// Applies the steps to row `row`, rounding after each as the compute type does.
void apply_steps(const Workload& workload, size_t row, std::vector<double>& logits) {
  const size_t query_start = row % workload.problem.queries() * logits.size();
  for (const Step& step : workload.steps) {
    const size_t operand_size = step.operand.size();
    for (size_t c = 0; c < logits.size(); ++c) {
      double& x = logits[c];
      const double operand = step.operand ? step.operand.get((query_start + c) % operand_size) : 0;
      const bool dropped = workload.keep && !workload.keep.as<bool>()[query_start + c];
      if (step.kind == Step::kMultiply) x *= operand;
      if (step.kind == Step::kDivide) x /= operand;
      if (step.kind == Step::kTanh) x = std::tanh(x);
      if (step.kind == Step::kAdd || (step.kind == Step::kAddSelect && dropped)) x += operand;
      if (step.kind == Step::kSelect && dropped) x = operand;
      if (workload.logits.type != smx_datatype_fp64) x = static_cast<float>(x);
    }
  }
}

// The distance between neighbouring values of the tensor's type around `value`.
double spacing(const Array& tensor, double value) {
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & 0x7FF0000000000000);
  switch (tensor.type) {
    case smx_datatype_fp32:
      return binade * 0x1p-23;
    case smx_datatype_fp64:
      return binade * 0x1p-52;
    case smx_datatype_fp16:
      return std::max(binade * 0x1p-10, 0x1p-24);
    case smx_datatype_bf16:
      return binade * 0x1p-7;
    default:
      return tensor.scale;
  }
}

// Positions from the likeliest down.
std::vector<size_t> ranking(std::span<const double> probabilities, size_t count) {
  std::vector<size_t> order(probabilities.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(count), [&](size_t a, size_t b) {
    return std::pair(probabilities[b], a) < std::pair(probabilities[a], b);
  });
  order.resize(count);
  return order;
}

// Whether walking `order` until the cumulative probability passes `goal` may stop at `token`. Sums in f32 over a
// vocabulary move the stopping point a little.
bool may_stop_at(std::span<const double> probabilities, const std::vector<size_t>& order, double goal, size_t token) {
  constexpr double kSlack = 2e-3;
  double before = 0;
  for (const size_t position : order) {
    if (position == token) return before - kSlack <= goal && goal <= before + probabilities[token] + kSlack;
    before += probabilities[position];
  }
  return false;
}

}  // namespace

Reference::Reference(const Workload& workload) : workload_(workload) {
  const Problem& problem = workload.problem;
  const Operation operation = problem.operation;
  const bool reduces = operation == Operation::kLogSumExp || operation == Operation::kCrossEntropy;
  expected_.resize(reduces ? workload.output.size() : workload.logits.size());
  if (workload.output.type == smx_datatype_fp64) residuals_.resize(expected_.size());

  const smx_datatype type = workload.output.type;
  const bool log = operation == Operation::kLogSoftmax || operation == Operation::kCrossEntropy;
  std::vector<double> logits;
  test::CompensatedSum loss;
  for (size_t r = 0; r < problem.rows(); ++r) {
    const Row row = read_row(workload, r, logits);
    apply_steps(workload, r, logits);
    if (problem.sinks) logits.push_back(workload.sinks.get(r % problem.queries()));
    if (operation == Operation::kLogSumExp) {
      expect(r, test::reference_logsumexp(logits, type));
      continue;
    }
    const test::Reals exact = test::reference_softmax(logits, log ? SMX_FLAG_LOG : 0, type);
    if (operation == Operation::kCrossEntropy) {
      loss.add(-exact[workload.targets.as<size_t>()[r]]);
    } else {
      for (size_t c = 0; c < row.length; ++c) expect(row.start + c * problem.inner, exact[c]);
    }
  }
  if (operation == Operation::kCrossEntropy) expect(0, loss.value() / problem.rows());
}

void Reference::expect(size_t position, long double value) {
  expected_[position] = static_cast<double>(value);
  if (!residuals_.empty()) residuals_[position] = static_cast<double>(value - expected_[position]);
}

void Reference::compare(double value, size_t position, Accuracy& accuracy) const {
  const Operation operation = workload_.problem.operation;
  const Array& output = workload_.output;
  const double expected = expected_[position];
  if (value == expected) return;
  const double difference = std::abs(value - expected - (residuals_.empty() ? 0 : residuals_[position]));
  if (!(difference < kInfinity)) {
    accuracy = kWrong;
    return;
  }
  if (difference < (output.type == smx_datatype_fp64 ? 0x1p-1016 : 0x1p-120)) return;
  const double magnitude = std::max(std::abs(expected), operation == Operation::kLogSumExp ? 1.0 : 0.0);
  const double error = difference / spacing(output, magnitude);
  accuracy.error = std::max(accuracy.error, error);
  const bool probability = operation == Operation::kSoftmax || operation == Operation::kTopK;
  if (error > 2 && difference > 0.25 * magnitude + (probability ? 1e-12 : 0.01)) accuracy.plausible = false;
}

Accuracy Reference::check_top_k() const {
  const Problem& problem = workload_.problem;
  Accuracy accuracy;
  for (size_t r = 0; r < problem.outer; ++r) {
    const size_t start = r * problem.channels;
    const std::vector<size_t> order = ranking(std::span(expected_).subspan(start, problem.channels), problem.k);
    std::set<size_t> seen;
    for (size_t i = 0; i < problem.k; ++i) {
      const size_t index = workload_.indices.as<size_t>()[r * problem.k + i];
      if (index >= problem.channels || !seen.insert(index).second) return kWrong;
      // The probability must be both the i-th largest and that of the index, which leaves ties free.
      for (const size_t position : {order[i], index}) {
        compare(workload_.output.get(r * problem.k + i), start + position, accuracy);
      }
    }
  }
  return accuracy;
}

Accuracy Reference::check_tokens() const {
  const Problem& problem = workload_.problem;
  for (size_t r = 0; r < problem.outer; ++r) {
    const auto probabilities = std::span(expected_).subspan(r * problem.channels, problem.channels);
    std::vector<size_t> kept = ranking(probabilities, problem.channels);
    double mass = 0;
    size_t count = 0;
    while (mass < kTopP) mass += probabilities[kept[count++]];
    kept.resize(count);

    // The peers walk the kept tokens from the likeliest down, and SMXPACK in index order.
    const size_t token = workload_.indices.as<size_t>()[r];
    const double goal = workload_.uniforms.get(r) * mass;
    if (may_stop_at(probabilities, kept, goal, token)) continue;
    std::ranges::sort(kept);
    if (!may_stop_at(probabilities, kept, goal, token)) return kWrong;
  }
  return {};
}

Accuracy Reference::check() const {
  if (workload_.problem.operation == Operation::kTopK) return check_top_k();
  if (workload_.problem.operation == Operation::kTopP) return check_tokens();
  Accuracy accuracy;
  for (size_t i = 0; i < expected_.size(); ++i) compare(workload_.output.get(i), i, accuracy);
  return accuracy;
}

double Reference::error_bound() const {
  if (element_size(workload_.output.type) <= 2) return 1;
  // The contract starts from the capped logits. One rounding in a logit near the cap is 32 ULP of its probability.
  return workload_.problem.soft_cap ? 256 : 8;
}

}  // namespace smx::race
