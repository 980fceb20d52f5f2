// NumPy arrays as the library's tensors. Only array.cc sees NumPy's C interface.
#pragma once

#include <nanobind/nanobind.h>
#include <smxpack.h>

#include <array>
#include <cstddef>

namespace smx::python {

namespace nb = nanobind;

// Loads NumPy, and adds the dtype that carries bfloat16 and the DLPack import to the module.
void DefineArrays(nb::module_& module);

// A description of an array, valid while the array and this object live. None describes an absent tensor.
class Array {
 public:
  Array() = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() = default;

  // Both raise an error that names `name`. Read copies an array that is misaligned; Write refuses it.
  smx_input Read(nb::handle array, const char* name);
  smx_output Write(nb::handle array, const char* name);

 private:
  template <typename Tensor>
  Tensor Describe(nb::handle object, const char* name);

  nb::object aligned_copy_;
  std::array<size_t, SMX_MAX_TENSOR_DIMS> dims_;
  std::array<ptrdiff_t, SMX_MAX_TENSOR_DIMS> strides_;
};

}  // namespace smx::python
