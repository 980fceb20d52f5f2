// What a runtime costs beside its operators, and what fusion saves.
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "bench/support.h"

namespace smx::bench {
namespace {

using benchmark::State;
using Dims = std::vector<size_t>;
using Id = uint32_t;

constexpr smx_datatype kF32 = smx_datatype_fp32, kF16 = smx_datatype_fp16, kBool = smx_datatype_bool;

size_t size_of(const Dims& dims) { return std::accumulate(dims.begin(), dims.end(), size_t{1}, std::multiplies()); }

// A subgraph with its buffers, whose nodes each continue from the last one's result.
class Chain {
 public:
  explicit Chain(const Dims& dims, smx_datatype type = kF32) : size_(size_of(dims)) {
    check(smx_create_subgraph(0, 0, &subgraph_));
    last_ = input(dims, type);
  }
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain() {
    smx_delete_runtime(runtime_);
    smx_delete_subgraph(subgraph_);
  }

  Id input(const Dims& dims, smx_datatype type = kF32) {
    const Id id = value(type, dims.size(), dims.data(), nullptr, SMX_VALUE_FLAG_EXTERNAL_INPUT);
    externals_.push_back({id, allocate(type, size_of(dims))});
    return id;
  }
  Id scalar(float number) {
    return value(kF32, 0, nullptr, std::memcpy(allocate(kF32, 1), &number, sizeof(number)), 0);
  }
  Id causal_mask(size_t length) {
    auto* keep = static_cast<uint8_t*>(allocate(kBool, length * length));
    for (size_t i = 0; i < length * length; ++i) keep[i] = i % length <= i / length;
    return value(kBool, 2, Dims{length, length}.data(), keep, 0);
  }
  Id last() const { return last_; }

  // Defines a node as define(subgraph, arguments..., output, 0).
  template <class Define, class... Arguments>
  Id node(Define define, Arguments... arguments) {
    last_ = value(next_type_, SMX_UNKNOWN_SIZE, nullptr, nullptr, next_flags_);
    check(define(subgraph_, arguments..., last_, 0));
    if (next_flags_ != 0) externals_.push_back({last_, allocate(next_type_, size_)});
    next_type_ = kF32;
    return last_;
  }
  Id arithmetic(decltype(&smx_define_add2) define, Id a, Id b) { return node(define, -INFINITY, INFINITY, a, b); }
  Id softmax() { return node(smx_define_softmax, last_); }
  // These two concern the next node.
  Chain& as(smx_datatype type) { return next_type_ = type, *this; }
  Chain& finally() { return next_flags_ = SMX_VALUE_FLAG_EXTERNAL_OUTPUT, *this; }

  smx_runtime_t create(uint32_t flags = 0) {
    smx_delete_runtime(runtime_);
    check(smx_create_runtime_v2(subgraph_, nullptr, flags, &runtime_));
    return runtime_;
  }
  void setup() { check(smx_setup_runtime(runtime_, externals_.size(), externals_.data())); }
  void measure_invoke(State& state, uint32_t flags = 0) {
    create(flags);
    setup();
    measure(state, size_, [&] { check(smx_invoke_runtime(runtime_)); });
  }

 private:
  Id value(smx_datatype type, size_t rank, const size_t* dims, const void* data, uint32_t flags) {
    Id id = 0;
    check(smx_define_tensor_value(subgraph_, type, rank, dims, data, SMX_INVALID_VALUE_ID, flags, &id));
    return id;
  }
  void* allocate(smx_datatype type, size_t count) { return buffers_.emplace_back(random_buffer(type, count)).get(); }

