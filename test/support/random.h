// Seeded draws that are the same on every platform, which the standard distributions' are not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

#include "test/support/tensor.h"

namespace smx::test {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // In [0, count).
  size_t below(size_t count) { return static_cast<size_t>(engine_() % count); }
  // In [low, high].
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool one_in(size_t count) { return below(count) == 0; }
  // In [low, high).
  double uniform(double low = 0, double high = 1);

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T, size_t kCount>
  T pick(const T (&choices)[kCount]) {
    return choices[below(kCount)];
  }

  Values uniforms(size_t count, double low, double high);
  // Bell-shaped, by default like a model's logits.
  Values normals(size_t count, double mean = 0, double deviation = 3);
  // Strides that keep elements apart, with dimensions permuted, padded, stepped and reversed at random.
  Strides strides(const Shape& shape);

 private:
  std::mt19937_64 engine_;
};

}  // namespace smx::test
