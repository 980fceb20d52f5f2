#include "test/support/reference.h"

#include <algorithm>
#include <cmath>

namespace smx::test {
namespace {

// What rounding takes from a + b.
template <class T>
T addition_error(T a, T b) {
  const T sum = a + b;
  return std::abs(a) >= std::abs(b) ? (a - sum) + b : (b - sum) + a;
}

// exp(x - max), with the subtraction's rounding undone. The argument is a double, as Emscripten's expl reads no more.
template <class T>
T exp_of_difference(double x, double max) {
  const T term = std::exp(static_cast<T>(x - max));
  return term == 0 ? 0 : term + term * addition_error(x, -max);
}

// The maximum, or NaN if any element is.
double row_max(const Values& row) {
  double max = -kInf;
  for (const double x : row) max = std::isnan(x) || x > max ? x : max;
  return max;
}

struct Exponentials {
  Reals terms;
  // Their sum without one maximal term, which is 1.
  Real rest;
};

Exponentials exponentiate(const Values& row, double max, smx_datatype judged_type) {
  Reals terms(row.size());
  CompensatedSum rest;
  const size_t top = std::find(row.begin(), row.end(), max) - row.begin();
  for (size_t i = 0; i < row.size(); ++i) {
    terms[i] = judged_type == kF64 ? exp_of_difference<Real>(row[i], max) : exp_of_difference<double>(row[i], max);
    if (i != top) rest.add(terms[i]);
  }
  return {std::move(terms), rest.value()};
}

double special_row_value(double max, uint32_t flags) {
  if (max == -kInf && (flags & SMX_FLAG_MASKED_ROWS_NAN) == 0) return (flags & SMX_FLAG_LOG) != 0 ? -kInf : 0;
  return (flags & SMX_FLAG_NAN_ROWS_ZERO) != 0 ? 0 : kNaN;
}

}  // namespace

void CompensatedSum::add(Real term) {
  error_ += addition_error(sum_, term);
  sum_ += term;
}

Rows::Rows(const Shape& full_shape, int32_t axis, uint32_t flags) {
  const size_t first = axis < 0 ? full_shape.size() + axis : axis;
  for (size_t d = 0; d < full_shape.size(); ++d) {
    const bool normalised = d == first || (d > first && (flags & SMX_FLAG_FLATTEN_FROM_AXIS) != 0);
    size_t& other = d < first ? outer : inner;
    (normalised ? channels : other) *= full_shape[d];
    if (!normalised) shape.push_back(full_shape[d]);
  }
}

Values Rows::gather(const Values& values, size_t row) const {
  Values result(channels);
  for (size_t c = 0, i = index(row, 0); c < channels; ++c, i += inner) result[c] = values[i];
  return result;
}

Reals reference_softmax(const Values& row, uint32_t flags, smx_datatype judged_type) {
  const double max = row_max(row);
  if (!std::isfinite(max)) {
    Reals special(row.size(), special_row_value(max, flags));
    return special;
  }
  Exponentials result = exponentiate(row, max, judged_type);
  const Real log_sum = std::log1p(result.rest), sum = 1 + result.rest;
  for (size_t i = 0; i < row.size(); ++i) {
    result.terms[i] = (flags & SMX_FLAG_LOG) != 0 ? (Real{row[i]} - max) - log_sum : result.terms[i] / sum;
  }
  return std::move(result.terms);
}

Reals reference_softmax(const Values& logits, const Shape& shape, int32_t axis, uint32_t flags,
                        smx_datatype judged_type) {
  const Rows rows(shape, axis, flags);
  if (rows.count() == 1) return reference_softmax(logits, flags, judged_type);
  Reals exact(logits.size());
  for (size_t row = 0; row < rows.count(); ++row) {
    const Reals result = reference_softmax(rows.gather(logits, row), flags, judged_type);
    for (size_t c = 0, i = rows.index(row, 0); c < rows.channels; ++c, i += rows.inner) exact[i] = result[c];
  }
  return exact;
}

Real reference_logsumexp(const Values& row, smx_datatype judged_type) {
  const double max = row_max(row);
  return std::isfinite(max) ? max + std::log1p(exponentiate(row, max, judged_type).rest) : max;
}

}  // namespace smx::test
