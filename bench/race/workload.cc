#include "bench/race/workload.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <random>

#include "test/support/reference.h"

namespace smx::race {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Values from N(0, 1). Drawing each afresh would take longer than the race, so they repeat with a long prime period.
class Normals {
 public:
  double next() {
    if (++position_ == pool_.size()) position_ = 0;
    return pool_[position_];
  }

 private:
  static const std::vector<double>& shared_pool() {
    static const std::vector<double> pool = [] {
      std::vector<double> values(1000003);
      std::mt19937_64 random(values.size());
      std::normal_distribution<double> normal;
      for (double& value : values) value = normal(random);
      return values;
    }();
    return pool;
  }

  const std::vector<double>& pool_ = shared_pool();
  size_t position_ = 0;
};

void fill_normal(const Array& tensor, double mean, double deviation, Normals& normals) {
  for (size_t i = 0, size = tensor.size(); i < size; ++i) tensor.set(i, mean + deviation * normals.next());
}

// Rewrites a row of normal logits in the patterns that depend on position.
void shape_row(Pattern pattern, double unit, std::vector<double>& row, std::mt19937_64& random) {
  const auto second_half = row.begin() + static_cast<ptrdiff_t>((row.size() + 1) / 2);
  switch (pattern) {
    case Pattern::kHalfMasked:
      std::fill(second_half, row.end(), -kInfinity);
      break;
    case Pattern::kHalfFilled:
      std::fill(second_half, row.end(), -1e9);
      break;
    case Pattern::kDominant:
      row[random() % row.size()] = 100 * unit;
      break;
    case Pattern::kPeaked:
      for (int i = 0; i < 16; ++i) row[random() % row.size()] = (22 - 0.4 * i) * unit;
      break;
    case Pattern::kSorted:
      std::ranges::sort(row);
      break;
    default:
      break;
  }
}

void fill_logits(const Workload& workload, Normals& normals, std::mt19937_64& random) {
  const Problem& problem = workload.problem;
  const Pattern pattern = problem.pattern;
  const double unit = problem.scale ? 1 / kScale : 1;
  double mean = 0;
  if (pattern == Pattern::kHigh) mean = 1000;
  if (pattern == Pattern::kLow) mean = -1000;
  fill_normal(workload.logits, mean * unit, (pattern == Pattern::kFlat ? 0.5 : 3) * unit, normals);
  if (pattern == Pattern::kNormal) return;

  std::vector<double> values;
  for (size_t r = 0; r < problem.rows(); ++r) {
    const Row row = read_row(workload, r, values);
    shape_row(pattern, unit, values, random);
    for (size_t c = 0; c < row.length; ++c) workload.logits.set(row.start + c * problem.inner, values[c]);
  }
}

// Lengths from 1 to twice the channels less 1, in pairs whose mean is the channels, so the total is the dense one.
Array ragged_offsets(const Problem& problem, std::mt19937_64& random) {
  std::vector<size_t> lengths(problem.outer, problem.channels);
  for (size_t i = 0; i + 1 < lengths.size(); i += 2) {
    lengths[i] = 1 + random() % (2 * problem.channels - 1);
    lengths[i + 1] = 2 * problem.channels - lengths[i];
  }
  std::ranges::shuffle(lengths, random);
  Array offsets(smx_datatype_int64, {problem.outer + 1});
  std::inclusive_scan(lengths.begin(), lengths.end(), offsets.as<int64_t>() + 1);
  return offsets;
}

// Every kind of mask as booleans, which is the only form the peers take. Each row keeps at least one key.
void make_mask(Workload& workload, std::mt19937_64& random) {
  const Problem& problem = workload.problem;
  workload.keep = Array(smx_datatype_bool, {problem.queries(), problem.channels});
  if (problem.mask == Mask::kLengths) workload.lengths = Array(smx_datatype_int64, {problem.queries()});
  for (size_t query = 0; query < problem.queries(); ++query) {
    const size_t position = query + problem.query_offset();
    size_t first = 0;
    size_t end = problem.channels;
    if (problem.mask == Mask::kCausal) end = position + 1;
    if (problem.mask == Mask::kWindow) {
      end = position + problem.window();
      first = position - std::min(position, problem.window() - 1);
    }
    if (problem.mask == Mask::kLengths) {
      end = 1 + random() % problem.channels;
      workload.lengths.set(query, static_cast<double>(end));
    }
    bool* keep = workload.keep.as<bool>() + query * problem.channels;
    for (size_t key = first; key < std::min(end, problem.channels); ++key) {
      keep[key] = problem.mask != Mask::kBoolean || key == 0 || random() % 4 != 0;
    }
  }
  workload.mask_value = problem.mask_mode == smx_mask_mode_fill_before_bias ? -32768 : -kInfinity;
}

// The nodes in the order that exported models have them.
std::vector<Step> make_steps(const Workload& workload) {
  const Problem& problem = workload.problem;
  const auto scalar = [&](double value) { return Array::scalar(problem.input_type, value); };
  const bool additive = problem.mask_mode == smx_mask_mode_add;
  std::vector<Step> steps;
  if (problem.soft_cap) {
    steps.push_back({Step::kDivide, scalar(problem.scale ? kSoftCap / kScale : kSoftCap)});
    steps.push_back({Step::kTanh, {}});
    steps.push_back({Step::kMultiply, scalar(kSoftCap)});
  } else if (problem.scale) {
    steps.push_back({Step::kMultiply, scalar(kScale)});
  }
  if (workload.keep && !additive) steps.push_back({Step::kSelect, scalar(workload.mask_value)});
  if (workload.bias) steps.push_back({Step::kAdd, workload.bias});
  if (workload.keep && additive) steps.push_back({Step::kAddSelect, scalar(workload.mask_value)});
  return steps;
}

void make_outputs(Workload& workload, std::mt19937_64& random) {
  const Problem& problem = workload.problem;
  Dims dims = workload.logits.dims;
  const Dims row_dims = test::Rows(dims, workload.axis).shape;
  switch (problem.operation) {
    case Operation::kLogSumExp:
      dims = row_dims;
      break;
    case Operation::kCrossEntropy:
      dims = {};
      workload.targets = Array(smx_datatype_int64, row_dims);
      // From the first half, which no pattern masks.
      std::generate_n(workload.targets.as<int64_t>(), problem.rows(),
                      [&] { return random() % ((problem.channels + 1) / 2); });
      break;
    case Operation::kTopK:
      dims.back() = problem.k;
      workload.indices = Array(smx_datatype_int64, dims);
      break;
    case Operation::kTopP:
      dims = {};
      workload.indices = Array(smx_datatype_int64, row_dims);
      workload.uniforms = Array(smx_datatype_fp32, row_dims);
      std::generate_n(workload.uniforms.as<float>(), problem.rows(),
                      [&] { return std::uniform_real_distribution(0.3F, 0.7F)(random); });
      break;
    default:
      break;
  }
  workload.output = Array(problem.output_type, dims, problem.unaligned ? 3 : 0);
  if (is_quantized(problem.output_type)) workload.output.scale = 1.0F / 256;
  if (problem.output_type == smx_datatype_qint8) workload.output.zero_point = -128;
}

}  // namespace

