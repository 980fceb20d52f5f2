// The error bound that each function in src/math states, over the interval that it states.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "test/math/probe.h"
#include "test/support/accuracy.h"
#include "test/support/environment.h"
#include "test/support/random.h"

namespace smx::test {
namespace {

// Whether the C library's long double functions are only those of double.
#ifdef __EMSCRIPTEN__
constexpr bool kIsReferenceRough = true;
#else
constexpr bool kIsReferenceRough = LDBL_MANT_DIG == DBL_MANT_DIG;
#endif

Real exact(Function function, Real x, int exponent) {
  if (function == Function::kLog1p) return std::log1p(x);
  if (function == Function::kTanh) return std::tanh(x);
  // In quarters, since exp(x) alone overflows where long double is double.
  if (kIsReferenceRough && std::abs(x) > 700) return std::pow(std::ldexp(std::exp(x / 4), -exponent / 4), 4);
  return std::ldexp(std::exp(x), -exponent);
}

class Math : public testing::TestWithParam<smx_datatype> {
 protected:
  // Records the worst error in the XML report too, for whoever changes a polynomial.
  void expect_within(double bound) const {
    RecordProperty("ulp", std::to_string(worst_));
    const bool reference_is_as_rough = GetParam() == kF64 && kIsReferenceRough;
    EXPECT_LE(worst_, reference_is_as_rough ? bound + 5 : bound) << "at " << worst_at_;
  }

  void measure(Function function, Values arguments, int exponent = 0) {
    const smx_datatype type = GetParam();
    arguments.resize((arguments.size() + 15) / 16 * 16, arguments[0]);
    const Tensor x = Tensor::of(type, {arguments.size()}, arguments), y(type, x.shape());
    if (type == kF32) apply(function, x.size(), x.data<float>(), y.data<float>(), exponent);
    if (type == kF64) apply(function, x.size(), x.data<double>(), y.data<double>(), exponent);
    const Values xs = x.values(), ys = y.values();
    for (size_t i = 0; i < xs.size(); ++i) {
      const double error = ulp_error(type, ys[i], exact(function, xs[i], exponent));
      if (error > worst_) worst_at_ = xs[i];
      worst_ = std::max(worst_, error);
    }
  }

  // Numbers from 2^low to 2^high, as many in each binade.
  Values binades(double low, double high) {
    Values values = random_.uniforms(sized(200000, 5000), low, high);
    for (double& value : values) value = std::exp2(value);
    return values;
  }

  Random random_{1};
  double worst_ = 0, worst_at_ = 0;
};

TEST_P(Math, Exp) {
  const int reach = GetParam() == kF32 ? 300 : 2200;
  for (int low = -reach; low < reach; low += 20) {
    const int exponent = 4 * static_cast<int>(low / std::log(16.0));
    measure(Function::kExp, random_.uniforms(sized(8000000, 200000) / reach, low, low + 20), exponent);
  }
  measure(Function::kExp, binades(-60, 2));
  measure(Function::kExp, {0, kNaN});
  expect_within(kExpBound);
}

TEST_P(Math, Log1p) {
  measure(Function::kLog1p, binades(-110, 100));
  measure(Function::kLog1p, binades(-3, 3));
  measure(Function::kLog1p, {0, kNaN});
  expect_within(kLog1pBound);
}

TEST_P(Math, Tanh) {
  measure(Function::kTanh, binades(-100, 100));
  measure(Function::kTanh, binades(-6, 5));
  measure(Function::kTanh, random_.uniforms(sized(50000, 2000), -3, 0));
  measure(Function::kTanh, {0, kNaN, kInf, -kInf});
  expect_within(kTanhBound);
}

INSTANTIATE_TEST_SUITE_P(, Math, testing::Values(kF32, kF64), [](const auto& test) { return type_name(test.param); });

}  // namespace
}  // namespace smx::test
