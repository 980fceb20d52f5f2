// Short rows turned on their side, so that each lane follows one row and nothing has to be folded across lanes.
#pragma once

#include "src/ukernels/stages.h"

namespace smx {
namespace {

// Lane i of square[c] becomes element `at.index + c` of line `first + i`, or of the last line if there is no such.
template <class V>
SMX_KERNEL void load_square(const Block& x, size_t first, FirstLanes<V> at, V* square) {
  constexpr size_t kHalf = V::kLanes / 2;
  const size_t last = x.rows - 1 - first;
  const auto* line = row_of<LaneOf<V>>(x, first);
  V lines[V::kLanes];
#pragma GCC unroll 16
  for (size_t i = 0; i < V::kLanes; ++i) {
    lines[i] = at.load(line);
    line += i < last ? x.row_stride : 0;
  }
  // Each round rotates the bits of an element's position by one.
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(V::kLanes); ++round) {
    V next[V::kLanes];
#pragma GCC unroll 8
    for (size_t i = 0; i < kHalf; ++i) {
      next[i] = evens(lines[2 * i], lines[2 * i + 1]);
      next[kHalf + i] = odds(lines[2 * i], lines[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < V::kLanes; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < V::kLanes; ++i) square[i] = lines[i];
}

}  // namespace
}  // namespace smx
