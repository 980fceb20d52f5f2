// What the place where the tests run can bear.
#pragma once

#include <cstddef>

#if defined(__EMSCRIPTEN__) || !__has_include(<sys/mman.h>)
#define SMX_TEST_HAS_MMAP 0
#else
#define SMX_TEST_HAS_MMAP 1
#endif

#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
#define SMX_TEST_HAS_THREADS 0
#else
#define SMX_TEST_HAS_THREADS 1
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SMX_TEST_SANITIZED 1
#elif defined(__has_feature)
#define SMX_TEST_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SMX_TEST_SANITIZED 0
#endif

namespace smx::test {

// Set by --small, for emulators and sanitizers.
inline bool small_run = false;

// Set by --qemu-avx2. Unlike a CPU, QEMU 7 reads the lanes that a masked load leaves out, and applies flush-to-zero
// when it converts to f16.
inline bool qemu_avx2 = false;

// Picks a size or a count for this run.
inline size_t sized(size_t full, size_t small) { return small_run ? small : full; }

}  // namespace smx::test
