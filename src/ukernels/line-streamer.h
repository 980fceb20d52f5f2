// Streams tiles of neighbouring strips whose lines are not aligned, by joining each line to that of the tile before.
#pragma once

#include "src/ukernels/joiner.h"
#include "src/ukernels/tile.h"

namespace smx {
namespace {

template <class V, class E>
class LineStreamer {
 public:
  static constexpr size_t kMaxLines = 32;

  SMX_KERNEL void write(const Tile<E>& tile, size_t lines, Grid<LaneOf<V>> terms, const V* scales) {
    for (ptrdiff_t line = 0; line < static_cast<ptrdiff_t>(lines); ++line) {
      joiners_[line].write(tile.output.first + line * tile.output.stride, tile.strips * V::kLanes, [&](auto at) {
        return probability(at.load(terms.first + line * terms.stride),
                           at.load(reinterpret_cast<const LaneOf<V>*>(scales)));
      });
    }
  }
  SMX_KERNEL void close() {
    for (auto& joiner : joiners_) joiner.finish();
    end_streaming(V{});
  }

 private:
  Joiner<V, E> joiners_[kMaxLines];
};

template <class V, class E>
constexpr bool kStreamsLines = kStreams<V> && std::is_same_v<E, float>;

}  // namespace
}  // namespace smx
