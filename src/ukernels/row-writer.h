// The last pass over a row, as a job that can be advanced from inside the first pass over the next row. Its stores then
// hide under that row's arithmetic.
#pragma once

#include "src/ukernels/kernels.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// to[i] = map(from[i]).
template <class V, class From, class To, class Map>
class RowWriter {
 public:
  SMX_INLINE explicit RowWriter(uint32_t flags) : streams_((flags & kFlagStream) != 0) {}

  // Writes both ends at once, and leaves whole quads for later. The row before must be finished.
  SMX_INLINE void start(const From* from, To* to, size_t length, const Map& map) {
    constexpr size_t kWorthAligning = 32 * V::kLanes;
    const size_t to_boundary = (0 - reinterpret_cast<uintptr_t>(to)) / sizeof(To) % V::kLanes;
    from_ = from, to_ = to, map_ = map;
    next_ = streams_ || length >= kWorthAligning ? least(length, to_boundary) : 0;
    end_ = next_ + in_fours<V>(length - next_);
    const auto write = [&](FirstLanes<V> at) { at.store(to, map(at.load(from))); };
    if (next_ != 0) write({0, next_});
    sweep_singly<V>(end_, length, write);
  }

  // Reads up to the end of the quad that a sweep from the row's start has reached, so that the sweep may overwrite it.
  // The sweep calls finish() before its last, single vectors.
  SMX_INLINE void keep_ahead_of(FourVectors<V>) {
    if (next_ < end_) write_quad();
  }
  SMX_INLINE void keep_ahead_of(FirstLanes<V>) {}

  SMX_INLINE void finish() {
#pragma GCC unroll 1
    while (next_ < end_) write_quad();
  }

  // After the last row is finished.
  SMX_INLINE void close() {
    if (streams_) end_streaming(V{});
  }

 private:
  SMX_INLINE void write_quad() {
    const FourVectors<V> at{next_};
    at.store(to_, map_(at.load(from_)), streams_);
    next_ += FourVectors<V>::kLength;
  }

  const From* from_ = nullptr;
  To* to_ = nullptr;
  size_t next_ = 0, end_ = 0;
  bool streams_;
  Map map_{};
};

// Stands in for a RowWriter where there is no row before.
struct NoWriter {
  template <class Place>
  SMX_INLINE void keep_ahead_of(Place) {}
  SMX_INLINE void finish() {}
};

template <class V, class From, class To, class Map>
SMX_INLINE void write_row(const From* from, To* to, size_t length, const Map& map, uint32_t flags) {
  RowWriter<V, From, To, Map> writer(flags);
  writer.start(from, to, length, map);
  writer.finish();
  writer.close();
}

}  // namespace
}  // namespace smx
