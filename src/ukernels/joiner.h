// Streams output that arrives in pieces of any length. Ordinary stores among streaming ones halve the speed of both,
// so where one piece ends within a vector and the next continues it, the two are joined and streamed as one.
#pragma once

#include "src/ukernels/kernels.h"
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

  // Writes what vector_at(place) gives for each place of a piece.
  template <class VectorAt>
  SMX_INLINE void write(E* to, size_t length, const VectorAt& vector_at) {
    size_t done = least(length, to_boundary<V>(to));
    if (done != 0) put(to, done, vector_at(FirstLanes<V>{0, done}));
    for (; done + V::kLanes <= length; done += V::kLanes) stream(to + done, vector_at(OneVector<V>{{done, V::kLanes}}));
    if (done != length) put(to + done, length - done, vector_at(FirstLanes<V>{done, length - done}));
  }
  SMX_KERNEL void fill(E* to, size_t length, V value) {
    write(to, length, [value](auto) { return value; });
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

// The same for one long run that arrives in blocks, all but the last of whole vectors. It is cheap enough to inline.
template <class V, class E>
class BlockWriter {
 public:
  SMX_INLINE BlockWriter(E* output, uint32_t flags) : to_(output), streams_(is_streaming<V>(flags)) {}

  // Moves on to the next block. The first is not streamed, so that the second has a vector before it to complete.
  SMX_INLINE void begin(size_t length) {
    to_ += length_;
    const bool joins = streams_ && length_ != 0 && length != 0 && length % V::kLanes == 0;
    if (joins && !joins_) {
      held_ = (V::kLanes - to_boundary<V>(to_)) % V::kLanes;
      lanes_ = load_first<V>(to_ - held_, held_);
    } else if (joins_ && !joins) {
      store_first(to_ - held_, held_, lanes_);
      end_streaming(V{});
    }
    joins_ = joins, length_ = length;
  }
  SMX_INLINE void close() { begin(0); }

  template <class Place, class X>
  SMX_INLINE void write(Place at, const X& x) {
    if (!kStreams<V> || !joins_) return at.store(to_, x);
    const Bits<V> rotation = iota<Bits<V>>() - splat<Bits<V>>(held_);
    at.each([&](size_t i) {
      const V rotated = permute(part(x, (i - at.index) / V::kLanes), rotation);
      stream(to_ - held_ + i, keep_first(lanes_, held_, rotated));
      return lanes_ = rotated;
    });
  }

 private:
  V lanes_ = splat<V>(0);
  E* to_;
  size_t length_ = 0, held_ = 0;
  bool streams_, joins_ = false;
};

}  // namespace
}  // namespace smx
