// Every call stays within 64 KB of stack.
#include <algorithm>
#include <functional>

#include "test/support/environment.h"
#include "test/support/rows.h"
#include "test/support/softmax.h"

// Unoptimised and sanitized builds have frames of their own size.
#if SMX_TEST_HAS_MMAP && defined(NDEBUG) && !SMX_TEST_SANITIZED
#include <pthread.h>

namespace smx::test {
namespace {

constexpr size_t kLimit = 64 << 10;

// This executor runs tasks on top of their caller's frames, as every pool does with some.
constexpr smx_executor kNested = {[](void*, void (*task)(void*, size_t), void* job, size_t count) {
                                    for (size_t i = 0; i < count; ++i) task(job, i);
                                  },
                                  nullptr, 4};

// Runs on a thread whose stack is all canaries, and sees how many were overwritten.
size_t stack_used(const std::function<smx_status()>& body) {
  struct Call {
    const std::function<smx_status()>& body;
    const uint8_t* frame;
  } call = {body, nullptr};
  const auto run = [](void* argument) -> void* {
    Call& call = *static_cast<Call*>(argument);
    call.frame = static_cast<const uint8_t*>(__builtin_frame_address(0));
    SMX_EXPECT_OK(call.body());
    return nullptr;
  };
  const GuardedBuffer stack(256 << 10, {Placement::kStart});
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &call), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  const auto touched = [](uint8_t byte) { return byte != GuardedBuffer::kCanary; };
  return call.frame - std::find_if(stack.data(), stack.data() + stack.size(), touched);
}

size_t stack_used(const Softmax& softmax) {
  const smx_softmax_options options = softmax.all_options();
  return stack_used(
      [&] { return smx_softmax(softmax.input.input(), softmax.output.output(), softmax.axis, &options, &kNested); });
}

TEST(Stack, OfSoftmax) {
  Random random(7);
  for (const Shape& shape :
       {Shape{40, 10}, {40, 200}, {3, 1000}, {3, 8000}, {1, sized(300000, 70000)}, {1, 900, 80}, {2, 900, 3}}) {
    // Far from zero, so that the careful path runs on top of the fast one.
    const Values logits = random.normals(element_count(shape), 2000);
    for (const smx_datatype type : kSoftmaxTypes) {
      const Softmax softmax(type, shape, logits, random.pick(kPlainAndLog), 1);
      ASSERT_LE(stack_used(softmax), kLimit) << softmax.description();
    }
  }
  for (size_t trial = 0; trial < sized(300, 30); ++trial) {
    const Softmax softmax = random_softmax(random, trial % 5 == 0 ? 100000 : 3000);
    ASSERT_LE(stack_used(softmax), kLimit) << softmax.description();
  }
}

TEST(Stack, OfLogsumexpAndCrossEntropy) {
  Random random(8);
  for (size_t trial = 0; trial < sized(200, 30); ++trial) {
    const auto [shape, axis] = random_shape(random, trial % 5 == 0 ? 100000 : 3000);
    const Rows rows(shape, axis);
    const smx_datatype type = random.pick({kF32, kF16, kBF16, kF64});
    const Tensor logits = Tensor::of(type, shape, random_rows(random, rows, true), random_storage(random, shape));
    const Tensor targets = Tensor::of(kI32, rows.shape, Values(rows.count(), 0)), results(type, rows.shape),
                 gradient(type, shape);
    const smx_cross_entropy_options options = {.reduction = smx_reduction_none, .label_smoothing = 0.1};
    ASSERT_LE(
        stack_used([&, axis = axis] { return smx_logsumexp(logits.input(), results.output(), axis, 0, &kNested); }),
        kLimit)
        << trial;
    ASSERT_LE(stack_used([&, axis = axis] {
                return smx_cross_entropy(logits.input(), targets.input(), results.output(), gradient.output(), axis,
                                         &options, &kNested);
              }),
              kLimit)
        << trial;
  }
}

TEST(Stack, OfTopKSamplingAndPartials) {
  Random random(9);
  for (size_t trial = 0; trial < sized(200, 30); ++trial) {
    const Shape shape = {random.pick<size_t>({1, 20}), random_length(random, trial % 5 == 0 ? 70000 : 3000)};
    const smx_datatype type = random.pick(kNarrowTypes);
    const Tensor logits =
        Tensor::of(type, shape, random_rows(random, Rows(shape, 1), false), random_storage(random, shape));
    const size_t k = std::min(shape[1], random.pick<size_t>({1, 8, 50, 1500}));
    const Tensor top(type, {shape[0], k}), indices(kI32, {shape[0], k}), tokens(kI32, {shape[0]}), output(type, shape);
    const Tensor uniforms = Tensor::of(kF32, {shape[0]}, Values(shape[0], 0.5));
    const smx_sample_options filters = {.top_k = k, .top_p = 0.9};
    std::vector<smx_partial> partials(shape[0]);
    const std::function<smx_status()> calls[] = {
        [&] { return smx_softmax_top_k(logits.input(), top.output(), indices.output(), 0, &kNested); },
        [&] { return smx_sample(logits.input(), uniforms.input(), tokens.output(), nullptr, 1, &filters, &kNested); },
        [&] { return smx_compute_partials(logits.input(), partials.data(), &kNested); },
        [&] { return smx_normalize(logits.input(), partials.data(), output.output(), 0, &kNested); }};
    for (const auto& call : calls)
      ASSERT_LE(stack_used(call), kLimit) << "call " << &call - calls << ", trial " << trial;
  }
}

}  // namespace
}  // namespace smx::test
#endif
