#include "src/platform/allocator.h"

#include <atomic>
#include <cstdlib>

#include "src/platform/error.h"

namespace smx {
namespace {

#ifdef _WIN32
void* allocate_aligned(void*, size_t alignment, size_t size) { return _aligned_malloc(size, alignment); }
void free_aligned(void*, void* pointer) { _aligned_free(pointer); }
#else
void* allocate_aligned(void*, size_t alignment, size_t size) {
  void* pointer = nullptr;
  return posix_memalign(&pointer, alignment, size) == 0 ? pointer : nullptr;
}
void free_aligned(void*, void* pointer) { std::free(pointer); }
#endif

constexpr smx_allocator kSystemAllocator = {
    .context = nullptr,
    .allocate = [](void*, size_t size) { return std::malloc(size); },
    .reallocate = [](void*, void* pointer, size_t size) { return std::realloc(pointer, size); },
    .deallocate = [](void*, void* pointer) { std::free(pointer); },
    .aligned_allocate = allocate_aligned,
    .aligned_deallocate = free_aligned,
};

// A spin lock, held for one small copy: std::mutex would make C programs link the C++ runtime.
std::atomic_flag busy;
smx_allocator chosen = kSystemAllocator;

smx_allocator exchange_allocator(const smx_allocator* replacement) {
  while (busy.test_and_set(std::memory_order_acquire)) {
  }
  const smx_allocator previous = chosen;
  if (replacement != nullptr) chosen = *replacement;
  busy.clear(std::memory_order_release);
  return previous;
}

}  // namespace

smx_allocator current_allocator() { return exchange_allocator(nullptr); }

}  // namespace smx

smx_status smx_initialize(const smx_allocator* allocator) {
  if (allocator == nullptr) return smx_status_success;
  SMX_REQUIRE(allocator->allocate, "allocator->allocate is NULL");
  SMX_REQUIRE(allocator->reallocate, "allocator->reallocate is NULL");
  SMX_REQUIRE(allocator->deallocate, "allocator->deallocate is NULL");
  SMX_REQUIRE(allocator->aligned_allocate, "allocator->aligned_allocate is NULL");
  SMX_REQUIRE(allocator->aligned_deallocate, "allocator->aligned_deallocate is NULL");
  smx::exchange_allocator(allocator);
  return smx_status_success;
}

smx_status smx_deinitialize() { return smx_initialize(&smx::kSystemAllocator); }
