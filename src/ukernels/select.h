// Picking the largest logits. Order comes from counting and from networks, whose branches do not depend on the data.
#pragma once

#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/square.h"
#include "src/ukernels/sum.h"

namespace smx {
namespace {

template <class V>
SMX_INLINE Mask<V> is_between(V low, V x, V high) {
  return less_equal(low, x) & less_equal(x, high);
}

// Whether any lane of a vector or a quad is at least `low`.
template <class V, class X>
SMX_INLINE bool reaches(const X& x, V low) {
  return lane_bits(less_equal(low, max_parts(x))) != 0;
}

// Calls f(vector, its distance from the first) for a vector, or for each of a quad's.
template <class X, class F>
SMX_INLINE void visit_parts(const X& x, const F& f) {
  if constexpr (kIsQuad<X>) {
    for_each_part([&](size_t i) { f(x.part[i], i * VectorOf<X>::kLanes); });
  } else {
    f(x, 0);
  }
}

template <class V>
SMX_KERNEL Interval extremes(const float* x, size_t length, Interval within) {
  const V zero = splat<V>(0), lowest = splat<V>(-kInfinity<float>), low = splat<V>(within.low),
          high = splat<V>(within.high);
  // The least logit is found as the largest of their negatives.
  V largest = lowest, negated = lowest, magnitudes = zero;
  sweep<V>(length, [&](auto at) {
    at.template prefetch<float>(bytes_after(x, kPrefetchBytes));
    const auto logits = at.keep(at.load(x), splat<V>(x[0]));
    const auto kept = [&](auto f) {
      return max_parts(map_parts(logits, [&](V v) { return select(is_between(low, v, high), f(v), lowest); }));
    };
    largest = max(kept([](V v) { return v; }), largest);
    negated = max(kept([&](V v) { return zero - v; }), negated);
    magnitudes = magnitudes + sum_parts(map_parts(logits, [](V v) { return abs(v); }));
  });
  return {-lane(fold_max(negated, AllLanes<V>{}), 0),
          all(equal(magnitudes, magnitudes)) ? lane(fold_max(largest, AllLanes<V>{}), 0) : kNan<float>};
}

// Adds one to `count` in the lanes of a mask.
template <class M>
SMX_INLINE M count_where(M mask, M count) {
  return select(mask, count + splat<M>(1), count);
}

// Deals the logits into groups, and returns the k-th largest of the groups' maxima.
template <class V>
SMX_KERNEL float floor_of_top(const float* x, size_t length, size_t k) {
  constexpr size_t kMaxGroups = 256;
  const size_t groups = (2 * k + V::kLanes - 1) / V::kLanes * V::kLanes;
  if (groups > least(kMaxGroups, length)) return -kInfinity<float>;
  float maxima[kMaxGroups];
  for (size_t g = 0; g < groups; g += V::kLanes) {
    V largest = load<V>(x + g);
    for (size_t i = g + groups; i + V::kLanes <= length; i += groups) largest = max(load<V>(x + i), largest);
    store(maxima + g, largest);
  }
  V floor = splat<V>(-kInfinity<float>);
  for (size_t g = 0; g < groups; g += V::kLanes) {
    const V own = load<V>(maxima + g);
    auto reaching = splat<Mask<V>>(0);
    for (size_t j = 0; j < groups; ++j) reaching = count_where(less_equal(own, splat<V>(maxima[j])), reaching);
    floor = select(less(reaching, splat<Mask<V>>(k)), floor, max(own, floor));
  }
  return lane(fold_max(floor, AllLanes<V>{}), 0);
}

template <class V>
SMX_KERNEL size_t collect(const float* x, size_t length, size_t first_index, Interval within, size_t limit,
                          Picks& picks) {
  const V low = splat<V>(within.low), high = splat<V>(within.high);
  Picks own = picks;
  const auto pick = [&](auto at) {
    const auto logits = at.keep(at.load(x), splat<V>(kNan<float>));
    if (!reaches(logits, low)) return;
    uint64_t found = 0;
    visit_parts(logits, [&](V v, size_t shift) { found |= uint64_t{lane_bits(is_between(low, v, high))} << shift; });
    for (; found != 0; found &= found - 1) {
      const size_t i = at.index + __builtin_ctzll(found);
      own.values[own.count] = x[i];
      own.indices[own.count++] = static_cast<uint32_t>(first_index + i);
    }
  };
  size_t done = 0;
  for (; length - done >= FourVectors<V>::kLength && own.count < limit; done += FourVectors<V>::kLength) {
    pick(FourVectors<V>{done});
  }
  if (own.count < limit) {
    sweep_singly<V>(done, length, pick);
    done = length;
  }
  picks.count = own.count;
  return done;
}

// A pick's place is the number of picks that beat it.
template <class V>
SMX_KERNEL void sort_picks(Picks& picks, size_t k) {
  const Picks from = picks;
  float values[kSortLength + kPickSlack];
  uint32_t indices[kSortLength + kPickSlack];
  sweep_singly<V>(0, from.count, [&](auto at) {
    const V own = at.load(from.values);
    auto places = splat<Mask<V>>(0);
    size_t j = 0;
    for (; j < at.index; ++j) places = count_where(less_equal(own, splat<V>(from.values[j])), places);
    for (; j < at.index + at.count; ++j) {
      const V other = splat<V>(from.values[j]);
      const Mask<V> is_earlier = less(splat<Mask<V>>(j - at.index), iota<Mask<V>>());
      places = count_where(less(own, other) | (equal(own, other) & is_earlier), places);
    }
    for (; j < from.count; ++j) places = count_where(less(own, splat<V>(from.values[j])), places);
#pragma GCC unroll 1
    for (size_t i = 0; i < at.count; ++i) {
      values[lane(places, i)] = from.values[at.index + i];
      indices[lane(places, i)] = from.indices[at.index + i];
    }
  });
  picks.count = least(k, from.count);
  for (size_t i = 0; i < picks.count; ++i) picks.values[i] = values[i], picks.indices[i] = indices[i];
}

// Each lane follows one row, and inserts its logits into k sorted slots.
template <class V>
SMX_KERNEL void select_across(const Block& x, size_t k, const Picks& picks, size_t pitch) {
  for (size_t first = 0; first < x.rows; first += V::kLanes) {
    // An empty slot holds NaN, which gives way even to -inf.
    V values[kSlots], magnitudes = splat<V>(0);
    Bits<V> indices[kSlots];
    for (size_t slot = 0; slot < k; ++slot) values[slot] = splat<V>(kNan<float>), indices[slot] = splat<Bits<V>>(0);
    sweep_singly<V>(0, x.length, [&](auto at) {
      // A last quad is padded with logits that win no slot.
      V square[V::kLanes + 4];
      load_square(x, first, at, square);
      for_each_part([&](size_t i) { square[at.count + i] = splat<V>(-kInfinity<float>); });
#pragma GCC unroll 1
      for (size_t c = 0; c < at.count; c += 4) {
        const Quad<V> logits = make_quad([&](size_t i) { return square[c + i]; });
        magnitudes = magnitudes + sum_parts(map_parts(logits, [](V v) { return abs(v); }));
        Quad<V> carried = logits;
        auto carried_indices = make_quad([&](size_t i) { return splat<Bits<V>>(at.index + c + i); });
#pragma GCC unroll 1
        for (size_t slot = 0; slot < k; ++slot) {
          V value = values[slot];
          Bits<V> index = indices[slot];
          for_each_part([&](size_t i) {
            const Mask<V> stays = less_equal(logits.part[i], value);
            const auto trade = [&](auto& held, auto& offered) {
              const auto kept = select(stays, held, offered);
              offered = select(stays, offered, held), held = kept;
            };
            trade(value, carried.part[i]);
            trade(index, carried_indices.part[i]);
          });
          values[slot] = value, indices[slot] = index;
        }
      }
    });
    values[0] = select(equal(magnitudes, magnitudes), values[0], magnitudes);
    for (size_t slot = 0; slot < k; ++slot) {
      store(picks.values + slot * pitch + first, values[slot]);
      store_raw(picks.indices + slot * pitch + first, indices[slot]);
    }
  }
}

}  // namespace
}  // namespace smx