Row read_row(const Workload& workload, size_t index, std::vector<double>& values) {
  const Problem& problem = workload.problem;
  Row row = {index / problem.inner * problem.channels * problem.inner + index % problem.inner, problem.channels};
  if (problem.ragged) {
    const size_t* offsets = workload.offsets.as<size_t>();
    row = {offsets[index], offsets[index + 1] - offsets[index]};
  }
  values.resize(row.length);
  for (size_t c = 0; c < row.length; ++c) values[c] = workload.logits.get(row.start + c * problem.inner);
  return row;
}

Workload make_workload(const Problem& problem) {
  std::mt19937_64 random(problem.channels);
  Normals normals;
  Workload workload;
  workload.problem = problem;

  Dims dims = {problem.outer, problem.channels};
  if (problem.heads > 1) dims = {problem.heads, problem.queries(), problem.channels};
  if (problem.ragged) {
    dims = {problem.outer * problem.channels};
    workload.offsets = ragged_offsets(problem, random);
  }
  workload.axis = static_cast<int32_t>(dims.size()) - 1;
  if (problem.inner > 1) dims.push_back(problem.inner);

  workload.logits = Array(problem.input_type, dims, problem.unaligned ? 1 : 0);
  if (is_quantized(problem.input_type)) workload.logits.scale = 0.1F;
  if (problem.input_type == smx_datatype_quint8) workload.logits.zero_point = 128;
  fill_logits(workload, normals, random);
  make_outputs(workload, random);
  workload.input = workload.logits;
  if (problem.in_place) workload.input.data = workload.output.data;

  if (problem.bias != Bias::kNone) {
    workload.bias =
        Array(problem.input_type, {problem.bias == Bias::kPerKey ? 1 : problem.queries(), problem.channels});
    fill_normal(workload.bias, 0, 1, normals);
  }
  if (problem.sinks) {
    workload.sinks = Array(problem.input_type, {problem.queries()});
    fill_normal(workload.sinks, 0, 3, normals);
  }
  if (problem.mask != Mask::kNone) make_mask(workload, random);
  workload.steps = make_steps(workload);
  return workload;
}

void reset(const Workload& workload) {
  // All ones is NaN in every float type, and no index.
  for (const Array& result : {workload.output, workload.indices}) {
    if (result) std::memset(result.data, 0xFF, result.bytes());
  }
  if (workload.problem.in_place) std::memcpy(workload.input.data, workload.logits.data, workload.logits.bytes());
}

}  // namespace smx::race
