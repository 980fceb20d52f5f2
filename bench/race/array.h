// A dense tensor of any element type, read and written as doubles.
#pragma once

#include <smxpack.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <numeric>
#include <utility>
#include <vector>

#include "test/support/datatype.h"

namespace smx::race {

using Dims = std::vector<size_t>;

using test::element_size;
using test::is_quantized;

// Copies share their elements.
struct Array {
  smx_datatype type = smx_datatype_invalid;
  Dims dims;
  float scale = 1;
  int32_t zero_point = 0;
  std::shared_ptr<void> memory;
  void* data = nullptr;

  Array() = default;

  // The elements start `skew` of them past a page boundary, and are padded because XNNPACK reads beyond the last.
  Array(smx_datatype element_type, Dims shape, size_t skew = 0) : type(element_type), dims(std::move(shape)) {
    const size_t length = bytes() + 128;
    void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    memory = {pages, [length](void* start) { munmap(start, length); }};
    data = static_cast<char*>(pages) + skew * element_size(type);
  }

  static Array scalar(smx_datatype type, double value) {
    const Array scalar(type, {});
    scalar.set(0, value);
    return scalar;
  }

  explicit operator bool() const { return data != nullptr; }
  size_t size() const { return std::reduce(dims.begin(), dims.end(), size_t{1}, std::multiplies()); }
  size_t bytes() const { return size() * element_size(type); }
  std::vector<int64_t> signed_dims() const { return {dims.begin(), dims.end()}; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  double get(size_t i) const {
    if (type == smx_datatype_fp32) return as<float>()[i];
    const double stored = test::load(type, as<char>() + i * element_size(type));
    return is_quantized(type) ? (stored - zero_point) * scale : stored;
  }

  void set(size_t i, double value) const {
    test::store(type, as<char>() + i * element_size(type), is_quantized(type) ? value / scale + zero_point : value);
  }
};

}  // namespace smx::race
