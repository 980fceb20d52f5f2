// The last pass over a row, as a job that can be advanced from inside the first pass over the next row. Its stores then
// hide under that row's arithmetic.
#pragma once

#include "src/ukernels/joiner.h"
#include "src/ukernels/kernels.h"

namespace smx {
namespace {

// to[i] = map(from[i]).
template <class V, class From, class To, class Map>
class RowWriter {
 public:
  // The joiner is the caller's, so that this object can stay in registers.
  SMX_INLINE RowWriter(uint32_t flags, Joiner<V, To>& joiner) : joiner_(joiner), streams_(is_streaming<V>(flags)) {}

  SMX_INLINE void pad(To* to, size_t length, V value) {
    if (length != 0) streams_ ? joiner_.fill(to, length, value) : fill(to, length, value);
  }

  // Writes both ends at once, and leaves whole quads for later. The row before must be finished.
  SMX_INLINE void start(const From* from, To* to, size_t length, const Map& map) {
    constexpr size_t kWorthAligning = 32 * V::kLanes;

    from_ = from, to_ = to, map_ = map;
    next_ = streams_ || length >= kWorthAligning ? least(length, to_boundary<V>(to)) : 0;
    end_ = next_ + in_fours<V>(length - next_);
    if (streams_) [[unlikely]] {
      return stream_ends(from, to, {next_, end_}, length, map, joiner_);
    }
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
    if (!streams_) return;
    joiner_.finish();
    end_streaming(V{});
  }

 private:
  SMX_KERNEL static void stream_ends(const From* from, To* to, Range middle, size_t length, Map map,
                                     Joiner<V, To>& joiner) {
    const Range ends[] = {{0, middle.begin}, {middle.end, length}};
#pragma GCC unroll 1
    for (const Range& end : ends) {
      sweep_singly<V>(end.begin, end.end, [&](auto at) { joiner.put(to + at.index, at.count, map(at.load(from))); });
    }
  }

  SMX_INLINE void write_quad() {
    const FourVectors<V> at{next_};
    at.store(to_, map_(at.load(from_)), streams_);
    next_ += FourVectors<V>::kLength;
  }

  Joiner<V, To>& joiner_;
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

// The same job on its own, for a run so long that its ends cost nothing.
template <class V, class From, class To, class Map>
SMX_INLINE void write_row(const From* from, To* to, size_t length, const Map& map, uint32_t flags) {
  const bool streams = is_streaming<V>(flags);
  for (size_t done = 0, count = least(length, to_boundary<V>(to)); done < length;
       done += count, count = length - done) {
    sweep<V>(count, [&](auto at) { at.store(to + done, map(at.load(from + done)), streams); });
  }
  if (streams) end_streaming(V{});
}

}  // namespace
}  // namespace smx
