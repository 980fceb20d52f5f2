// Every f32 argument of each function. This takes minutes, so only scripts/measure-error.sh runs it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "test/math/probe.h"

namespace smx::test {
namespace {

template <class To, class From>
To reinterpret(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

// Checks each float whose magnitude is below `limit`, a power of two or a small multiple of one.
template <class Exact>
void check_all(const char* name, Function function, float limit, bool negative_too, double bound, const Exact& exact) {
  constexpr uint32_t kBlock = 4096, kSign = 0x80000000;
  double worst = 0, worst_at = 0;
  for (uint32_t block = 0; block < reinterpret<uint32_t>(limit); block += kBlock) {
    for (const uint32_t sign : {0U, kSign}) {
      if (sign != 0 && !negative_too) continue;
      float x[kBlock], y[kBlock];
      for (uint32_t i = 0; i < kBlock; ++i) x[i] = reinterpret<float>(sign + block + i);
      const int exponent = function == Function::kExp ? static_cast<int>(x[0] / std::log(2.0)) : 0;
      const double unit = std::ldexp(1.0, -exponent);
      apply(function, kBlock, x, y, exponent);
      for (uint32_t i = 0; i < kBlock; ++i) {
        const double expected = exact(x[i]) * unit;
        const auto binade = reinterpret<double>(reinterpret<uint64_t>(expected) >> 52 << 52);
        const double ulp = std::max(binade, 0x1p-126) * 0x1p-23;
        if (std::abs(y[i] - expected) <= worst * ulp) continue;
        ASSERT_FALSE(std::isnan(y[i])) << "at " << x[i];
        worst = std::abs(y[i] - expected) / ulp;
        worst_at = x[i];
      }
    }
  }
  std::printf("f32 %-6s %.3f ULP at %.9g\n", name, worst, worst_at);
  EXPECT_LE(worst, bound);
}

TEST(DISABLED_EveryFloat, Exp) {
  check_all("exp", Function::kExp, 300, true, kExpBound, [](double x) { return std::exp(x); });
}
TEST(DISABLED_EveryFloat, Log1p) {
  check_all("log1p", Function::kLog1p, 0x1p100F, false, kLog1pBound, [](double x) { return std::log1p(x); });
}
// tanh only copies its argument's sign, and is 1 long before 64.
TEST(DISABLED_EveryFloat, Tanh) {
  check_all("tanh", Function::kTanh, 64, false, kTanhBound, [](double x) { return x < 1e-9 ? x : std::tanh(x); });
}

}  // namespace
}  // namespace smx::test
