// Memory that notices a stray access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace smx::test {

// Where a buffer lies: `gap` bytes from the unmapped page after it, or from the one before it.
struct Placement {
  enum Side { kEnd, kStart } against = kEnd;
  size_t gap = 0;
};

// Bytes between two unmapped pages, where there is mmap. They and their margins start out as kCanary.
class GuardedBuffer {
 public:
  // As any float type this is a large positive number, so reading it by mistake ruins a softmax.
  static constexpr uint8_t kCanary = 0x7B;

  explicit GuardedBuffer(size_t size, Placement placement = {});

  [[nodiscard]] uint8_t* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }

  // Whether the mapped bytes on each side of the buffer still hold kCanary.
  [[nodiscard]] bool margins_untouched() const;

 private:
  std::shared_ptr<uint8_t> mapped_;
  size_t mapped_size_;
  uint8_t* data_;
  size_t size_;
};

}  // namespace smx::test
