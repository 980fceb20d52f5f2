#include "test/math/probe.h"

#include SMX_PROBED_HEADER
// The functions come after the vector type whose operations they use.
#include "src/math/exp.h"
#include "src/math/log.h"
#include "src/math/tanh.h"

namespace smx::test {
namespace {

template <class V>
void apply_to(Function function, size_t count, const LaneOf<V>* x, LaneOf<V>* y, int exponent) {
  for (size_t i = 0; i < count; i += V::kLanes) {
    const V v = load<V>(x + i);
    if (function == Function::kExp) store(y + i, Exp<V>::template scaled<0>(v, Exp<V>::shift(splat<V>(-exponent))));
    if (function == Function::kLog1p) store(y + i, log1p(v));
    if (function == Function::kTanh) store(y + i, tanh(v));
  }
}

}  // namespace

void apply(Function function, size_t count, const float* x, float* y, int exponent) {
  apply_to<F32>(function, count, x, y, exponent);
}
void apply(Function function, size_t count, const double* x, double* y, int exponent) {
  apply_to<F64>(function, count, x, y, exponent);
}

}  // namespace smx::test
