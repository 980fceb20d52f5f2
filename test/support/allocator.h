// An allocator that counts, and fails on demand.
#pragma once

#include <cstddef>
#include <cstdint>

namespace smx::test {

// The library's allocator for as long as it lives. Every allocation after the first `allowed` fails.
class CountingAllocator {
 public:
  explicit CountingAllocator(size_t allowed = SIZE_MAX);
  CountingAllocator(const CountingAllocator&) = delete;
  CountingAllocator& operator=(const CountingAllocator&) = delete;
  ~CountingAllocator();

  // How many were asked for, failed ones included.
  [[nodiscard]] size_t allocations() const { return allocations_; }
  [[nodiscard]] size_t live_blocks() const { return live_blocks_; }

 private:
  static void* reallocate(void* context, void* pointer, size_t size);
  static void* aligned_allocate(void* context, size_t alignment, size_t size);
  static void deallocate(void* context, void* pointer);

  size_t allowed_;
  mutable size_t allocations_ = 0, live_blocks_ = 0;
};

}  // namespace smx::test
