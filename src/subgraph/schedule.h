// The checks that need the whole graph, and an order in which its nodes can run.
#pragma once

#include "src/subgraph/graph.h"

namespace smx::subgraph {

// Copies `source` into the empty `sorted`, each node after the producers of its inputs. Shapes are inferred as far as
// the inputs' allow, and axes made non-negative. It refuses a value without a producer, a cycle and mismatched shapes.
smx_status schedule(const Graph& source, const smx_allocator& allocator, Graph& sorted);

}  // namespace smx::subgraph
