// The instruction sets in this build, and the choice among them.
#pragma once

#include <span>

#include "src/ukernels/elementwise-kernels.h"
#include "src/ukernels/fused-kernels.h"
#include "src/ukernels/kernels.h"

namespace smx {

// All the microkernels of one instruction set.
struct Target {
  const char* name;
  ComputeKernels f32, f64;
  FusedKernels fused_f32, fused_f64;
  ElementwiseKernels elementwise_f32, elementwise_f64;
};

// Those that this CPU can run, from the plainest to the best.
std::span<const Target* const> available_targets();

// The best of them that SMX_MAX_ISA allows.
const Target& chosen_target();

// Whether an output, beside an input of about its size, is better written past the cache.
bool outgrows_cache(size_t output_bytes);

}  // namespace smx
