// From a node to the operator that runs it.
#pragma once

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// Fails if the node's operator would refuse its options, whatever the shapes.
smx_status check_parameters(const Node& node, const Array<Value>& values);

smx_status create_operator(const Node& node, const Array<Value>& values, smx_operator_t* op_out);

// The values must have their shapes and data.
smx_status setup_operator(smx_operator_t op, const Node& node, const Array<Value>& values);

}  // namespace smx::subgraph
