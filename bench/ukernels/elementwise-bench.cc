// The microkernel of each element-wise node, on every instruction set that this CPU has.
#include <array>

#include "bench/ukernels/registry.h"

namespace smx::bench {
namespace {

constexpr auto kMapNames = std::to_array({"add", "subtract", "multiply", "divide", "select", "is_nan", "tanh", "log"});
static_assert(kMapNames.size() == kMapCount);

void add_elementwise_kernels(const Table& table) {
  for (size_t map = 0; map < kMapCount; ++map) {
    add(kMapNames[map], table, "", [=](benchmark::State& state) {
      const Buffer x = random_buffer(table.number_type, kLength), y = random_buffer(table.number_type, kLength);
      // In the domain of log.
      table.elementwise->clamp(x.get(), kLength, 0.01, 100);
      const NumberRuns inputs = {{x.get(), x.get(), x.get()}};
      measure(state, kLength, [&] { table.elementwise->map[map](inputs, y.get(), kLength); });
    });
  }
  add("clamp", table, "", [=](benchmark::State& state) {
    const Buffer x = random_buffer(table.number_type, kLength);
    measure(state, kLength, [&] { table.elementwise->clamp(x.get(), kLength, -1, 1); });
  });
}

const bool kAdded = for_each_table(add_elementwise_kernels);

}  // namespace
}  // namespace smx::bench
