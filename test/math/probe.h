// One instruction set's math functions, applied to arrays.
#pragma once

#include <cstddef>

namespace smx::test {

enum class Function { kExp, kLog1p, kTanh };

// In ULP, as src/math states them.
constexpr double kExpBound = 1.5, kLog1pBound = 1.6, kTanhBound = 4;

// y = function(x). For kExp that is exp(x) / 2^exponent. `count` is a multiple of 16.
void apply(Function function, size_t count, const float* x, float* y, int exponent);
void apply(Function function, size_t count, const double* x, double* y, int exponent);

}  // namespace smx::test
