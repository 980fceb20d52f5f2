#include "test/support/buffer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "test/support/environment.h"

#if SMX_TEST_HAS_MMAP
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace smx::test {
namespace {

#if SMX_TEST_HAS_MMAP

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
constexpr size_t kMinimumGap = 0;

std::shared_ptr<uint8_t> map_between_guards(size_t size) {
  const size_t page = page_size(), total = size + 2 * page;
  const int guard = qemu_avx2 ? PROT_READ : PROT_NONE;
  auto* start = static_cast<uint8_t*>(mmap(nullptr, total, guard, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED || mprotect(start + page, size, PROT_READ | PROT_WRITE) != 0) {
    std::perror("mapping a test buffer");
    std::abort();
  }
  return {start + page, [start, total](uint8_t*) { munmap(start, total); }};
}

#else

// With no guard pages, canaries on both sides stand in for them.
size_t page_size() { return 64; }
constexpr size_t kMinimumGap = 64;

std::shared_ptr<uint8_t> map_between_guards(size_t size) {
  return {new uint8_t[size], std::default_delete<uint8_t[]>()};
}

#endif

}  // namespace

GuardedBuffer::GuardedBuffer(size_t size, Placement placement)
    : mapped_size_((size + placement.gap + 2 * kMinimumGap) / page_size() * page_size() + page_size()), size_(size) {
  mapped_ = map_between_guards(mapped_size_);
  std::fill_n(mapped_.get(), mapped_size_, kCanary);
  const size_t gap = placement.gap + kMinimumGap;
  data_ = mapped_.get() + (placement.against == Placement::kStart ? gap : mapped_size_ - gap - size);
}

bool GuardedBuffer::margins_untouched() const {
  const auto canaries =
      std::count(mapped_.get(), data_, kCanary) + std::count(data_ + size_, mapped_.get() + mapped_size_, kCanary);
  return static_cast<size_t>(canaries) == mapped_size_ - size_;
}

}  // namespace smx::test
