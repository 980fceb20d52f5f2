// The vector type, and every operation on it in a portable form. An instruction set's header overloads the operations
// that it has a better form of.
//
// Everything from here up to src/ukernels has internal linkage and calls no inline function of the standard library.
// Otherwise the linker could keep a copy compiled for AVX-512 and hand it to code that runs on any CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "SMXPACK depends on exact rounding, NaN and infinity: build it without -ffast-math"
#endif

#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define SMX_INLINE [[gnu::always_inline]] inline
// One compiled loop nest: all that it calls is inlined, but for other such functions.
#define SMX_KERNEL [[gnu::flatten, gnu::noinline]]
#else
#define SMX_INLINE inline
#define SMX_KERNEL
#endif

namespace smx {
namespace {

template <class T, size_t N>
struct NativeOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using): GCC drops the attribute
};
template <class T>
struct NativeOf<T, 1> {
  using type = T;
};

template <class T, size_t N>
struct Vec {
  using Lane = T;
  using Native = typename NativeOf<T, N>::type;
  static constexpr size_t kLanes = N;
  Native v;
};

template <class V>
using LaneOf = typename V::Lane;
// V's lanes as unsigned integers.
template <class V>
using Bits = Vec<std::conditional_t<sizeof(LaneOf<V>) == 8, uint64_t, uint32_t>, V::kLanes>;
// The result of comparing two V.
template <class V>
using Mask = Vec<std::make_signed_t<LaneOf<Bits<V>>>, V::kLanes>;

// Whether fma() rounds once.
template <class V>
constexpr bool kHasFma = false;
// Whether fma() overwrites its addend, so that each constant addend costs a copy.
template <class V>
constexpr bool kFmaOverwrites = false;
// Whether loops take four vectors at a time. The narrowest vectors gain too little from that to pay for the code.
template <class V>
constexpr bool kUnrolls = V::kLanes > 2;
// log2 of the size of the largest table that lookup() reads quickly.
template <class V>
constexpr int kTableBits = 0;

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();
template <class T>
constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

SMX_INLINE constexpr size_t least(size_t a, size_t b) { return a < b ? a : b; }

template <class To, class From>
SMX_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

// The vector whose lane i is f(i).
template <class V, class F, size_t... kLane>
SMX_INLINE V generate(F f, std::index_sequence<kLane...>) {
  return {typename V::Native{static_cast<LaneOf<V>>(f(kLane))...}};
}
template <class V, class F>
SMX_INLINE V generate(F f) {
  return generate<V>(f, std::make_index_sequence<V::kLanes>{});
}

template <class V, class T>
SMX_INLINE V splat(T x) {
  return generate<V>([x](size_t) { return x; });
}

template <class V>
SMX_INLINE V iota() {
  return generate<V>([](size_t i) { return i; });
}

template <class T, size_t N>
SMX_INLINE T lane(Vec<T, N> a, [[maybe_unused]] size_t i) {
  if constexpr (N == 1) {
    return a.v;
  } else {
    return a.v[i];
  }
}

#define SMX_OPERATOR(op)                                       \
  template <class T, size_t N>                                 \
  SMX_INLINE Vec<T, N> operator op(Vec<T, N> a, Vec<T, N> b) { \
    return {a.v op b.v};                                       \
  }
SMX_OPERATOR(+)
SMX_OPERATOR(-)
SMX_OPERATOR(*)
SMX_OPERATOR(/)
SMX_OPERATOR(&)
SMX_OPERATOR(|)
SMX_OPERATOR(^)
#undef SMX_OPERATOR

#define SMX_COMPARISON(name, op)                              \
  template <class T, size_t N>                                \
  SMX_INLINE Mask<Vec<T, N>> name(Vec<T, N> a, Vec<T, N> b) { \
    return {(typename Mask<Vec<T, N>>::Native)(a.v op b.v)};  \
  }
SMX_COMPARISON(less, <)
SMX_COMPARISON(less_equal, <=)
SMX_COMPARISON(equal, ==)
SMX_COMPARISON(unequal, !=)
#undef SMX_COMPARISON

template <class T, size_t N>
SMX_INLINE Vec<T, N> operator<<(Vec<T, N> a, int count) {
  return {a.v << count};
}
template <class T, size_t N>
SMX_INLINE Vec<T, N> operator>>(Vec<T, N> a, int count) {
  return {a.v >> count};
}

template <class T, size_t N>
SMX_INLINE Bits<Vec<T, N>> to_bits(Vec<T, N> a) {
  return {bit_cast<typename Bits<Vec<T, N>>::Native>(a.v)};
}
template <class T, size_t N>
SMX_INLINE auto from_bits(Vec<T, N> a) {
  using V = Vec<std::conditional_t<sizeof(T) == 8, double, float>, N>;
  return V{bit_cast<typename V::Native>(a.v)};
}

template <class T, size_t N>
SMX_INLINE Vec<T, N> select(Mask<Vec<T, N>> mask, Vec<T, N> yes, Vec<T, N> no) {
  return {mask.v ? yes.v : no.v};
}

