// A tensor of any type and layout, in guarded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "smxpack.h"
#include "test/support/buffer.h"
#include "test/support/datatype.h"

namespace smx::test {

using Shape = std::vector<size_t>;
using Strides = std::vector<ptrdiff_t>;
// Elements in row-major order, whatever the layout.
using Values = std::vector<double>;

size_t element_count(const Shape& shape);
Strides dense_strides(const Shape& shape);

// The offset of each element of a view, in row-major order.
std::vector<ptrdiff_t> element_offsets(const Shape& shape, const Strides& strides);

// Repeats `values`, which have shape `from`, to shape `to` as NumPy would.
Values broadcast(const Values& values, const Shape& from, const Shape& to);

// How a tensor stores its elements.
struct Storage {
  // In elements; empty means dense.
  Strides strides;
  Placement placement;
  // For the quantised types.
  float scale = 1;
  int32_t zero_point = 0;
};

// Copies share their memory. A new tensor's elements, and the gaps between them, are canary bytes.
class Tensor {
 public:
  Tensor(smx_datatype type, Shape shape, Storage storage = {});
  // Rounds or quantises `values`.
  static Tensor of(smx_datatype type, const Shape& shape, const Values& values, const Storage& storage = {});

  [[nodiscard]] smx_datatype type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] size_t size() const { return element_count(shape_); }
  // The element whose indices are all zero.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(origin_);
  }

  // Descriptors for the library, valid while this object stays where it is.
  [[nodiscard]] const smx_input* input() const;
  [[nodiscard]] const smx_output* output() const;

  void assign(const Values& values) const;
  // What the elements stand for: quantised ones come with scale and zero point applied.
  [[nodiscard]] Values values() const;
  // The elements' bytes in row-major order.
  [[nodiscard]] std::vector<uint8_t> bytes() const;
  // Whether every byte that belongs to no element is still a canary.
  [[nodiscard]] bool gaps_untouched() const;
  // Such as "f32[2,3] strides [8,1]".
  [[nodiscard]] std::string description() const;

 private:
  template <class Visit>
  void for_each_element(const Visit& visit) const;
  template <class Descriptor>
  Descriptor describe() const;

  smx_datatype type_;
  Shape shape_;
  Storage storage_;
  GuardedBuffer buffer_;
  uint8_t* origin_;
  mutable smx_input input_ = {};
  mutable smx_output output_ = {};
};

}  // namespace smx::test
