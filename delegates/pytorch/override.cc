#include "delegates/pytorch/override.h"

#include <dlfcn.h>
#include <smxpack.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "delegates/pytorch/torch-api.h"

namespace smx::pytorch {
namespace {

// The version of the stable interface whose calling convention the kernels follow.
constexpr uint64_t kInterfaceVersion = uint64_t{2} << 56 | uint64_t{10} << 48;
// The largest stride of the last dimension at which an input is read where it lies.
constexpr ptrdiff_t kLongestStep = 4;

const TorchApi* torch = nullptr;
Library* registration = nullptr;
std::atomic<uint64_t> call_count = 0;

struct TensorDeleter {
  void operator()(Tensor* tensor) const { torch->delete_tensor(tensor); }
};
using OwnedTensor = std::unique_ptr<Tensor, TensorDeleter>;

void Check(int32_t error) {
  if (error != 0) throw std::runtime_error("smxpack: a call of PyTorch's C interface failed");
}

template <typename Value>
Value Get(int32_t (*getter)(Tensor*, Value*), const OwnedTensor& tensor) {
  Value value{};
  Check(getter(tensor.get(), &value));
  return value;
}

// Null if there is no memory.
OwnedTensor Empty(int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype) {
  Tensor* tensor = nullptr;
  return OwnedTensor(torch->empty_strided(rank, sizes, strides, dtype, torch->cpu, 0, &tensor) == 0 ? tensor : nullptr);
}

smx_datatype Datatype(int32_t dtype) {
  if (dtype == torch->float32) return smx_datatype_fp32;
  if (dtype == torch->bfloat16) return smx_datatype_bf16;
  if (dtype == torch->float16) return smx_datatype_fp16;
  if (dtype == torch->float64) return smx_datatype_fp64;
  return smx_datatype_invalid;
}

// Null if the library does not take the call. The result is contiguous, as PyTorch's is.
OwnedTensor TrySoftmax(const OwnedTensor& tensor, int64_t dim, uint32_t flags) {
  const int32_t dtype = Get(torch->get_dtype, tensor);
  const smx_datatype datatype = Datatype(dtype);
  const int64_t rank = Get(torch->get_dim, tensor);
  if (datatype == smx_datatype_invalid || rank > SMX_MAX_TENSOR_DIMS || !std::in_range<int32_t>(dim)) return nullptr;

  const int64_t* sizes = Get(torch->get_sizes, tensor);
  std::array<size_t, SMX_MAX_TENSOR_DIMS> dims{};
  std::array<ptrdiff_t, SMX_MAX_TENSOR_DIMS> strides{};
  std::array<int64_t, SMX_MAX_TENSOR_DIMS> dense_strides{};
  std::copy_n(sizes, rank, dims.begin());
  std::copy_n(Get(torch->get_strides, tensor), rank, strides.begin());
  int64_t elements = 1;
  for (int64_t i = rank - 1; i >= 0; i--) {
    dense_strides[i] = elements;
    elements *= sizes[i];
  }
  OwnedTensor result = elements == 0 ? nullptr : Empty(rank, sizes, dense_strides.data(), dtype);
  if (!result) return nullptr;

  // Transposing while normalising can thrash the cache, where PyTorch's copy works in blocks.
  const bool copies_first = rank > 1 && sizes[rank - 1] > 1 && strides[rank - 1] > kLongestStep;
  if (copies_first) Check(torch->copy(result.get(), tensor.get(), 0));
  const auto num_dims = static_cast<size_t>(rank);
  const smx_input input = {datatype, num_dims, dims.data(), Get(torch->get_const_data, copies_first ? result : tensor),
                           copies_first || std::ranges::equal(strides, dense_strides) ? nullptr : strides.data()};
  const smx_output output = {datatype, num_dims, dims.data(), Get(torch->get_mutable_data, result)};
  const smx_softmax_options options = {.flags = flags | SMX_FLAG_MASKED_ROWS_NAN};
  const smx_executor executor = Executor();
  if (smx_softmax(&input, &output, static_cast<int32_t>(dim), &options, &executor) != smx_status_success)
    return nullptr;
  call_count.fetch_add(1, std::memory_order_relaxed);
  return result;
}

// (Tensor self, int dim, bool half_to_float) -> Tensor
template <uint32_t kFlags, OriginalKernel TorchApi::* kOriginal>
void Kernel(uint64_t* stack, uint64_t /*num_arguments*/, uint64_t /*num_results*/) {
  const OwnedTensor input(std::bit_cast<Tensor*>(stack[0]));
  const auto dim = static_cast<int64_t>(stack[1]);
  const bool half_to_float = static_cast<uint8_t>(stack[2]) != 0;
  OwnedTensor output = half_to_float ? nullptr : TrySoftmax(input, dim, kFlags);
  if (!output) {
    // The original kernel resizes an empty output, or raises what PyTorch raises.
    const int64_t size = 0;
    const int64_t stride = 1;
    output = Empty(1, &size, &stride, half_to_float ? torch->float32 : Get(torch->get_dtype, input));
    if (!output) throw std::bad_alloc();
    (torch->*kOriginal)(input.get(), dim, half_to_float, output.get());
  }
  stack[0] = std::bit_cast<uint64_t>(output.release());
}

void ParallelFor(void* /*context*/, void (*task)(void*, size_t), void* argument, size_t count) {
  auto run_range = [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; index++) task(argument, static_cast<size_t>(index));
  };
  const auto call = [](int64_t begin, int64_t end, void* range) {
    (*static_cast<decltype(run_range)*>(range))(begin, end);
  };
  torch->parallel_for(0, static_cast<int64_t>(count), 1, call, &run_range);
}

}  // namespace

void Load(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) throw std::runtime_error(library + std::string(" is not loaded"));
  static const TorchApi api = {handle};
  torch = &api;
}

void SetOverride(bool enabled) {
  if (enabled == (registration != nullptr)) return;
  if (!enabled) {
    Check(torch->delete_library(std::exchange(registration, nullptr)));
    return;
  }
  Check(torch->create_library("aten", "CPU", "smxpack", 0, &registration));
  Check(torch->register_kernel(registration, "_softmax", Kernel<0, &TorchApi::softmax>, kInterfaceVersion));
  Check(torch->register_kernel(registration, "_log_softmax", Kernel<SMX_FLAG_LOG, &TorchApi::log_softmax>,
                               kInterfaceVersion));
}

uint64_t CallCount() { return call_count; }

smx_executor Executor() {
  uint32_t num_threads = 1;
  Check(torch->get_num_threads(&num_threads));
  return {.parallel_for = ParallelFor, .context = nullptr, .num_threads = num_threads};
}

}  // namespace smx::pytorch
