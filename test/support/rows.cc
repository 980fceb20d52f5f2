#include "test/support/rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace smx::test {

size_t random_length(Random& random, size_t longest) {
  const size_t reach = size_t{2} << random.below(1 + static_cast<size_t>(std::log2(longest)));
  return std::clamp<size_t>(random.one_in(3) ? reach - 1 + random.below(3) : 1 + random.below(reach), 1, longest);
}

ShapeAndAxis random_shape(Random& random, size_t elements) {
  Shape shape(1 + random.below(4));
  const size_t axis = random.one_in(2) ? shape.size() - 1 : random.below(shape.size());
  elements /= shape[axis] = random_length(random, elements);
  for (size_t d = shape.size(); d-- > 0;) {
    if (d != axis) elements /= shape[d] = random_length(random, elements);
  }
  return {shape, static_cast<int32_t>(axis) - static_cast<int32_t>(random.one_in(2) ? shape.size() : 0)};
}

Values random_row(Random& random, size_t length) {
  const double mean = random.pick({0.0, 0.0, 0.0, 0.0, -20.0, 30.0, -80.0, 205.0, -5000.0});
  Values row = random.normals(length, mean, random.pick({3.0, 3.0, 3.0, 0.0, 0.01, 1.0, 25.0}));
  if (random.one_in(5)) {
    for (double& x : row) x = std::round(x);
  }
  if (random.one_in(8)) std::sort(row.begin(), row.end());
  if (random.one_in(5)) row[random.below(length)] = mean + random.uniform(0, 40);
  if (random.one_in(5)) {
    const double fill = random.pick({-kInf, -kInf, -60000.0}), share = random.pick({0.1, 0.9, 1.0});
    const size_t spared = random.below(length);
    for (size_t i = 0; i < length; ++i) {
      if (i != spared && random.uniform() < share) row[i] = fill;
    }
  }
  return row;
}

Values random_rows(Random& random, const Rows& rows, bool with_special) {
  // Kernels have faster paths for batches in which every row is usual.
  Values values = random.normals(rows.count() * rows.channels);
  const size_t rarity = random.pick({1, 1, 40});
  for (size_t r = 0; r < rows.count(); ++r) {
    if (!random.one_in(rarity)) continue;
    Values row = random_row(random, rows.channels);
    if (with_special && random.one_in(12)) std::fill(row.begin(), row.end(), -kInf);
    while (with_special && random.one_in(10)) row[random.below(row.size())] = random.pick({kNaN, kInf});
    for (size_t c = 0; c < rows.channels; ++c) values[rows.index(r, c)] = row[c];
  }
  return values;
}

Storage random_storage(Random& random, const Shape& shape) {
  return {random.one_in(4) ? random.strides(shape) : Strides{}, {random.pick({Placement::kEnd, Placement::kStart})}};
}

std::vector<size_t> ranking(const Values& row) {
  std::vector<size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return row[a] != row[b] ? row[a] > row[b] : a < b; });
  return order;
}

double logsumexp_slack(smx_datatype type, const Values& row, Real exact) {
  if (!std::isfinite(exact)) return 0;
  const double result = std::abs(static_cast<double>(exact)), max = *std::max_element(row.begin(), row.end());
  return max_ulp_error(type) * (ulp(type, std::max({1.0, result, std::abs(max)})) - ulp(type, result));
}

}  // namespace smx::test
