// The exact results, computed slowly and with none of the library's code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "test/support/tensor.h"

namespace smx::test {

using Real = long double;
using Reals = std::vector<Real>;

// A sum that carries its rounding errors along: even a long double drifts by 10 ULP of f64 on a long row.
class CompensatedSum {
 public:
  void add(Real term);
  [[nodiscard]] Real value() const { return sum_ + error_; }

 private:
  Real sum_ = 0, error_ = 0;
};

// A shape seen as outer x channels x inner, where rows run along the channels.
struct Rows {
  // `flags` may hold SMX_FLAG_FLATTEN_FROM_AXIS.
  Rows(const Shape& shape, int32_t axis, uint32_t flags = 0);

  [[nodiscard]] size_t count() const { return outer * inner; }
  // The row-major index of an element.
  [[nodiscard]] size_t index(size_t row, size_t channel) const {
    return (row / inner * channels + channel) * inner + row % inner;
  }
  [[nodiscard]] Values gather(const Values& values, size_t row) const;

  size_t outer = 1, channels = 1, inner = 1;
  // The shape without the dimensions that are normalised.
  Shape shape;
};

// Softmax of one row, special values included. `flags` may hold SMX_FLAG_LOG, _MASKED_ROWS_NAN and _NAN_ROWS_ZERO.
// A result that will judge a type narrower than f64 takes its exponentials in double, which is several times quicker.
Reals reference_softmax(const Values& row, uint32_t flags = 0, smx_datatype judged_type = kF64);

// The same along an axis; `flags` may also hold SMX_FLAG_FLATTEN_FROM_AXIS.
Reals reference_softmax(const Values& logits, const Shape& shape, int32_t axis, uint32_t flags = 0,
                        smx_datatype judged_type = kF64);

Real reference_logsumexp(const Values& row, smx_datatype judged_type = kF64);

}  // namespace smx::test
