#include "test/support/allocator.h"

#include <cstdlib>

#include "smxpack.h"

namespace smx::test {

CountingAllocator::CountingAllocator(size_t allowed) : allowed_(allowed) {
  const auto allocate = [](void* context, size_t size) { return reallocate(context, nullptr, size); };
  const smx_allocator allocator = {this, allocate, reallocate, deallocate, aligned_allocate, deallocate};
  smx_initialize(&allocator);
}

CountingAllocator::~CountingAllocator() { smx_deinitialize(); }

void* CountingAllocator::reallocate(void* context, void* pointer, size_t size) {
  const auto& self = *static_cast<CountingAllocator*>(context);
  if (self.allocations_++ >= self.allowed_) return nullptr;
  self.live_blocks_ += pointer == nullptr;
  return std::realloc(pointer, size);
}

void* CountingAllocator::aligned_allocate(void* context, size_t alignment, size_t size) {
  const auto& self = *static_cast<CountingAllocator*>(context);
  void* pointer = nullptr;
  if (self.allocations_++ >= self.allowed_ || posix_memalign(&pointer, alignment, size) != 0) return nullptr;
  ++self.live_blocks_;
  return pointer;
}

void CountingAllocator::deallocate(void* context, void* pointer) {
  static_cast<CountingAllocator*>(context)->live_blocks_ -= pointer != nullptr;
  std::free(pointer);
}

}  // namespace smx::test