  size_t size_;
  smx_subgraph_t subgraph_ = nullptr;
  smx_runtime_t runtime_ = nullptr;
  std::vector<Buffer> buffers_;
  std::vector<smx_external_value> externals_;
  Id last_;
  smx_datatype next_type_ = kF32;
  uint32_t next_flags_ = 0;
};

// The difference between these two is what invoking adds.
void tiny_operator(State& state) {
  const Buffer x = random_buffer(kF32, 10), y = random_buffer(kF32, 10);
  const size_t dims[] = {1, 10};
  smx_operator_t op = nullptr;
  check(smx_create_softmax_nd(kF32, kF32, 0, &op));
  check(smx_setup_softmax_nd(op, 2, dims, -1, x.get(), y.get(), nullptr));
  measure(state, 10, [&] { check(smx_run_operator(op, nullptr)); });
  smx_delete_operator(op);
}

void tiny_invoke(State& state) {
  Chain chain({1, 10});
  chain.finally().softmax();
  chain.measure_invoke(state);
}

// Divide, add and softmax, with both inputs changing shape on every call.
void reshape_and_setup(State& state) {
  Chain chain({1, 12, 16, 16});
  const Id scores = chain.last(), bias = chain.input({1, 1, 1, 16});
  chain.arithmetic(smx_define_add2, chain.arithmetic(smx_define_divide, scores, chain.scalar(8)), bias);
  chain.finally().softmax();
  smx_runtime_t runtime = chain.create(state.range(0) != 0 ? 0 : SMX_FLAG_NO_OPERATOR_FUSION);
  size_t length = 16;
  for ([[maybe_unused]] auto iteration : state) {
    length = 31 - length;
    const size_t scores_dims[] = {1, 12, length, length}, bias_dims[] = {1, 1, 1, length};
    check(smx_reshape_external_value(runtime, scores, 4, scores_dims));
    check(smx_reshape_external_value(runtime, bias, 4, bias_dims));
    check(smx_reshape_runtime(runtime));
    chain.setup();
  }
}

// The time for each node should not grow with their number.
void create_runtime(State& state) {
  Chain chain({4, 16});
  const Id scale = chain.scalar(0.5), bias = chain.input({16});
  for (int64_t nodes = 4; nodes <= state.range(0); nodes += 4) {
    chain.arithmetic(smx_define_add2, chain.arithmetic(smx_define_multiply2, chain.last(), scale), bias);
    const Id probabilities = chain.softmax();
    if (nodes == state.range(0)) chain.finally();
    chain.node(smx_define_tanh, probabilities);
  }
  for ([[maybe_unused]] auto iteration : state) chain.create();
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

constexpr size_t kLength = 512;
const Dims kScores = {1, 12, kLength, kLength}, kPadding = {1, 1, 1, kLength};

void attention(State& state, void (*define)(Chain&), smx_datatype type = kF32) {
  Chain chain(kScores, type);
  define(chain);
  chain.measure_invoke(state, state.range(0) != 0 ? 0 : SMX_FLAG_NO_OPERATOR_FUSION);
}

void add_padding_and_softmax(Chain& chain) {
  chain.arithmetic(smx_define_add2, chain.last(), chain.input(kPadding));
  chain.finally().softmax();
}

void bert(Chain& chain) {
  chain.arithmetic(smx_define_divide, chain.last(), chain.scalar(8));
  add_padding_and_softmax(chain);
}

void gpt2(Chain& chain) {
  const Id scaled = chain.arithmetic(smx_define_divide, chain.last(), chain.scalar(8));
  chain.node(smx_define_select, chain.causal_mask(kLength), scaled, chain.scalar(-FLT_MAX));
  add_padding_and_softmax(chain);
}

void causal(Chain& chain) {
  chain.node(smx_define_select, chain.causal_mask(kLength), chain.last(), chain.scalar(-INFINITY));
  chain.finally().softmax();
}

void guarded_mask(Chain& chain) {
  const Id scores = chain.last(), zero = chain.scalar(0);
  const Id bias = chain.node(smx_define_select, chain.causal_mask(kLength), zero, chain.scalar(-INFINITY));
  chain.arithmetic(smx_define_add2, scores, bias);
  const Id weights = chain.softmax(), is_nan = chain.as(kBool).node(smx_define_is_nan, weights);
  chain.finally().node(smx_define_select, is_nan, zero, weights);
}

void gemma2(Chain& chain) {
  const Id cap = chain.scalar(50);
  chain.node(smx_define_tanh, chain.arithmetic(smx_define_divide, chain.last(), cap));
  chain.arithmetic(smx_define_multiply2, chain.last(), cap);
  add_padding_and_softmax(chain);
}

void llama(Chain& chain) {
  chain.node(smx_define_convert, chain.last());
  const Id weights = chain.softmax();
  chain.as(kF16).finally().node(smx_define_convert, weights);
}

void yolo(State& state) {
  Chain chain({1, 64, 8400});
  const size_t sides[] = {1, 4, 16, 8400}, bins_first[] = {0, 2, 1, 3};
  chain.node(smx_define_static_transpose, 4, bins_first, chain.node(smx_define_static_reshape, 4, sides, chain.last()));
  chain.finally().node(smx_define_softmax_nd, 1, chain.last());
  chain.measure_invoke(state, state.range(0) != 0 ? 0 : SMX_FLAG_NO_OPERATOR_FUSION);
}

void with_and_without_fusion(benchmark::internal::Benchmark* benchmark) { benchmark->ArgName("fused")->Arg(1)->Arg(0); }

BENCHMARK(tiny_operator);
BENCHMARK(tiny_invoke);
BENCHMARK(reshape_and_setup)->Apply(with_and_without_fusion);
BENCHMARK(create_runtime)->ArgName("nodes")->Arg(1000)->Arg(3000)->Arg(10000);
BENCHMARK_CAPTURE(attention, bert, bert)->Apply(with_and_without_fusion);
BENCHMARK_CAPTURE(attention, gpt2, gpt2)->Apply(with_and_without_fusion);
BENCHMARK_CAPTURE(attention, causal, causal)->Apply(with_and_without_fusion);
BENCHMARK_CAPTURE(attention, guarded_mask, guarded_mask)->Apply(with_and_without_fusion);
BENCHMARK_CAPTURE(attention, gemma2, gemma2)->Apply(with_and_without_fusion);
BENCHMARK_CAPTURE(attention, llama, llama, kF16)->Apply(with_and_without_fusion);
BENCHMARK(yolo)->Apply(with_and_without_fusion);

}  // namespace
}  // namespace smx::bench