// Bit i tells whether lane i of a mask is set.
template <class T, size_t N>
SMX_INLINE uint32_t lane_bits(Vec<T, N> mask) {
  uint32_t bits = 0;
  for (size_t i = 0; i < N; ++i) bits |= uint32_t{lane(mask, i) != 0} << i;
  return bits;
}

// Whether a mask's first `count` lanes are all set.
template <class T, size_t N>
SMX_INLINE bool all(Vec<T, N> mask, size_t count = N) {
  return (~lane_bits(mask) & ((1U << count) - 1)) == 0;
}

// a * b + c.
template <class T, size_t N>
SMX_INLINE Vec<T, N> fma(Vec<T, N> a, Vec<T, N> b, Vec<T, N> c) {
  return a * b + c;
}

// factors[kIndex], for fma()'s second operand alone. Where that can be one lane of a register, the four share one.
template <size_t kIndex, class T, size_t N>
SMX_INLINE Vec<T, N> shared_factor(Vec<T, N> /*like*/, const T (&factors)[4]) {
  return splat<Vec<T, N>>(factors[kIndex]);
}

// For min and max, a NaN in `b` gives NaN, and one in `a` alone gives either operand.
template <class T, size_t N>
SMX_INLINE Vec<T, N> min(Vec<T, N> a, Vec<T, N> b) {
  return select(less(a, b), a, b);
}
template <class T, size_t N>
SMX_INLINE Vec<T, N> max(Vec<T, N> a, Vec<T, N> b) {
  return select(less(b, a), a, b);
}

template <class T, size_t N>
SMX_INLINE Vec<T, N> abs(Vec<T, N> a) {
  return from_bits(to_bits(a) & (splat<Bits<Vec<T, N>>>(-1) >> 1));
}

// The first `count` lanes of `a`, then those of `fill`.
template <class T, size_t N>
SMX_INLINE Vec<T, N> keep_first(Vec<T, N> a, size_t count, Vec<T, N> fill) {
  using Index = Mask<Vec<T, N>>;
  return select(less(iota<Index>(), splat<Index>(count)), a, fill);
}

// Lane i is a[index[i] % N].
template <class T, size_t N>
SMX_INLINE Vec<T, N> permute(Vec<T, N> a, Bits<Vec<T, N>> index) {
  return generate<Vec<T, N>>([&](size_t i) { return lane(a, lane(index, i) % N); });
}

// Lane i is table[index[i] % kSize].
template <class T, size_t kSize, size_t N>
SMX_INLINE Vec<T, N> lookup(const T (&table)[kSize], Vec<T, N> index) {
  return generate<Vec<T, N>>([&](size_t i) { return table[lane(index, i) % kSize]; });
}

// Lane i is lane (kStep * i + kStart) ^ kFlip of `a` followed by `b`.
template <size_t kStep, size_t kStart, size_t kFlip, class T, size_t N, size_t... kLane>
SMX_INLINE Vec<T, N> shuffle(Vec<T, N> a, Vec<T, N> b, std::index_sequence<kLane...>) {
  return {__builtin_shufflevector(a.v, b.v, ((kStep * kLane + kStart) ^ kFlip)...)};
}
// The even lanes of `a`, then of `b`.
template <class T, size_t N>
SMX_INLINE Vec<T, N> evens(Vec<T, N> a, Vec<T, N> b) {
  return shuffle<2, 0, 0>(a, b, std::make_index_sequence<N>{});
}
template <class T, size_t N>
SMX_INLINE Vec<T, N> odds(Vec<T, N> a, Vec<T, N> b) {
  return shuffle<2, 1, 0>(a, b, std::make_index_sequence<N>{});
}
// Lane i is a[i ^ kDistance].
template <size_t kDistance, class T, size_t N>
SMX_INLINE Vec<T, N> exchange(Vec<T, N> a) {
  return shuffle<1, 0, kDistance>(a, a, std::make_index_sequence<N>{});
}

// Converts each lane to the type of the second argument, as a cast would.
template <class To, class T, size_t N>
SMX_INLINE Vec<To, N> convert(Vec<T, N> a, To) {
  if constexpr (N == 1) {
    return {static_cast<To>(a.v)};
  } else {
    return {__builtin_convertvector(a.v, typename Vec<To, N>::Native)};
  }
}

// probability(term, reciprocal(sum)) is term / sum: never above 1, and exactly 1 when the two are equal. With the
// nearest reciprocal it would fall short of 1 for one value in seven.
template <class T, size_t N>
SMX_INLINE Vec<T, N> reciprocal(Vec<T, N> sum) {
  const auto one = splat<Vec<T, N>>(1);
  const auto nearest = one / sum;
  return select(less(nearest * sum, one), from_bits(to_bits(nearest) + splat<Bits<Vec<T, N>>>(1)), nearest);
}
template <class T, size_t N>
SMX_INLINE Vec<T, N> probability(Vec<T, N> term, Vec<T, N> reciprocal) {
  return min(splat<Vec<T, N>>(1), term * reciprocal);
}

}  // namespace
}  // namespace smx
