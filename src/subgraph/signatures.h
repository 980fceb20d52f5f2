// What each kind of node takes: its name, its flags, and the names and types of its values.
#pragma once

#include <cstdint>

#include "src/subgraph/graph.h"

namespace smx::subgraph {

struct Operand {
  // NULL past the node's last value.
  const char* name;
  // A bit for each smx_datatype. That of smx_datatype_invalid makes the value optional.
  uint32_t types;
};

struct Signature {
  const char* name;
  uint32_t flags;
  Operand inputs[kMaxInputs];
  Operand outputs[kMaxOutputs];
};

const Signature& signature_of(smx_node_type type);

// Fails with `refusal` unless a node can have these types. Absent values are smx_datatype_invalid.
smx_status check_types(smx_node_type type, const smx_datatype (&inputs)[kMaxInputs],
                       const smx_datatype (&outputs)[kMaxOutputs], smx_status refusal);

}  // namespace smx::subgraph
