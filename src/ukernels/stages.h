// The steps before and after a softmax, on a block that stays in L1. Each varies in one respect only, so that types
// and options add to the code and do not multiply it.
#pragma once

#include "src/math/tanh.h"
#include "src/ukernels/kernels.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

template <class E, class Matrix>
SMX_INLINE E* row_of(const Matrix& matrix, size_t row) {
  return static_cast<E*>(matrix.data) + static_cast<ptrdiff_t>(row) * matrix.row_stride;
}

// The block as one line, if it and its elements have no gaps between their rows.
SMX_INLINE Block flattened(const Block& block, const Strided& elements) {
  const bool is_flat = block.row_stride == static_cast<ptrdiff_t>(block.length) &&
                       elements.row_stride == block.row_stride * elements.stride;
  return is_flat ? Block{block.data, 1, block.rows * block.length, 0} : block;
}

template <size_t kSize>
SMX_KERNEL void copy_strided(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride, size_t length) {
#pragma GCC unroll 4
  for (size_t i = 0; i < length; ++i) {
    const auto step = static_cast<ptrdiff_t>(i * kSize);
    __builtin_memcpy(static_cast<char*>(to) + step * to_stride, static_cast<const char*>(from) + step * from_stride,
                     kSize);
  }
}

// A load or a store, for elements that are not adjacent and so pass through a buffer.
struct BufferedStage {
  void (*stage)(const Block& block, const Strided& elements, double scale, double zero_point);
  void (*copy)(const void* from, ptrdiff_t from_stride, void* to, ptrdiff_t to_stride, size_t length);
  ptrdiff_t number_size, element_size;
  bool loads;

  SMX_KERNEL void run(const Block& block, const Strided& elements, double scale, double zero_point) const {
    constexpr ptrdiff_t kPiece = 128;
    double buffer[kPiece];
    const Block lines = flattened(block, elements);
    for (ptrdiff_t row = 0; row < static_cast<ptrdiff_t>(lines.rows); ++row) {
      for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(lines.length); i += kPiece) {
        const size_t count = least(kPiece, lines.length - i);
        char* numbers = static_cast<char*>(block.data) + (row * block.row_stride + i) * number_size;
        char* first =
            static_cast<char*>(elements.data) + (row * elements.row_stride + i * elements.stride) * element_size;
        if (loads) copy(first, elements.stride, buffer, 1, count);
        stage({numbers, 1, count, 0}, {buffer, 0, 1}, scale, zero_point);
        if (!loads) copy(buffer, 1, first, elements.stride, count);
      }
    }
  }
};

// Calls body(numbers, elements, place) all over a block and its adjacent elements. It is unrolled only for what is
// common: f32 beside a type no wider.
template <class V, class E, class Body>
SMX_INLINE void sweep_block(const Block& block, const Strided& elements, const Body& body) {
  const Block lines = flattened(block, elements);
  const Strided strided = elements;
  for (size_t row = 0; row < lines.rows; ++row) {
    const auto step = [&, numbers = row_of<LaneOf<V>>(lines, row), own = row_of<E>(strided, row)](auto at) {
      body(numbers, own, at);
    };
    if constexpr (sizeof(LaneOf<V>) == 4 && sizeof(E) <= 4) {
      sweep<V>(lines.length, step);
    } else {
      sweep_plainly<V>(lines.length, step);
    }
  }
}

template <class V>
SMX_INLINE V replace_nan(V x, LaneOf<V> value) {
  return select(equal(x, x), x, splat<V>(value));
}

template <class V, class E>
SMX_KERNEL void load_stage(const Block& block, const Strided& from, double scale, double zero_point) {
  if (from.stride != 1) {
    return BufferedStage{load_stage<V, E>, copy_strided<sizeof(E)>, sizeof(LaneOf<V>), sizeof(E), true}.run(
        block, from, scale, zero_point);
  }
  const V factor = splat<V>(scale), zero = splat<V>(zero_point);
  sweep_block<V, const E>(block, from, [&](LaneOf<V>* numbers, const E* elements, auto at) {
    const auto x = at.load(elements);
    at.store(numbers, sizeof(E) == 1 ? (x - zero) * factor : x);
  });
}

