// Replaces PyTorch's CPU kernels of softmax and log-softmax. PyTorch is reached at run time through its stable C
// interface, so one build serves every version from 2.10 on and needs no PyTorch to compile.
#pragma once

#include <smxpack.h>

#include <cstdint>

namespace smx::pytorch {

// Finds PyTorch's functions in `library`, which the process has already loaded and which is or depends on
// libtorch_cpu. It comes before the calls below, and throws std::runtime_error if a function is missing.
void Load(const char* library);

// Registers our kernels, or restores PyTorch's. No other thread may be inside a softmax of PyTorch's meanwhile.
void SetOverride(bool enabled);

// How many of PyTorch's calls the library has computed.
uint64_t CallCount();

// PyTorch's intra-op threads.
smx_executor Executor();

}  // namespace smx::pytorch
