#include "src/subgraph/schedule.h"

#include "src/platform/error.h"
#include "src/subgraph/shapes.h"
#include "src/subgraph/signatures.h"

namespace smx::subgraph {
namespace {

bool has_source(const Value& value) { return value.producer != kNone || value.is_input() || value.is_static(); }

// Appends a node whose inputs are all in place.
smx_status place(Node node, Graph& sorted) {
  Shape inferred[kMaxOutputs];
  SMX_TRY(infer_shapes(node, sorted.values, inferred));
  SMX_TRY(check_declared_shapes(node, sorted.values, inferred));
  for (size_t i = 0; i < kMaxOutputs && node.outputs[i] != kNone; ++i) {
    sorted.values[node.outputs[i]].shape = inferred[i];
    sorted.values[node.outputs[i]].producer = sorted.nodes.size();
  }
  if (node.axis < 0) node.axis += std::max(1, static_cast<int>(sorted.values[node.inputs[0]].shape.rank));
  sorted.nodes.append_reserved(node);
  return smx_status_success;
}

}  // namespace

smx_status schedule(const Graph& source, const smx_allocator& allocator, Graph& sorted) {
  for (unsigned id = 0; id < source.values.size(); ++id) {
    SMX_REQUIRE(!source.values[id].is_output() || has_source(source.values[id]),
                "value %u is an external output but has no producer", id);
  }
  SMX_TRY(sorted.values.assign(source.values));
  SMX_TRY(sorted.nodes.reserve(source.nodes.size()));

  // A depth-first search with a stack of its own, since a chain of nodes can be far deeper than the thread's.
  enum class Mark : uint8_t { kUnseen, kOnPath, kPlaced };
  Array<Mark> marks(allocator);
  Array<uint32_t> path(allocator);
  SMX_TRY(marks.assign(source.nodes.size(), Mark::kUnseen));
  SMX_TRY(path.reserve(source.nodes.size()));
  const auto is_pending = [&](ValueId id) {
    if (id == kNone) return false;
    const Value& value = source.values[id];
    return value.producer != kNone ? marks[value.producer] != Mark::kPlaced : !has_source(value);
  };

  for (uint32_t root = 0; root < source.nodes.size(); ++root) {
    if (marks[root] == Mark::kUnseen) path.append_reserved(root);
    while (!path.empty()) {
      marks[path.back()] = Mark::kOnPath;
      const Node& node = source.nodes[path.back()];
      const auto* pending = std::find_if(node.inputs.begin(), node.inputs.end(), is_pending);
      if (pending == node.inputs.end()) {
        SMX_TRY(place(node, sorted));
        marks[path.pop()] = Mark::kPlaced;
        continue;
      }
      const char* name = signature_of(node.type).name;
      const uint32_t producer = source.values[*pending].producer;
      SMX_REQUIRE(producer != kNone, "value %u, which node %u (%s) reads, has no producer and is not an external input",
                  unsigned{*pending}, unsigned{path.back()}, name);
      SMX_REQUIRE(marks[producer] == Mark::kUnseen, "the graph has a cycle through value %u and node %u (%s)",
                  unsigned{*pending}, unsigned{path.back()}, name);
      path.append_reserved(producer);
    }
  }
  return smx_status_success;
}

}  // namespace smx::subgraph
