// Nested loops that walk several tensors in step, collapsed to as few as their strides allow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "smxpack.h"

namespace smx {

// For each tensor, a position or a stride, in elements.
template <size_t kTensors>
struct Offsets : std::array<ptrdiff_t, kTensors> {
  Offsets advanced(const Offsets& strides, size_t steps = 1) const {
    Offsets result = *this;
    for (size_t t = 0; t < kTensors; ++t) result[t] += strides[t] * static_cast<ptrdiff_t>(steps);
    return result;
  }
};

template <size_t kTensors>
class Loops {
 public:
  struct Loop {
    size_t size;
    Offsets<kTensors> strides;
  };

  // One iteration. The unused loops stay uninitialised, because plans are made on every stateless call.
  void clear() {
    depth_ = count_ = 1;
    loops_[0] = {1, {}};
  }

  // Adds a loop around those so far.
  void wrap(const Loop& loop) {
    if (loop.size == 1) return;
    Loop& outermost = loops_[depth_ - 1];
    if (count_ == 1) {
      outermost = loop;
    } else if (continues(outermost, loop)) {
      outermost.size *= loop.size;
    } else {
      loops_[depth_++] = loop;
    }
    count_ *= loop.size;
  }

  // Takes the innermost loop out.
  Loop pop_innermost() {
    const Loop innermost = loops_[0];
    if (depth_ == 1) {
      clear();
    } else {
      std::copy(loops_ + 1, loops_ + depth_--, loops_);
      count_ /= innermost.size;
    }
    return innermost;
  }

  size_t count() const { return count_; }
  size_t depth() const { return depth_; }
  const Loop& innermost() const { return loops_[0]; }

  Offsets<kTensors> offsets_of(size_t iteration) const {
    Offsets<kTensors> offsets{};
    for (size_t d = 0; d + 1 < depth_; iteration /= loops_[d++].size) {
      offsets = offsets.advanced(loops_[d].strides, iteration % loops_[d].size);
    }
    return offsets.advanced(loops_[depth_ - 1].strides, iteration);
  }

  // Covers iterations [begin, end) with calls of body(offsets, count), each for a stretch of the innermost loop.
  template <class Body>
  void for_each_stretch(size_t begin, size_t end, const Body& body) const {
    if (begin == end) return;
    for (size_t skipped = depth_ == 1 ? begin : begin % loops_[0].size; begin < end; skipped = 0) {
      const size_t count = std::min(end - begin, loops_[0].size - skipped);
      body(offsets_of(begin), count);
      begin += count;
    }
  }

 private:
  static bool continues(const Loop& inner, const Loop& outer) {
    for (size_t t = 0; t < kTensors; ++t) {
      if (static_cast<size_t>(outer.strides[t]) != inner.strides[t] * inner.size) return false;
    }
    return true;
  }

  size_t depth_, count_;
  Loop loops_[SMX_MAX_TENSOR_DIMS];
};

}  // namespace smx
