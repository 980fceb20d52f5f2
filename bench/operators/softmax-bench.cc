// Softmax through operators and the stateless call, on the instruction set that dispatch picks.
#include <array>
#include <memory>

#include "bench/support.h"

namespace smx::bench {
namespace {

using benchmark::State;
using benchmark::internal::Benchmark;
using Operator = std::unique_ptr<smx_operator, smx_status (*)(smx_operator_t)>;

// Tensors of the benchmark's first three arguments: outer x channels x inner.
struct Tensors {
  Tensors(const State& state, smx_datatype input_type, smx_datatype output_type)
      : dims{static_cast<size_t>(state.range(0)), static_cast<size_t>(state.range(1)),
             static_cast<size_t>(state.range(2))},
        size(dims[0] * dims[1] * dims[2]),
        x(random_buffer(input_type, size)),
        y(random_buffer(output_type, size)),
        input{input_type, 3, dims.data(), x.get(), nullptr, kQuantizedScale, 0},
        output{
            output_type, 3, dims.data(), y.get(), nullptr, 1.0F / 256, output_type == smx_datatype_qint8 ? -128 : 0} {}

  std::array<size_t, 3> dims;
  size_t size;
  Buffer x, y;
  smx_input input;
  smx_output output;
};

Operator create(const Tensors& tensors, uint32_t flags) {
  smx_operator_t op = nullptr;
  check(smx_create_softmax_nd(tensors.input.datatype, tensors.output.datatype, flags, &op));
  return {op, smx_delete_operator};
}

void run(State& state, const Tensors& tensors, const smx_softmax_options& options, pthreadpool_t pool = nullptr) {
  const Operator op = create(tensors, 0);
  check(smx_setup_softmax(op.get(), &tensors.input, &tensors.output, 1, &options));
  state.SetLabel(smx_isa_name());
  measure(state, tensors.size, [&] { check(smx_run_operator(op.get(), pool)); });
}

void softmax(State& state, smx_datatype input_type, smx_datatype output_type, uint32_t flags) {
  run(state, Tensors(state, input_type, output_type), {.flags = flags});
}

void threads(State& state) {
  const std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> pool(pthreadpool_create(state.range(3)),
                                                                   pthreadpool_destroy);
  run(state, Tensors(state, smx_datatype_fp32, smx_datatype_fp32), {}, pool.get());
}

// Scaled attention scores, with a bias and a mask that all queries share if their types are given.
void attention(State& state, smx_softmax_options options, smx_datatype bias_type, smx_datatype mask_type) {
  const Tensors tensors(state, smx_datatype_fp32, smx_datatype_fp32);
  const Buffer bias = random_buffer(smx_datatype_fp32, tensors.dims[1]);
  const Buffer mask = random_buffer(smx_datatype_bool, tensors.dims[1]);
  options.scale = 0.125;
  if (bias_type != smx_datatype_invalid) options.bias = {bias_type, 2, &tensors.dims[1], bias.get()};
  if (mask_type != smx_datatype_invalid) options.mask = {mask_type, 2, &tensors.dims[1], mask.get()};
  run(state, tensors, options);
}

enum class Call { kRun, kSetupAndRun, kStateless };

// What a call costs when there is almost nothing to compute.
void latency(State& state, Call call) {
  const Tensors tensors(state, smx_datatype_fp32, smx_datatype_fp32);
  const size_t channels = tensors.dims[1];
  smx_operator_t op = nullptr;
  check(smx_create_softmax_nc_f32(channels, channels, channels, 0, &op));
  const Operator owner(op, smx_delete_operator);
  const auto setup = [&] {
    check(smx_setup_softmax_nc_f32(op, tensors.dims[0], static_cast<const float*>(tensors.x.get()),
                                   static_cast<float*>(tensors.y.get()), nullptr));
  };
  setup();
  measure(state, tensors.size, [&] {
    if (call == Call::kSetupAndRun) setup();
    check(call == Call::kStateless ? smx_softmax(&tensors.input, &tensors.output, 1, nullptr, nullptr)
                                   : smx_run_operator(op, nullptr));
  });
}

void every_family(Benchmark* benchmark) {
  benchmark->ArgNames({"outer", "channels", "inner"});
  benchmark->Args({1024, 10, 1})->Args({1024, 81, 1});
  benchmark->Args({1536, 128, 1})->Args({64, 1000, 1});
  benchmark->Args({1, 151936, 1});
  benchmark->Args({1, 21, 16384})->Args({512, 256, 3});
}

void square(Benchmark* benchmark) { benchmark->ArgNames({"queries", "keys", "inner"})->Args({512, 512, 1}); }
void tiny(Benchmark* benchmark) { benchmark->ArgNames({"outer", "channels", "inner"})->Args({1, 10, 1}); }

constexpr smx_datatype kF32 = smx_datatype_fp32, kF16 = smx_datatype_fp16, kBF16 = smx_datatype_bf16,
                       kF64 = smx_datatype_fp64, kNone = smx_datatype_invalid;

BENCHMARK_CAPTURE(latency, run, Call::kRun)->Apply(tiny);
BENCHMARK_CAPTURE(latency, setup_and_run, Call::kSetupAndRun)->Apply(tiny);
BENCHMARK_CAPTURE(latency, stateless, Call::kStateless)->Apply(tiny);

BENCHMARK_CAPTURE(softmax, f32, kF32, kF32, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, f16, kF16, kF16, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, bf16, kBF16, kBF16, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, f64, kF64, kF64, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, f16_to_f32, kF16, kF32, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, qs8, smx_datatype_qint8, smx_datatype_qint8, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, qu8, smx_datatype_quint8, smx_datatype_quint8, 0)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, log_f32, kF32, kF32, SMX_FLAG_LOG)->Apply(every_family);
BENCHMARK_CAPTURE(softmax, log_bf16, kBF16, kBF16, SMX_FLAG_LOG)->Apply(every_family);

BENCHMARK_CAPTURE(attention, scale, {}, kNone, kNone)->Apply(square);
BENCHMARK_CAPTURE(attention, bias, {}, kF32, kNone)->Apply(square);
BENCHMARK_CAPTURE(attention, mask, {}, kNone, smx_datatype_bool)->Apply(square);
BENCHMARK_CAPTURE(attention, causal, {.flags = SMX_FLAG_CAUSAL}, kNone, kNone)->Apply(square);
BENCHMARK_CAPTURE(attention, window, {.window = 64}, kNone, kNone)->Apply(square);
BENCHMARK_CAPTURE(attention, soft_cap, {.soft_cap = 50}, kNone, kNone)->Apply(square);

BENCHMARK(threads)
    ->ArgNames({"outer", "channels", "inner", "threads"})
    ->ArgsProduct({{1}, {1 << 22}, {1}, {1, 2}})
    ->ArgsProduct({{1536}, {128}, {1}, {1, 2}})
    ->UseRealTime();

}  // namespace
}  // namespace smx::bench
