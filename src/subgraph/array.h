// A growable array on the user's allocator, where std::vector would need the C++ runtime.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "smxpack.h"
#include "src/platform/error.h"

namespace smx::subgraph {

template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);
  static constexpr size_t kItemBytes = sizeof(T[1]);

 public:
  // `allocator` must outlive the array.
  explicit Array(const smx_allocator& allocator) : allocator_(allocator) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() {
    if (items_ != nullptr) allocator_.deallocate(allocator_.context, items_);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }

  smx_status reserve(size_t capacity) {
    if (capacity <= capacity_) return smx_status_success;
    void* items = nullptr;
    if (capacity <= PTRDIFF_MAX / kItemBytes) {
      items = items_ == nullptr ? allocator_.allocate(allocator_.context, capacity * kItemBytes)
                                : allocator_.reallocate(allocator_.context, items_, capacity * kItemBytes);
    }
    SMX_CHECK(items, smx_status_out_of_memory, "cannot allocate %zu entries of %zu bytes", capacity, kItemBytes);
    items_ = static_cast<T*>(items);
    capacity_ = capacity;
    return smx_status_success;
  }

  smx_status assign(size_t count, const T& item) {
    SMX_TRY(reserve(count));
    std::uninitialized_fill_n(items_, size_ = count, item);
    return smx_status_success;
  }

  smx_status assign(const Array& other) {
    SMX_TRY(reserve(other.size_));
    std::uninitialized_copy_n(other.items_, size_ = other.size_, items_);
    return smx_status_success;
  }

  smx_status append(const T& item) {
    if (size_ == capacity_) SMX_TRY(reserve(std::max<size_t>(8, 2 * size_)));
    append_reserved(item);
    return smx_status_success;
  }

  // There must be room.
  void append_reserved(const T& item) { items_[size_++] = item; }
  T pop() { return items_[--size_]; }
  void truncate(const T* new_end) { size_ = new_end - items_; }

 private:
  const smx_allocator& allocator_;
  T* items_ = nullptr;
  size_t size_ = 0, capacity_ = 0;
};

}  // namespace smx::subgraph
