// WebAssembly's 128-bit SIMD, which has no fused multiply-add.
#pragma once

#include <wasm_simd128.h>

#include "src/simd/memory.h"
#include "src/simd/vector.h"

namespace smx {
namespace {

using F32 = Vec<float, 4>;
using F64 = Vec<double, 2>;

// The plain minimum and maximum order zeros and propagate NaN, which takes x86 eight instructions. These take one.
SMX_INLINE F32 min(F32 a, F32 b) { return {(F32::Native)wasm_f32x4_pmin((v128_t)b.v, (v128_t)a.v)}; }
SMX_INLINE F64 min(F64 a, F64 b) { return {(F64::Native)wasm_f64x2_pmin((v128_t)b.v, (v128_t)a.v)}; }
SMX_INLINE F32 max(F32 a, F32 b) { return {(F32::Native)wasm_f32x4_pmax((v128_t)b.v, (v128_t)a.v)}; }
SMX_INLINE F64 max(F64 a, F64 b) { return {(F64::Native)wasm_f64x2_pmax((v128_t)b.v, (v128_t)a.v)}; }

// With the portable form, Clang 14 never finishes compiling tanh.
SMX_INLINE F32 abs(F32 a) { return {(F32::Native)wasm_f32x4_abs((v128_t)a.v)}; }
SMX_INLINE F64 abs(F64 a) { return {(F64::Native)wasm_f64x2_abs((v128_t)a.v)}; }

SMX_INLINE uint32_t lane_bits(Mask<F32> mask) { return wasm_i32x4_bitmask((v128_t)mask.v); }
SMX_INLINE uint32_t lane_bits(Mask<F64> mask) { return wasm_i64x2_bitmask((v128_t)mask.v); }

SMX_INLINE F32 select(Mask<F32> mask, F32 yes, F32 no) {
  return {(F32::Native)wasm_v128_bitselect((v128_t)yes.v, (v128_t)no.v, (v128_t)mask.v)};
}
SMX_INLINE F64 select(Mask<F64> mask, F64 yes, F64 no) {
  return {(F64::Native)wasm_v128_bitselect((v128_t)yes.v, (v128_t)no.v, (v128_t)mask.v)};
}

SMX_INLINE F32 permute(F32 a, Bits<F32> index) {
  const Bits<F32>::Native bytes = (index.v & 3) * 0x04040404 + 0x03020100;
  return {(F32::Native)wasm_i8x16_swizzle((v128_t)a.v, (v128_t)bytes)};
}
SMX_INLINE F64 permute(F64 a, Bits<F64> index) {
  const Bits<F64>::Native second = -(index.v & 1);
  return select({(Mask<F64>::Native)second}, splat<F64>(a.v[1]), splat<F64>(a.v[0]));
}

template <class T>
  requires(sizeof(T) == 4)
SMX_INLINE void load_lanes(const void* from, size_t count, Vec<T, 4>& raw) {
  v128_t lanes = wasm_i32x4_const_splat(0);
  if (count == 4) {
    lanes = wasm_v128_load(from);
  } else if (count >= 2) {
    lanes = wasm_v128_load64_zero(from);
    if (count == 3) lanes = wasm_v128_load32_lane(static_cast<const T*>(from) + 2, lanes, 2);
  } else if (count == 1) {
    lanes = wasm_v128_load32_zero(from);
  }
  raw.v = (typename Vec<T, 4>::Native)lanes;
}
template <class T>
  requires(sizeof(T) == 4)
SMX_INLINE void store_lanes(void* to, size_t count, Vec<T, 4> raw) {
  if (count == 4) {
    store_raw(to, raw);
  } else if (count >= 2) {
    wasm_v128_store64_lane(to, (v128_t)raw.v, 0);
    if (count == 3) wasm_v128_store32_lane(static_cast<T*>(to) + 2, (v128_t)raw.v, 2);
  } else if (count == 1) {
    wasm_v128_store32_lane(to, (v128_t)raw.v, 0);
  }
}

}  // namespace
}  // namespace smx
