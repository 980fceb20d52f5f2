#include "test/support/random.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace smx::test {

double Random::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(engine_() >> 11) * 0x1p-53);
}

Values Random::uniforms(size_t count, double low, double high) {
  Values values(count);
  for (double& value : values) value = uniform(low, high);
  return values;
}

Values Random::normals(size_t count, double mean, double deviation) {
  Values values(count);
  for (double& value : values) {
    // Three draws from [-1, 1) add up to a variance of 1.
    for (int draw = 0; draw < 3; ++draw) value += uniform(-deviation, deviation);
    value += mean;
  }
  return values;
}

Strides Random::strides(const Shape& shape) {
  std::vector<size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (one_in(2)) {
    for (size_t i = shape.size(); i > 1; --i) std::swap(fastest_first[i - 1], fastest_first[below(i)]);
  }
  Strides strides(shape.size());
  ptrdiff_t step = one_in(5) ? between(2, 3) : 1;
  for (const size_t d : fastest_first) {
    strides[d] = one_in(5) ? -step : step;
    step *= static_cast<ptrdiff_t>(std::max<size_t>(shape[d], 1));
    if (one_in(3)) step += between(1, 9);
  }
  return strides;
}

}  // namespace smx::test
