// The tensors of a problem, which every contender reads and writes.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/race/array.h"
#include "bench/race/problem.h"

namespace smx::race {

// One node before the softmax, for contenders that run nodes. Operands broadcast over the leading dimensions.
struct Step {
  enum Kind : uint8_t {
    kMultiply,
    kDivide,
    kTanh,
    kAdd,
    kSelect,     // keep ? x : operand
    kAddSelect,  // x + (keep ? 0 : operand)
  };
  Kind kind;
  Array operand;
};

struct Workload {
  Problem problem;
  int32_t axis = 1;
  // Never written. `input` is this tensor, or `output` when running in place.
  Array logits;
  Array input;
  // Probabilities, logarithms or a loss.
  Array output;
  // Top-k's positions, or the tokens drawn.
  Array indices;

  // Each of these is empty unless the problem needs it.
  Array bias;
  Array keep;
  Array lengths;
  Array offsets;
  Array sinks;
  Array targets;
  Array uniforms;

  double mask_value = 0;
  std::vector<Step> steps;

  // Whether a library with no nodes but multiply, add and softmax can run this.
  bool only_scales_and_adds() const {
    return !keep && !problem.soft_cap && !problem.nan_guard && !problem.sinks && !problem.ragged;
  }
};

// The same problem always gets the same data.
Workload make_workload(const Problem& problem);

// Wipes out the results of an earlier run, and restores the input of a run in place.
void reset(const Workload& workload);

// Where a row's elements are: the first, and how many there are, `inner` apart.
struct Row {
  size_t start;
  size_t length;
};

// Copies a row's logits into `values`.
Row read_row(const Workload& workload, size_t index, std::vector<double>& values);

}  // namespace smx::race
