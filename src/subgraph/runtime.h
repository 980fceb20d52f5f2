// A runtime's state.
#pragma once

#include <cstdint>

#include "smxpack.h"
#include "src/subgraph/arena.h"
#include "src/subgraph/graph.h"

struct smx_runtime {
  enum class State : uint8_t { kNeedsReshape, kNeedsSetup, kReady };
  struct External {
    smx::subgraph::ValueId id;
    // What a failed setup goes back to.
    void* previous_data;
  };

  ~smx_runtime() {
    for (smx_operator_t op : operators) smx_delete_operator(op);
  }

  smx_allocator allocator;
  State state = State::kNeedsReshape;
  smx_executor executor = {};
  // The nodes as they were defined, in order. Shapes come from these.
  smx::subgraph::Array<smx::subgraph::Node> defined{allocator};
  // Every value, and the nodes that are left after optimisation.
  smx::subgraph::Graph plan{allocator};
  // One for each of those nodes.
  smx::subgraph::Array<smx_operator_t> operators{allocator};
  smx::subgraph::Array<External> externals{allocator};
  smx::subgraph::Arena arena{allocator};
};

namespace smx::subgraph {

// Fails unless the values' shapes follow from those of the inputs.
smx_status check_reshaped(const smx_runtime& runtime);

smx_status check_external(const smx_runtime& runtime, ValueId id);

}  // namespace smx::subgraph
