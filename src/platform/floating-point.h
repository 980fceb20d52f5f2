// The floating-point state that kernels run in.
#pragma once

#include <cstdint>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace smx {

// While it lives, this thread rounds to nearest and traps nothing. On x86 it also flushes subnormals, which the
// contract allows and which would cost Intel CPUs a hundred cycles each.
class FloatingPointScope {
 public:
  FloatingPointScope(const FloatingPointScope&) = delete;
  FloatingPointScope& operator=(const FloatingPointScope&) = delete;

#ifdef __SSE__
  FloatingPointScope() : saved_(_mm_getcsr()) {
    constexpr uint32_t kDenormalsAreZero = 0x40;
    _mm_setcsr((saved_ & _MM_EXCEPT_MASK) | _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
  }
  ~FloatingPointScope() { _mm_setcsr(saved_); }

 private:
  uint32_t saved_;
#else
  FloatingPointScope() {}  // NOLINT(modernize-use-equals-default): a trivial type would count as unused
#endif
};

}  // namespace smx
