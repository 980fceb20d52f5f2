// What follows a softmax, through the stateless calls, on f32 logits.
#include <array>
#include <vector>

#include "bench/support.h"

namespace smx::bench {
namespace {

using benchmark::State;
using benchmark::internal::Benchmark;

constexpr smx_datatype kF32 = smx_datatype_fp32;

// Logits of the benchmark's first two arguments, and room for a result of their size.
struct Batch {
  explicit Batch(const State& state)
      : dims{static_cast<size_t>(state.range(0)), static_cast<size_t>(state.range(1))},
        size(dims[0] * dims[1]),
        x(random_buffer(kF32, size)),
        y(random_buffer(kF32, size)),
        indices(size) {}

  smx_input logits() const { return {kF32, 2, dims.data(), x.get()}; }
  // The logits' shape, one value for each row, or one value, as `num_dims` is 2, 1 or 0.
  smx_output result(size_t num_dims) const { return {kF32, num_dims, dims.data(), y.get()}; }

  std::array<size_t, 2> dims;
  size_t size;
  Buffer x, y;
  std::vector<int32_t> indices;
};

void logsumexp(State& state) {
  const Batch batch(state);
  const smx_input logits = batch.logits();
  const smx_output output = batch.result(1);
  measure(state, batch.size, [&] { check(smx_logsumexp(&logits, &output, 1, 0, nullptr)); });
}

void cross_entropy(State& state, bool with_gradient) {
  const Batch batch(state);
  float mean = 0;
  const smx_input logits = batch.logits(), targets = {smx_datatype_int32, 1, batch.dims.data(), batch.indices.data()};
  const smx_output loss = {kF32, 0, nullptr, &mean}, gradient = batch.result(2);
  measure(state, batch.size, [&] {
    check(smx_cross_entropy(&logits, &targets, &loss, with_gradient ? &gradient : nullptr, 1, nullptr, nullptr));
  });
}

void top_k(State& state) {
  Batch batch(state);
  const std::array dims = {batch.dims[0], static_cast<size_t>(state.range(2))};
  const smx_input logits = batch.logits();
  const smx_output probabilities = {kF32, 2, dims.data(), batch.y.get()};
  const smx_output indices = {smx_datatype_int32, 2, dims.data(), batch.indices.data()};
  measure(state, batch.size, [&] { check(smx_softmax_top_k(&logits, &probabilities, &indices, 0, nullptr)); });
}

void sample(State& state, double temperature, const smx_sample_options& options) {
  Batch batch(state);
  const std::vector<float> halves(batch.dims[0], 0.5F);
  const smx_input logits = batch.logits(), uniforms = {kF32, 1, batch.dims.data(), halves.data()};
  const smx_output tokens = {smx_datatype_int32, 1, batch.dims.data(), batch.indices.data()};
  measure(state, batch.size,
          [&] { check(smx_sample(&logits, &uniforms, &tokens, nullptr, temperature, &options, nullptr)); });
}

// Both halves of a sharded softmax.
void partials_and_normalize(State& state) {
  const Batch batch(state);
  std::vector<smx_partial> partials(batch.dims[0]);
  const smx_input logits = batch.logits();
  const smx_output output = batch.result(2);
  measure(state, batch.size, [&] {
    check(smx_compute_partials(&logits, partials.data(), nullptr));
    check(smx_normalize(&logits, partials.data(), &output, 0, nullptr));
  });
}

void vocabulary(Benchmark* benchmark) { benchmark->ArgNames({"rows", "channels"})->Args({1, 128256}); }
void every_length(Benchmark* benchmark) { benchmark->Apply(vocabulary)->Args({64, 1000})->Args({1024, 10}); }

BENCHMARK(logsumexp)->Apply(every_length);
BENCHMARK_CAPTURE(cross_entropy, loss, false)->Apply(every_length);
BENCHMARK_CAPTURE(cross_entropy, gradient, true)->Apply(every_length);
BENCHMARK(top_k)->ArgNames({"rows", "channels", "k"})->Args({4096, 8, 2})->Args({1024, 256, 8})->Args({1, 128256, 50});
BENCHMARK_CAPTURE(sample, greedy, 0, {})->Apply(vocabulary);
BENCHMARK_CAPTURE(sample, unfiltered, 1, {})->Apply(vocabulary);
BENCHMARK_CAPTURE(sample, top_k, 1, {.top_k = 50})->Apply(vocabulary);
BENCHMARK_CAPTURE(sample, top_p, 1, {.top_p = 0.9})->Apply(vocabulary);
BENCHMARK_CAPTURE(sample, min_p, 1, {.min_p = 0.05})->Apply(vocabulary);
BENCHMARK(partials_and_normalize)->Apply(every_length);

}  // namespace
}  // namespace smx::bench
