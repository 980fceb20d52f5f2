// The right answers to a workload, from the tests' reference, and how far a contender is from them.
#pragma once

#include <vector>

#include "bench/race/workload.h"

namespace smx::race {

struct Accuracy {
  // The largest error in units in the last place, or in steps of an 8-bit output. For a drawn token it is 0 or
  // infinite.
  double error = 0;
  // Whether the output is the right function at all, however roughly computed.
  bool plausible = true;
};

class Reference {
 public:
  explicit Reference(const Workload& workload);

  // Compares every element of the workload's output.
  Accuracy check() const;

  // The largest error that SMXPACK may have.
  double error_bound() const;

 private:
  void expect(size_t position, long double value);
  void compare(double value, size_t position, Accuracy& accuracy) const;
  Accuracy check_top_k() const;
  Accuracy check_tokens() const;

  const Workload& workload_;
  // The output, or for top-k and top-p every probability.
  std::vector<double> expected_;
  // For f64, what `expected_` rounded off.
  std::vector<double> residuals_;
};

}  // namespace smx::race
