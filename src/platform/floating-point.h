// The floating-point state that kernels run in.
#pragma once

#include <cstdint>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace smx {

// While it lives, this thread rounds to nearest and traps nothing. On x86 it also flushes subnormals, which the
// contract allows and which would cost Intel CPUs a hundred cycles each. On Armv7-A it flushes them so that scalar code
// agrees with NEON, which always does.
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
#elif defined(__ARM_FP)
  // Writing the register drains the pipeline, and it is nearly always right already.
  FloatingPointScope() : saved_(read()) {
    if (wanted() != saved_) write(wanted());
  }
  ~FloatingPointScope() {
    if (wanted() != saved_) write(saved_);
  }

 private:
  // The other fp16 format, the rounding mode and the traps.
  static constexpr uintptr_t kUnusual = 1 << 26 | 3 << 22 | 0x9F << 8;
#if !defined(__aarch64__) && __ARM_ARCH_PROFILE == 'A'
  static constexpr uintptr_t kFlush = 1 << 24;
#else
  static constexpr uintptr_t kFlush = 0;
#endif

  uintptr_t wanted() const { return (saved_ & ~kUnusual) | kFlush; }

  static uintptr_t read() {
    uintptr_t state = 0;
#ifdef __aarch64__
    asm volatile("mrs %0, fpcr" : "=r"(state));
#else
    asm volatile("vmrs %0, fpscr" : "=r"(state));
#endif
    return state;
  }
  static void write(uintptr_t state) {
#ifdef __aarch64__
    asm volatile("msr fpcr, %0" : : "r"(state) : "memory");
#else
    asm volatile("vmsr fpscr, %0" : : "r"(state) : "memory");
#endif
  }

  uintptr_t saved_;
#else
  FloatingPointScope() {}  // NOLINT(modernize-use-equals-default): a trivial type would count as unused
#endif
};

}  // namespace smx
