// The functions of libtorch_cpu that the override calls.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace smx::pytorch {

struct Tensor;
struct Library;

// A kernel reads its arguments from the stack, owns the tensors among them, and leaves its results there.
using BoxedKernel = void (*)(uint64_t* stack, uint64_t num_arguments, uint64_t num_results);

// at::cpu::_softmax_outf and its twin. Unlike the C interface, they let PyTorch's exceptions through unchanged.
using OriginalKernel = Tensor* (*)(const Tensor* input, int64_t dim, bool half_to_float, Tensor* output);

// Converts to whichever function pointer it initialises.
struct Symbol {
  template <typename Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    void* address = dlsym(library, name.c_str());
    if (address == nullptr) throw std::runtime_error("PyTorch 2.10 or later is needed, and this one has no " + name);
    return reinterpret_cast<Function*>(address);
  }

  void* library;
  std::string name;
};

// The functions that return int32_t and take arguments return 0 on success.
struct TorchApi {
  [[nodiscard]] Symbol Find(const char* name) const { return {library, name}; }
  [[nodiscard]] int32_t Constant(const char* name) const { return static_cast<int32_t (*)()>(Find(name))(); }
  [[nodiscard]] OriginalKernel Original(const std::string& name) const {
    const std::string int64 = std::is_same_v<int64_t, long> ? "l" : "x";
    return Symbol{library, "_ZN2at3cpu" + std::to_string(name.size()) + name + "ERKNS_6TensorE" + int64 + "bRS1_"};
  }

  void* library;

  int32_t cpu = Constant("aoti_torch_device_type_cpu");
  int32_t float32 = Constant("aoti_torch_dtype_float32");
  int32_t float64 = Constant("aoti_torch_dtype_float64");
  int32_t float16 = Constant("aoti_torch_dtype_float16");
  int32_t bfloat16 = Constant("aoti_torch_dtype_bfloat16");

  int32_t (*get_dim)(Tensor*, int64_t*) = Find("aoti_torch_get_dim");
  int32_t (*get_sizes)(Tensor*, int64_t**) = Find("aoti_torch_get_sizes");
  int32_t (*get_strides)(Tensor*, int64_t**) = Find("aoti_torch_get_strides");
  int32_t (*get_dtype)(Tensor*, int32_t*) = Find("aoti_torch_get_dtype");
  int32_t (*get_const_data)(Tensor*, const void**) = Find("torch_get_const_data_ptr");
  int32_t (*get_mutable_data)(Tensor*, void**) = Find("torch_get_mutable_data_ptr");
  int32_t (*empty_strided)(int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype,
                           int32_t device_type, int32_t device_index, Tensor**) = Find("aoti_torch_empty_strided");
  int32_t (*copy)(Tensor* to, Tensor* from, int32_t non_blocking) = Find("aoti_torch_copy_");
  int32_t (*delete_tensor)(Tensor*) = Find("aoti_torch_delete_tensor_object");

  int32_t (*create_library)(const char* name_space, const char* dispatch_key, const char* file, uint32_t line,
                            Library**) = Find("aoti_torch_library_init_impl");
  int32_t (*register_kernel)(Library*, const char* name, BoxedKernel, uint64_t version) = Find("torch_library_impl");
  int32_t (*delete_library)(Library*) = Find("aoti_torch_delete_library_object");

  int32_t (*get_num_threads)(uint32_t*) = Find("torch_get_num_threads");
  int32_t (*parallel_for)(int64_t begin, int64_t end, int64_t grain, void (*)(int64_t begin, int64_t end, void*),
                          void*) = Find("torch_parallel_for");

  OriginalKernel softmax = Original("_softmax_outf");
  OriginalKernel log_softmax = Original("_log_softmax_outf");
};

}  // namespace smx::pytorch
