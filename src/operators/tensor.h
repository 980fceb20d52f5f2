// A caller's tensor, checked, and the checks between tensors that every operation makes.
#pragma once

#include <span>

#include "src/operators/datatype.h"
#include "src/platform/error.h"

namespace smx {

// Where a tensor's elements are, and of what type. An absent tensor has the invalid type.
struct Elements {
  std::byte* data;
  smx_datatype type;

  bool is_present() const { return type != smx_datatype_invalid; }
  std::byte* at(ptrdiff_t offset) const { return data + offset * static_cast<ptrdiff_t>(type_size(type)); }
  // For int32 and int64.
  int64_t index_at(ptrdiff_t offset) const {
    return type == smx_datatype_int32 ? reinterpret_cast<const int32_t*>(data)[offset]
                                      : reinterpret_cast<const int64_t*>(data)[offset];
  }
};

// It points into the caller's arguments, so it does not outlive the call.
struct Tensor : Elements {
  // As messages call it.
  const char* name;
  std::span<const size_t> dims;
  // In elements; zero for a dimension of size 1.
  ptrdiff_t strides[SMX_MAX_TENSOR_DIMS];
  size_t count;
  // The addresses that it spans.
  uintptr_t begin, end;
};

// Checks an argument and describes it as `tensor`.
smx_status read_tensor(const char* name, const smx_input* argument, const TypeSet& types, Tensor& tensor);
smx_status read_tensor(const char* name, const smx_output* argument, const TypeSet& types, Tensor& tensor);

smx_status check_type(const char* name, smx_datatype type, const TypeSet& types);
smx_status check_quantization(const char* name, smx_datatype type, float scale, int32_t zero_point);
smx_status check_flags(uint32_t flags, uint32_t allowed);
smx_status check_reserved(const uint64_t (&reserved)[8]);
smx_status check_shape(const Tensor& tensor, std::span<const size_t> dims, const char* whose);

// Refuses tensors whose address ranges intersect. The second form allows the very same elements.
smx_status check_apart(const Tensor& read, const Tensor& written);
smx_status check_apart_or_in_place(const Tensor& read, const Tensor& written);

// The dimensions [first, last) that are normalised together. For rank 0 there are none.
struct Axes {
  size_t first, last;

  bool contains(size_t dim) const { return first <= dim && dim < last; }
};

// Heeds SMX_FLAG_FLATTEN_FROM_AXIS.
smx_status read_axis(int32_t axis, size_t rank, uint32_t flags, Axes& axes);

// The strides with which `tensor` broadcasts to `shape` without the dimensions `skipped`, which get zero.
smx_status broadcast(const Tensor& tensor, const Tensor& shape, Axes skipped,
                     ptrdiff_t (&strides)[SMX_MAX_TENSOR_DIMS]);

}  // namespace smx
