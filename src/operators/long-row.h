// Passes over a row that is taken in pieces. The pieces, the segments that they form and the order of the merges depend
// only on the row's length, so threads can share the row without changing a bit.
#pragma once

#include "src/platform/floating-point.h"
#include "src/platform/parallel.h"

namespace smx {

// Joins what measure(first, count) gives for each piece, of up to `piece` elements, of at least one element in all.
template <class Measure, class Merge>
auto reduce_in_pieces(size_t length, size_t piece, const smx_executor* executor, const Measure& measure,
                      const Merge& merge) {
  constexpr size_t kMaxSegments = 64;
  const size_t pieces = (length + piece - 1) / piece, segments = std::min(pieces, kMaxSegments);
  const auto measure_piece = [&](size_t p) { return measure(p * piece, std::min(piece, length - p * piece)); };
  decltype(measure_piece(0)) results[kMaxSegments];
  parallel_ranges(executor, segments, length, [&](size_t begin, size_t end) {
    const FloatingPointScope scope;
    for (size_t s = begin; s < end; ++s) {
      const size_t first = part_begin(pieces, segments, s), last = part_begin(pieces, segments, s + 1);
      results[s] = measure_piece(first);
      for (size_t p = first + 1; p < last; ++p) results[s] = merge(results[s], measure_piece(p));
    }
  });
  const FloatingPointScope scope;
  // As a tree, because the merges of one level do not wait for each other.
  for (size_t step = 1; step < segments; step *= 2) {
    for (size_t s = 0; s + step < segments; s += 2 * step) results[s] = merge(results[s], results[s + step]);
  }
  return results[0];
}

// Calls write(first, count) for each piece. Each task goes backwards, to start with what is still in its cache.
template <class Write>
void write_in_pieces(size_t length, size_t piece, const smx_executor* executor, const Write& write) {
  parallel_ranges(executor, (length + piece - 1) / piece, length, [&](size_t begin, size_t end) {
    const FloatingPointScope scope;
    for (size_t p = end; p-- > begin;) write(p * piece, std::min(piece, length - p * piece));
  });
}

// Whether threads should share each row, and not divide the rows among them.
inline bool shares_rows(const smx_executor* executor, size_t rows) {
  return executor != nullptr && executor->num_threads > 1 && rows / 4 < executor->num_threads &&
         rows % executor->num_threads != 0;
}

}  // namespace smx
