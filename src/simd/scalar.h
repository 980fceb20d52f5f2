// No vector unit: one lane, and the portable form of every operation.
#pragma once

#include "src/simd/memory.h"
#include "src/simd/vector.h"

namespace smx {
namespace {

using F32 = Vec<float, 1>;
using F64 = Vec<double, 1>;

}  // namespace
}  // namespace smx
