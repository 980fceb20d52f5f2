// The operators behind the nodes that stand around a softmax. They have no public calls: runtimes make them.
#pragma once

#include <span>

#include "smxpack.h"

namespace smx {

// `type` is a node type from add to convert. The result is clamped to [min, max]. A conversion between equal types,
// scales and zero points is a copy, and takes any type.
smx_status create_elementwise(smx_node_type type, float min, float max, smx_operator_t* op_out);

// The inputs broadcast to the output, which is dense with its dimensions in any order. Types must have been checked.
smx_status setup_elementwise(smx_operator_t handle, std::span<const smx_input> inputs, const smx_output& output);

// A top-k with no softmax. `flags` is 0 or SMX_FLAG_RENORMALIZE.
smx_status create_top_k(uint32_t flags, smx_operator_t* op_out);

// Takes tensors as smx_softmax_top_k does. Their shapes must have been checked.
smx_status setup_top_k(smx_operator_t handle, const smx_input& input, const smx_output& values,
                       const smx_output& indices);

}  // namespace smx
