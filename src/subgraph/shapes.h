// Shape inference. It always runs on nodes as they were defined, so fusion changes neither a shape nor an error.
#pragma once

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// Copies a caller's list of dimensions.
smx_status read_shape(size_t num_dims, const size_t* dims, Shape& shape);

// The same for a value, whose elements must all have an address.
smx_status read_value_shape(size_t num_dims, const size_t* dims, Shape& shape);

// Works out the shapes of a node's outputs from those of its inputs, whose ranks must be known.
smx_status infer_shapes(const Node& node, const Array<Value>& values, Shape (&outputs)[kMaxOutputs]);

// Fails if a shape that the node's outputs were defined with contradicts the inferred one.
smx_status check_declared_shapes(const Node& node, const Array<Value>& values, const Shape (&inferred)[kMaxOutputs]);

}  // namespace smx::subgraph
