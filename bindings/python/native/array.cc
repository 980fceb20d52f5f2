#include "bindings/python/native/array.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <smxpack.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "bindings/python/native/arguments.h"

namespace smx::python {
namespace {

// NumPy has no bfloat16, so such elements travel as records of one 16-bit field. The module owns this dtype.
nb::handle bfloat16;

PyArrayObject* AsArray(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

nb::object Own(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

smx_datatype Datatype(PyArrayObject* array) {
  const bool is_wide = PyArray_ITEMSIZE(array) == 8;
  if (!PyArray_ISNOTSWAPPED(array)) return smx_datatype_invalid;
  switch (PyArray_TYPE(array)) {
    case NPY_FLOAT:
      return smx_datatype_fp32;
    case NPY_DOUBLE:
      return smx_datatype_fp64;
    case NPY_HALF:
      return smx_datatype_fp16;
    case NPY_VOID:
      return PyArray_ITEMSIZE(array) == 2 ? smx_datatype_bf16 : smx_datatype_invalid;
    case NPY_BYTE:
      return smx_datatype_qint8;
    case NPY_UBYTE:
      return smx_datatype_quint8;
    case NPY_BOOL:
      return smx_datatype_bool;
    case NPY_INT:
    case NPY_LONG:
    case NPY_LONGLONG:
      return is_wide ? smx_datatype_int64 : smx_datatype_int32;
    default:
      return smx_datatype_invalid;
  }
}

nb::object NumpyDtype(nb::dlpack::dtype dtype, const char* name) {
  using Code = nb::dlpack::dtype_code;
  const auto sized = [&](const char* kind) {
    const nb::str spelling((kind + std::to_string(dtype.bits / 8)).c_str());
    return nb::handle(reinterpret_cast<PyObject*>(&PyArrayDescr_Type))(spelling);
  };
  switch (static_cast<Code>(dtype.code)) {
    case Code::Float:
      return sized("f");
    case Code::Int:
      return sized("i");
    case Code::UInt:
      return sized("u");
    case Code::Bool:
      return sized("b");
    case Code::Complex:
      return sized("c");
    case Code::Bfloat:
      return nb::borrow(bfloat16);
    default:
      RaiseTypeError(name,
                     "has an element type that is not supported (DLPack code " + std::to_string(dtype.code) + ")");
  }
}

// Does what numpy.from_dlpack does, but for bfloat16 and bare capsules too.
template <typename Tensor>
nb::object ViewDlpack(nb::handle producer, const char* name) {
  auto tensor = std::make_unique<Tensor>();
  if (!nb::try_cast(producer, *tensor, /*convert=*/false)) {
    RaiseValueError(name, Tensor::ReadOnly ? "cannot be read through DLPack" : "cannot be written through DLPack");
  }
  if (tensor->device_type() != nb::device::cpu::value) RaiseValueError(name, "must be on the CPU");
  if (tensor->data() == nullptr && tensor->size() != 0) RaiseValueError(name, "has no memory of its own");

  const std::vector<npy_intp> shape(tensor->shape_ptr(), tensor->shape_ptr() + tensor->ndim());
  std::vector<npy_intp> strides(tensor->stride_ptr(), tensor->stride_ptr() + tensor->ndim());
  for (npy_intp& stride : strides) stride *= static_cast<npy_intp>(tensor->itemsize());
  auto* dtype = reinterpret_cast<PyArray_Descr*>(NumpyDtype(tensor->dtype(), name).release().ptr());
  nb::object view =
      Own(PyArray_NewFromDescr(&PyArray_Type, dtype, static_cast<int>(shape.size()), shape.data(), strides.data(),
                               const_cast<void*>(tensor->data()), Tensor::ReadOnly ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
  nb::capsule owner(tensor.release(), [](void* owned) noexcept { delete static_cast<Tensor*>(owned); });
  if (PyArray_SetBaseObject(AsArray(view), owner.release().ptr()) != 0) nb::raise_python_error();
  return view;
}

}  // namespace

void DefineArrays(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) nb::raise_python_error();
  nb::list fields;
  fields.append(nb::make_tuple("bfloat16", "u2"));
  const nb::object dtype = nb::module_::import_("numpy").attr("dtype")(fields, nb::arg("align") = true);
  module.attr("BFLOAT16") = dtype;
  bfloat16 = dtype;

  module.def("view_dlpack", [](nb::handle producer, const char* name, bool writable) {
    return writable ? ViewDlpack<nb::ndarray<>>(producer, name) : ViewDlpack<nb::ndarray<nb::ro>>(producer, name);
  });
}

template <typename Tensor>
Tensor Array::Describe(nb::handle object, const char* name) {
  if (object.is_none()) return {};
  if (!PyArray_Check(object.ptr())) RaiseWrongType(name, "an array", object);
  PyArrayObject* array = AsArray(object);
  const smx_datatype datatype = Datatype(array);
  if (datatype == smx_datatype_invalid) {
    RaiseTypeError(name, std::string("cannot have dtype ") + nb::str(object.attr("dtype")).c_str());
  }
  const auto rank = static_cast<size_t>(PyArray_NDIM(array));
  if (rank > dims_.size()) RaiseValueError(name, "has " + std::to_string(rank) + " dimensions, and the limit is 8");
  const int log2_element_size = std::countr_zero(static_cast<size_t>(PyArray_ITEMSIZE(array)));
  for (size_t i = 0; i < rank; i++) {
    dims_[i] = static_cast<size_t>(PyArray_DIMS(array)[i]);
    strides_[i] = PyArray_STRIDES(array)[i] >> log2_element_size;
  }
  return {.datatype = datatype,
          .num_dims = rank,
          .dims = dims_.data(),
          .data = PyArray_DATA(array),
          .strides = PyArray_IS_C_CONTIGUOUS(array) ? nullptr : strides_.data()};
}

smx_input Array::Read(nb::handle array, const char* name) {
  if (PyArray_Check(array.ptr()) && !PyArray_ISALIGNED(AsArray(array))) {
    aligned_copy_ = Own(PyArray_NewCopy(AsArray(array), NPY_KEEPORDER));
    array = aligned_copy_;
  }
  return Describe<smx_input>(array, name);
}

smx_output Array::Write(nb::handle array, const char* name) {
  if (PyArray_Check(array.ptr())) {
    if (!PyArray_ISWRITEABLE(AsArray(array))) RaiseValueError(name, "is read-only");
    if (!PyArray_ISALIGNED(AsArray(array))) RaiseValueError(name, "is not aligned to the size of its elements");
  }
  return Describe<smx_output>(array, name);
}

}  // namespace smx::python
