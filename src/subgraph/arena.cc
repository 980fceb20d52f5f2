#include "src/subgraph/arena.h"

#include "src/platform/error.h"

namespace smx::subgraph {
namespace {

// A cache line, so that vectors straddle none and threads share none between values.
constexpr size_t kAlignment = 64;

template <class Visit>
void for_each_storage(Graph& graph, const Node& node, const Visit& visit) {
  const auto visit_storage = [&](ValueId id) { visit(graph.values[id].storage); };
  for_each_value(node.inputs, visit_storage);
  for_each_value(node.outputs, visit_storage);
}

void record_lifetimes(Graph& graph) {
  Array<Value>& values = graph.values;
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for_each_value(node.outputs, [&](ValueId id) { values[values[id].storage].first_write = index; });
    for_each_storage(graph, node, [&](ValueId id) { values[id].last_access = index; });
  }
}

}  // namespace

smx_status Arena::plan(Graph& graph) {
  record_lifetimes(graph);
  Array<uint32_t> slot_of(allocator_), vacant(allocator_);
  SMX_TRY(slot_of.assign(graph.values.size(), kNone));
  SMX_TRY(vacant.reserve(graph.values.size()));
  uint32_t slot_count = 0;
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (const ValueId id : node.outputs) {
      if (id == kNone || graph.values[graph.values[id].storage].is_external()) continue;
      // The slot vacated last is the likeliest to be in cache.
      slot_of[id] = vacant.empty() ? slot_count++ : vacant.pop();
      SMX_TRY(tenants_.append({id, slot_of[id]}));
    }
    for_each_storage(graph, node, [&](ValueId id) {
      if (slot_of[id] == kNone || graph.values[id].last_access != index) return;
      vacant.append_reserved(slot_of[id]);
      slot_of[id] = kNone;
    });
  }
  return slots_.assign(slot_count, {});
}

smx_status Arena::place(Array<Value>& values) {
  for (Slot& slot : slots_) slot.bytes = 0;
  for (const auto [id, slot] : tenants_) slots_[slot].bytes = std::max(slots_[slot].bytes, values[id].bytes());
  size_t total = 0;
  for (Slot& slot : slots_) {
    const size_t padded = (slot.bytes + kAlignment - 1) / kAlignment * kAlignment;
    SMX_CHECK(padded <= PTRDIFF_MAX - total, smx_status_out_of_memory, "the intermediate values cannot be addressed");
    slot.offset = total;
    total += padded;
  }
  if (total > capacity_) {
    void* block = allocator_.aligned_allocate(allocator_.context, kAlignment, total);
    SMX_CHECK(block, smx_status_out_of_memory, "cannot allocate %zu bytes for the intermediate values", total);
    release();
    block_ = static_cast<std::byte*>(block);
    capacity_ = total;
  }
  for (const auto [id, slot] : tenants_) values[id].data = block_ + slots_[slot].offset;
  return smx_status_success;
}

void Arena::release() {
  if (block_ != nullptr) allocator_.aligned_deallocate(allocator_.context, block_);
}

}  // namespace smx::subgraph
