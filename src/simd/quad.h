// Four vectors that act as one. A formula on them runs each step on all four before the next, which hides latency.
#pragma once

#include "src/simd/vector.h"

namespace smx {
namespace {

template <class V>
struct Quad {
  V part[4];
};

template <class X>
constexpr bool kIsQuad = false;
template <class V>
constexpr bool kIsQuad<Quad<V>> = true;

// The quad whose part i is f(i).
template <class F>
SMX_INLINE auto make_quad(F f) {
  return Quad<decltype(f(size_t{0}))>{{f(0), f(1), f(2), f(3)}};
}

// Calls f(0) to f(3).
template <class F>
SMX_INLINE void for_each_part(F f) {
  f(size_t{0}), f(size_t{1}), f(size_t{2}), f(size_t{3});
}

// Part i of a quad. Anything else is the same for all four parts.
template <class X>
SMX_INLINE const auto& part(const X& x, [[maybe_unused]] size_t i) {
  if constexpr (kIsQuad<X>) {
    return x.part[i];
  } else {
    return x;
  }
}

#define SMX_QUAD_FUNCTION(name)                                                                          \
  template <class... X>                                                                                  \
    requires(kIsQuad<X> || ...)                                                                          \
  SMX_INLINE auto name(const X&... x) {                                                                  \
    using Result = Quad<decltype(name(part(x, 0)...))>;                                                  \
    return Result{{name(part(x, 0)...), name(part(x, 1)...), name(part(x, 2)...), name(part(x, 3)...)}}; \
  }
SMX_QUAD_FUNCTION(fma)
SMX_QUAD_FUNCTION(min)
SMX_QUAD_FUNCTION(max)
SMX_QUAD_FUNCTION(to_bits)
SMX_QUAD_FUNCTION(from_bits)
SMX_QUAD_FUNCTION(lookup)
SMX_QUAD_FUNCTION(probability)
#undef SMX_QUAD_FUNCTION

#define SMX_QUAD_OPERATOR(op)                                                                                      \
  template <class A, class B>                                                                                      \
    requires(kIsQuad<A> || kIsQuad<B>)                                                                             \
  SMX_INLINE auto operator op(const A& a, const B& b) {                                                            \
    using Result = Quad<decltype(part(a, 0) op part(b, 0))>;                                                       \
    return Result{                                                                                                 \
        {part(a, 0) op part(b, 0), part(a, 1) op part(b, 1), part(a, 2) op part(b, 2), part(a, 3) op part(b, 3)}}; \
  }
SMX_QUAD_OPERATOR(+)
SMX_QUAD_OPERATOR(-)
SMX_QUAD_OPERATOR(*)
SMX_QUAD_OPERATOR(<<)
#undef SMX_QUAD_OPERATOR

// The vector type of a vector or a quad.
template <class X>
using VectorOf = std::remove_cvref_t<decltype(part(std::declval<X>(), 0))>;

// f applied to a vector, or to each of a quad's.
template <class X, class F>
SMX_INLINE X map_parts(const X& x, const F& f) {
  if constexpr (kIsQuad<X>) {
    return make_quad([&](size_t i) { return f(x.part[i]); });
  } else {
    return f(x);
  }
}

// The sum, maximum or minimum of a quad's parts as a tree; a single vector as it is.
template <class X, class F>
SMX_INLINE VectorOf<X> reduce_parts(const X& x, [[maybe_unused]] const F& f) {
  if constexpr (kIsQuad<X>) {
    return f(f(x.part[0], x.part[1]), f(x.part[2], x.part[3]));
  } else {
    return x;
  }
}
template <class X>
SMX_INLINE VectorOf<X> sum_parts(const X& x) {
  return reduce_parts(x, [](auto a, auto b) { return a + b; });
}
template <class X>
SMX_INLINE VectorOf<X> max_parts(const X& x) {
  return reduce_parts(x, [](auto a, auto b) { return max(a, b); });
}
template <class X>
SMX_INLINE VectorOf<X> min_parts(const X& x) {
  return reduce_parts(x, [](auto a, auto b) { return min(a, b); });
}

}  // namespace
}  // namespace smx
