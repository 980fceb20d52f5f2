// Giving a runtime its buffers.
#include <algorithm>
#include <cstdint>

#include "src/operators/datatype.h"
#include "src/platform/error.h"
#include "src/subgraph/runtime.h"
#include "src/subgraph/steps.h"

namespace smx::subgraph {
namespace {

using External = smx_runtime::External;

uintptr_t address_of(const Value& value) { return reinterpret_cast<uintptr_t>(value.data); }
bool is_written(const Value& value) { return value.first_write != kNone; }

// If one operator both reads and writes the buffer, that operator has the last word.
bool can_take_over(const Value& output, const Value& input) {
  return output.data == input.data && !input.is_output() && input.last_access <= output.first_write;
}

smx_status check_buffers(smx_runtime& runtime) {
  const Array<Value>& values = runtime.plan.values;
  External *const first = runtime.externals.begin(), *const last = runtime.externals.end();
  const auto by_address = [&](const External& a, const External& b) {
    return address_of(values[a.id]) < address_of(values[b.id]);
  };
  if (!std::is_sorted(first, last, by_address)) {
    std::make_heap(first, last, by_address);
    std::sort_heap(first, last, by_address);
  }
  for (const External* low = first; low != last; ++low) {
    const Value& value = values[low->id];
    const size_t bytes = value.bytes();
    if (bytes == 0) continue;
    SMX_REQUIRE(value.data, "external value %u has no buffer", unsigned{low->id});
    SMX_REQUIRE((address_of(value) & (type_size(value.datatype) - 1)) == 0,
                "the buffer %p of value %u is not aligned for %s", value.data, unsigned{low->id},
                type_name(value.datatype));
    for (const External* high = low + 1; high != last; ++high) {
      const Value& other = values[high->id];
      if (address_of(other) - address_of(value) >= bytes) break;
      const bool is_harmless =
          is_written(value) ? can_take_over(value, other) : !is_written(other) || can_take_over(other, value);
      SMX_REQUIRE(is_harmless || other.bytes() == 0, "the buffers of values %u and %u overlap", unsigned{low->id},
                  unsigned{high->id});
    }
  }
  return smx_status_success;
}

smx_status setup_operators(smx_runtime& runtime) {
  for (size_t i = 0; i < runtime.operators.size(); ++i) {
    SMX_TRY(setup_operator(runtime.operators[i], runtime.plan.nodes[i], runtime.plan.values));
  }
  return smx_status_success;
}

}  // namespace
}  // namespace smx::subgraph

using namespace smx::subgraph;

smx_status smx_setup_runtime(smx_runtime_t runtime, size_t num_external_values,
                             const smx_external_value* external_values) {
  SMX_REQUIRE(runtime, "runtime is NULL");
  SMX_REQUIRE(external_values || num_external_values == 0, "external_values is NULL");
  SMX_TRY(check_reshaped(*runtime));
  for (size_t i = 0; i < num_external_values; ++i) SMX_TRY(check_external(*runtime, external_values[i].id));

  Array<Value>& values = runtime->plan.values;
  for (auto& external : runtime->externals) external.previous_data = values[external.id].data;
  for (size_t i = 0; i < num_external_values; ++i) values[external_values[i].id].data = external_values[i].data;
  smx_status status = check_buffers(*runtime);
  if (status == smx_status_success) status = setup_operators(*runtime);
  if (status == smx_status_success) {
    runtime->state = smx_runtime::State::kReady;
    return status;
  }
  for (const auto& external : runtime->externals) values[external.id].data = external.previous_data;
  // The operators took these arguments before, so they do again.
  if (runtime->state == smx_runtime::State::kReady) setup_operators(*runtime);
  return status;
}
