// A sum of doubles whose error does not grow with its length.
#pragma once

#include <cmath>
#include <cstddef>

namespace smx {

class Total {
 public:
  void add(double term) {
    const double sum = sum_ + term, taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (term - taken);
    sum_ = sum;
  }
  void add(const Total& other) {
    add(other.sum_);
    error_ += other.error_;
  }
  // Adds the terms up as a tree first, which vectorises, and overwrites them.
  void absorb(double* terms, size_t count) {
    for (; count > 8; count -= count / 2) {
      const double* upper = terms + (count - count / 2);
      for (size_t i = 0; i < count / 2; ++i) terms[i] += upper[i];
    }
    for (size_t i = 0; i < count; ++i) add(terms[i]);
  }
  double value() const { return std::isfinite(sum_) ? sum_ + error_ : sum_; }

 private:
  double sum_ = 0, error_ = 0;
};

}  // namespace smx