template <class V, class E>
SMX_KERNEL void store_stage(const Block& block, const Strided& to, double scale, double zero_point) {
  if (to.stride != 1) {
    return BufferedStage{store_stage<V, E>, copy_strided<sizeof(E)>, sizeof(LaneOf<V>), sizeof(E), false}.run(
        block, to, scale, zero_point);
  }
  const V factor = splat<V>(1 / scale), zero = splat<V>(zero_point);
  const auto prepare = [&](V x) {
    if constexpr (sizeof(E) == 1) {
      constexpr int kLowest = std::is_signed_v<E> ? -128 : 0;
      return min(max(fma(replace_nan(x, 0), factor, zero), splat<V>(kLowest)), splat<V>(kLowest + 255));
    } else {
      return std::is_same_v<E, Bfloat> ? replace_nan(x, kNan<LaneOf<V>>) : x;
    }
  };
  sweep_block<V, E>(block, to, [&](const LaneOf<V>* numbers, E* elements, auto at) {
    at.store(elements, map_parts(at.load(numbers), prepare));
  });
}

template <class V>
SMX_KERNEL void combine_stage(const Block& block, const Combination& combination) {
  using T = LaneOf<V>;
  const Combination c = combination;
  const V scale = splat<V>(c.scale), value = splat<V>(c.mask_value);
  // Adding -0 changes no number.
  const V nothing = splat<V>(-0.0), flip = splat<V>(c.mask_inverted ? 1 : 0);
  const auto is_flat = [&](const Strided& s) { return s.data == nullptr || s.row_stride == block.row_stride; };
  const bool flat =
      block.row_stride == static_cast<ptrdiff_t>(block.length) && is_flat(c.x) && is_flat(c.bias) && is_flat(c.mask);
  const size_t rows = flat ? 1 : block.rows, length = flat ? block.rows * block.length : block.length;
  for (size_t row = 0; row < rows; ++row) {
    T* numbers = row_of<T>(block, row);
    const T* x = row_of<T>(c.x, row);
    const T* bias = c.bias.data != nullptr ? row_of<T>(c.bias, row) : nullptr;
    const uint8_t* mask = c.mask.data != nullptr ? row_of<uint8_t>(c.mask, row) : nullptr;
    sweep<V>(length, [&](auto at) {
      const auto scaled = at.load(x) * scale;
      const auto added = bias != nullptr ? at.load(bias) : at.each([&](size_t) { return nothing; });
      const auto kept = scaled + added;
      if (mask == nullptr) return at.store(numbers, kept);
      const auto filled = at.each([&](size_t) { return value; });
      const auto dropped = c.mask_mode == smx_mask_mode_add                ? kept + value
                           : c.mask_mode == smx_mask_mode_fill_before_bias ? added + value
                                                                           : filled;
      const auto truth = min(at.load(mask), splat<V>(1));
      at.store(numbers, at.each([&](size_t i) {
        const size_t k = (i - at.index) / V::kLanes;
        return select(equal(part(truth, k), flip), part(dropped, k), part(kept, k));
      }));
    });
  }
}

// Replaces each number x of a block with f(x).
template <class V, class F>
SMX_INLINE void update(const Block& block, const F& f) {
  const Block lines = flattened(block, {block.data, block.row_stride, 1});
  for (size_t row = 0; row < lines.rows; ++row) {
    auto* numbers = row_of<LaneOf<V>>(lines, row);
    sweep_plainly<V>(lines.length, [&](auto at) { at.store(numbers, f(at.load(numbers))); });
  }
}

template <class V>
SMX_KERNEL void soft_cap_stage(const Block& block, double scale, double cap) {
  const V inner = splat<V>(scale), outer = splat<V>(cap);
  update<V>(block, [&](V x) { return tanh(x * inner) * outer; });
}

template <class V>
SMX_KERNEL void bound_stage(const Block& block, const Range* live) {
  for (size_t row = 0; row < block.rows; ++row) {
    const auto mask = [numbers = row_of<LaneOf<V>>(block, row)](auto at) {
      at.store(numbers, splat<V>(-kInfinity<LaneOf<V>>));
    };
    sweep_singly<V>(0, live[row].begin, mask);
    sweep_singly<V>(live[row].end, block.length, mask);
  }
}

template <class V>
SMX_KERNEL void zero_nans_stage(const Block& block) {
  update<V>(block, [](V x) { return replace_nan(x, 0); });
}

template <class V>
void fill_stage(void* numbers, size_t length, double value) {
  fill(static_cast<LaneOf<V>*>(numbers), length, splat<V>(value));
}

}  // namespace
}  // namespace smx
