#include "src/operators/tensor.h"

#include <algorithm>
#include <cmath>

namespace smx {
namespace {

size_t magnitude(ptrdiff_t stride) { return stride < 0 ? 0 - static_cast<size_t>(stride) : stride; }

// Fills in the strides, and the addresses that they reach, of a tensor that has elements.
smx_status read_layout(const ptrdiff_t* strides, Tensor& tensor) {
  const size_t size = type_size(tensor.type);
  size_t below = 0, above = 1;
  bool overflows = false;
  for (size_t d = tensor.dims.size(); d-- > 0;) {
    const size_t dim = tensor.dims[d];
    const ptrdiff_t stride = dim == 1 ? 0 : strides != nullptr ? strides[d] : static_cast<ptrdiff_t>(above);
    tensor.strides[d] = stride;
    if (strides == nullptr) {
      above *= dim;
      continue;
    }
    size_t reach = 0;
    overflows |=
        __builtin_mul_overflow(dim - 1, magnitude(stride), &reach) ||
        (stride < 0 ? __builtin_add_overflow(below, reach, &below) : __builtin_add_overflow(above, reach, &above));
  }
  ptrdiff_t span = 0;
  SMX_REQUIRE(!overflows && !__builtin_add_overflow(below, above, &span) && !__builtin_mul_overflow(span, size, &span),
              "%s: its dims and strides span more bytes than a ptrdiff_t can count", tensor.name);
  const auto address = reinterpret_cast<uintptr_t>(tensor.data);
  SMX_REQUIRE(address != 0, "%s is NULL but has %zu elements", tensor.name, tensor.count);
  SMX_REQUIRE((address & (size - 1)) == 0, "%s at %p is not aligned to its %zu-byte elements", tensor.name,
              static_cast<void*>(tensor.data), size);
  tensor.begin = address - below * size;
  tensor.end = address + above * size;
  return smx_status_success;
}

template <class Argument>
[[gnu::flatten]] smx_status read_any(const char* name, const Argument* argument, const TypeSet& types, Tensor& tensor) {
  SMX_REQUIRE(argument != nullptr, "%s is NULL", name);
  SMX_TRY(check_type(name, argument->datatype, types));
  SMX_TRY(check_quantization(name, argument->datatype, argument->scale, argument->zero_point));
  const size_t rank = argument->num_dims;
  SMX_CHECK(rank <= SMX_MAX_TENSOR_DIMS, smx_status_unsupported_parameter, "%s: num_dims is %zu, above the limit of %d",
            name, rank, SMX_MAX_TENSOR_DIMS);
  SMX_REQUIRE(rank == 0 || argument->dims != nullptr, "%s: dims is NULL but num_dims is %zu", name, rank);
  tensor.data = const_cast<std::byte*>(static_cast<const std::byte*>(argument->data));
  tensor.type = argument->datatype;
  tensor.name = name;
  tensor.dims = {argument->dims, rank};
  // Even an empty tensor's other dimensions must multiply, since its rows can be counted.
  ptrdiff_t product = 1;
  bool is_empty = false;
  for (const size_t dim : tensor.dims) {
    is_empty |= dim == 0;
    SMX_REQUIRE(dim == 0 || !__builtin_mul_overflow(product, dim, &product),
                "%s: the product of its dims overflows at %zu", name, dim);
  }
  tensor.count = is_empty ? 0 : product;
  if (!is_empty) return read_layout(argument->strides, tensor);
  std::fill_n(tensor.strides, rank, 0);
  tensor.begin = tensor.end = 0;
  return smx_status_success;
}

// Each stride must step over all that the smaller ones reach.
smx_status check_distinct_elements(const Tensor& tensor) {
  for (size_t d = 0; d < tensor.dims.size(); ++d) {
    const size_t stride = magnitude(tensor.strides[d]);
    size_t reach = 0;
    for (size_t other = 0; other < tensor.dims.size(); ++other) {
      const size_t smaller = magnitude(tensor.strides[other]);
      if (other != d && smaller <= stride) reach += (tensor.dims[other] - 1) * smaller;
    }
    SMX_REQUIRE(tensor.dims[d] == 1 || stride > reach, "%s: strides[%zu] is %td, so its elements overlap or interleave",
                tensor.name, d, tensor.strides[d]);
  }
  return smx_status_success;
}

}  // namespace

smx_status read_tensor(const char* name, const smx_input* argument, const TypeSet& types, Tensor& tensor) {
  return read_any(name, argument, types, tensor);
}

smx_status read_tensor(const char* name, const smx_output* argument, const TypeSet& types, Tensor& tensor) {
  SMX_TRY(read_any(name, argument, types, tensor));
  return argument->strides != nullptr && tensor.count != 0 ? check_distinct_elements(tensor) : smx_status_success;
}

smx_status check_type(const char* name, smx_datatype type, const TypeSet& types) {
  const bool is_known = type != smx_datatype_invalid && static_cast<uint32_t>(type) <= smx_datatype_bool;
  SMX_CHECK(types.contains(type), is_known ? smx_status_unsupported_parameter : smx_status_invalid_parameter,
            "%s: datatype is %s (%d), but must be %s", name, type_name(type), static_cast<int>(type),
            types.description);
  return smx_status_success;
}

smx_status check_quantization(const char* name, smx_datatype type, float scale, int32_t zero_point) {
  if (!kQuantizedTypes.contains(type)) return smx_status_success;
  SMX_REQUIRE(scale > 0 && std::isnormal(scale), "%s: scale is %g, but must be positive, finite and normal", name,
              scale);
  const int32_t lowest = type == smx_datatype_qint8 ? -128 : 0;
  SMX_REQUIRE(zero_point >= lowest && zero_point <= lowest + 255, "%s: zero_point is %ld, outside the range of %s",
              name, static_cast<long>(zero_point), type_name(type));
  return smx_status_success;
}

smx_status check_flags(uint32_t flags, uint32_t allowed) {
  SMX_REQUIRE((flags & ~allowed) == 0, "flags has bits 0x%lx, which this call does not take",
              static_cast<unsigned long>(flags & ~allowed));
  return smx_status_success;
}

smx_status check_reserved(const uint64_t (&reserved)[8]) {
  uint64_t any = 0;
  for (const uint64_t word : reserved) any |= word;
  SMX_CHECK(any == 0, smx_status_unsupported_parameter,
            "options->reserved is not zero: the struct is uninitialised, or meant for a later version");
  return smx_status_success;
}

smx_status check_shape(const Tensor& tensor, std::span<const size_t> dims, const char* whose) {
  SMX_REQUIRE(tensor.dims.size() == dims.size(), "%s: num_dims is %zu, but must be %zu to match %s", tensor.name,
              tensor.dims.size(), dims.size(), whose);
  for (size_t d = 0; d < dims.size(); ++d) {
    SMX_REQUIRE(tensor.dims[d] == dims[d], "%s: dims[%zu] is %zu, but must be %zu to match %s", tensor.name, d,
                tensor.dims[d], dims[d], whose);
  }
  return smx_status_success;
}

smx_status check_apart(const Tensor& read, const Tensor& written) {
  SMX_REQUIRE(read.end <= written.begin || written.end <= read.begin, "%s at %p overlaps %s at %p", written.name,
              static_cast<void*>(written.data), read.name, static_cast<void*>(read.data));
  return smx_status_success;
}

smx_status check_apart_or_in_place(const Tensor& read, const Tensor& written) {
  const bool in_place = read.data == written.data && type_size(read.type) == type_size(written.type) &&
                        std::equal(read.dims.begin(), read.dims.end(), written.dims.begin(), written.dims.end()) &&
                        std::equal(read.strides, read.strides + read.dims.size(), written.strides);
  return in_place ? smx_status_success : check_apart(read, written);
}

smx_status read_axis(int32_t axis, size_t rank, uint32_t flags, Axes& axes) {
  const auto limit = static_cast<int32_t>(std::max<size_t>(rank, 1));
  SMX_REQUIRE(axis >= -limit && axis < limit, "axis is %ld, out of range for a tensor of rank %zu",
              static_cast<long>(axis), rank);
  axes.first = axis < 0 ? axis + limit : axis;
  axes.last = (flags & SMX_FLAG_FLATTEN_FROM_AXIS) != 0 ? rank : std::min(axes.first + 1, rank);
  return smx_status_success;
}

smx_status broadcast(const Tensor& tensor, const Tensor& shape, Axes skipped,
                     ptrdiff_t (&strides)[SMX_MAX_TENSOR_DIMS]) {
  const size_t rank = shape.dims.size() - (skipped.last - skipped.first);
  SMX_REQUIRE(tensor.dims.size() <= rank, "%s: num_dims is %zu, too many to broadcast to rank %zu", tensor.name,
              tensor.dims.size(), rank);
  size_t own = tensor.dims.size();
  for (size_t d = shape.dims.size(); d-- > 0;) {
    strides[d] = 0;
    if (skipped.contains(d) || own == 0) continue;
    --own;
    SMX_REQUIRE(tensor.dims[own] == 1 || tensor.dims[own] == shape.dims[d],
                "%s: dims[%zu] is %zu, which does not broadcast to %s's dims[%zu] of %zu", tensor.name, own,
                tensor.dims[own], shape.name, d, shape.dims[d]);
    strides[d] = tensor.strides[own];
  }
  return smx_status_success;
}

}  // namespace smx
