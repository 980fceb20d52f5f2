// Streams output that arrives in pieces of any length. Ordinary stores among streaming ones halve the speed of both,
// so where one piece ends within a vector and the next continues it, the two are joined and streamed as one.
#pragma once

#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// How many elements lie between `to` and the next address to which a vector can be streamed.
template <class V, class E>
SMX_INLINE size_t to_boundary(const E* to) {
  return (0 - reinterpret_cast<uintptr_t>(to)) / sizeof(E) % V::kLanes;
}

template <class V, class E>
class Joiner {
 public:
  // Writes x's first `count` lanes, now or by finish(). They do not cross a boundary.
  SMX_KERNEL void put(E* to, size_t count, V x) {
    if (held_ == 0 || to != start_ + held_) {
      finish();
      if (to_boundary<V>(to) != 0) return store_first(to, count, x);
      start_ = to;
    }
    lanes_ = keep_first(lanes_, held_, permute(x, iota<Bits<V>>() - splat<Bits<V>>(held_)));
    held_ = (held_ + count) % V::kLanes;
    if (held_ == 0) stream(start_, lanes_);
  }

  SMX_KERNEL void fill(E* to, size_t length, V value) {
    size_t done = least(length, to_boundary<V>(to));
    if (done != 0) put(to, done, value);
    for (; done + V::kLanes <= length; done += V::kLanes) stream(to + done, value);
    if (done != length) put(to + done, length - done, value);
  }

  SMX_INLINE void finish() {
    if (held_ != 0) store_first(start_, held_, lanes_);
    held_ = 0;
  }

 private:
  V lanes_ = splat<V>(0);
  E* start_ = nullptr;
  size_t held_ = 0;
};

}  // namespace
}  // namespace smx
