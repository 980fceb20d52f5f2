// What the Google Benchmark programs share.
#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdlib>
#include <memory>

#include "smxpack.h"

namespace smx::bench {

using Buffer = std::unique_ptr<void, void (*)(void*)>;

// `count` elements from N(0, 3^2), aligned to a cache line. Quantised types have a scale of kQuantizedScale, and three
// quarters of booleans are true.
Buffer random_buffer(smx_datatype type, size_t count);
constexpr float kQuantizedScale = 0.1F;

// Ends the program with the library's message unless the call succeeded.
void check(smx_status status);

// Times `call`, which handles `elements` each time.
template <class Call>
void measure(benchmark::State& state, size_t elements, const Call& call) {
  for ([[maybe_unused]] auto iteration : state) call();
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(elements));
}

}  // namespace smx::bench
