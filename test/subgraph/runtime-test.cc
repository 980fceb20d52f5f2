// A runtime's life: memory, changing shapes, buffers, threads and the dump.
#include <gtest/gtest.h>

#include <string>

#include "test/support/accuracy.h"
#include "test/support/allocator.h"
#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/model.h"
#include "test/support/random.h"

namespace smx::test {
namespace {

Tensor logits(const Shape& shape) { return Tensor::of(kF32, shape, Random(3).normals(element_count(shape))); }

// One of each kind of operator, with values between them.
struct Mixed : Model {
  explicit Mixed(size_t rows) {
    const Id x = input(logits({rows, 6})), scaled = multiply(tanh(x), x);
    const Id probabilities = softmax(add(scaled, constant(logits({6}))));
    const Id labels = input(Tensor::of(kI32, {rows}, Values(rows, 1)));
    const Id losses = cross_entropy(scaled, labels, kAbsent, 1, {.reduction = smx_reduction_none}, false);
    output(top_k(softmax(scaled), 2));
    result = output(add(logsumexp(top_k(probabilities, 3)), losses));
  }
  Id result;
};

TEST(Runtime, AllocatesOnlyWhenShapesOutgrowTheArena) {
  const CountingAllocator allocator;
  Runner runner(Mixed(40));
  const auto allocations_for = [&](size_t rows) {
    const Mixed model(rows);
    const size_t before = allocator.allocations();
    SMX_EXPECT_OK(runner.run(model));
    EXPECT_TRUE(agree(runner.output(model.result), model.exact(model.result), 1e-5));
    return allocator.allocations() - before;
  };
  for (const size_t rows : {40, 3, 0, 40}) EXPECT_EQ(allocations_for(rows), 0U) << rows;
  EXPECT_EQ(allocations_for(100), 1U);
  for (const size_t rows : {41, 100}) EXPECT_EQ(allocations_for(rows), 0U) << rows;
}

TEST(Runtime, FailingEachAllocationInTurnLeaksNothing) {
  const Mixed small(2), large(50);
  smx_status status = smx_status_out_of_memory;
  size_t allowed = 0;
  for (; status != smx_status_success; ++allowed) {
    const CountingAllocator allocator(allowed);
    {
      Runner runner;
      status = runner.create(small);
      if (status == smx_status_success) status = runner.run(large);
      if (status != smx_status_success) {
        ASSERT_TRUE(refused(status, {"allocate"}, smx_status_out_of_memory));
        // A runtime that could not grow still serves the shapes that it had room for.
        if (runner.get() != nullptr) {
          SMX_EXPECT_OK(runner.run(small));
        }
      }
    }
    ASSERT_EQ(allocator.live_blocks(), 0U) << "with " << allowed << " allocations allowed";
  }
  EXPECT_GT(allowed, 20U);
}

TEST(Runtime, ALongChainNeedsNoDeepStackAndTwoSlots) {
  Model model;
  const Id x = model.input(logits({1})), one = model.scalar(1);
  Id sum = x;
  for (size_t i = 0; i < sized(5000, 500); ++i) sum = model.add(sum, one);
  model.output(sum);
  size_t needed = 0;
  {
    const CountingAllocator allocator;
    Runner runner(model);
    SMX_ASSERT_OK(runner.run(model));
    EXPECT_TRUE(same_bits(runner.output(sum), model.tensor(sum)));
    needed = allocator.allocations();
  }
  // A refusal to grow tells the arena's size.
  const CountingAllocator allocator(needed);
  const Runner runner(model);
  const size_t length = 100000;
  SMX_ASSERT_OK(smx_reshape_external_value(runner.get(), x, 1, &length));
  EXPECT_TRUE(refused(smx_reshape_runtime(runner.get()), {" 800000 bytes"}, smx_status_out_of_memory));
}

TEST(Runtime, AnOutputMayTakeTheBufferOfAFinishedInput) {
  for (const uint32_t flags : {0, SMX_FLAG_NO_OPERATOR_FUSION}) {
    Model model;
    const Id x = model.input(logits({3, 5})), y = model.output(model.softmax(model.multiply(x, model.scalar(2))));
    const Runner runner(model, flags);
    const Tensor buffer = logits({3, 5});
    const smx_external_value both[] = {{x, buffer.data()}, {y, buffer.data()}};
    SMX_ASSERT_OK(smx_setup_runtime(runner.get(), 2, both));
    SMX_ASSERT_OK(smx_invoke_runtime(runner.get()));
    EXPECT_TRUE(within_bounds(buffer, model.exact(y)));
  }
}

TEST(Runtime, ARefusedSetupLeavesTheLastInForce) {
  Model model;
  const Id x = model.input(logits({4, 4, 2})), early = model.output(model.tanh(x));
  const Id late = model.output(model.add(model.transpose(x, {1, 0, 2}), early));
  Runner runner(model);
  SMX_ASSERT_OK(runner.prepare(model));
  // The first would overwrite x before the sum reads it. The second would while the sum reads it in another order.
  const Tensor spare(kF32, {4, 4, 2});
  for (const Id id : {early, late}) {
    const smx_external_value buffers[] = {{early, spare.data()}, {id, model.tensor(x).data()}};
    EXPECT_TRUE(refused(smx_setup_runtime(runner.get(), 2, buffers), {"overlap"}));
  }
  SMX_ASSERT_OK(smx_invoke_runtime(runner.get()));
  EXPECT_TRUE(agree(runner.output(early), model.exact(early), 1e-6));
  EXPECT_TRUE(agree(runner.output(late), model.exact(late), 1e-6));
}

TEST(Runtime, BuffersThatAreNotNamedAreKept) {
  Model model;
  const Id y = model.output(model.softmax(model.input(logits({7}))));
  Runner runner(model);
  SMX_ASSERT_OK(runner.prepare(model));
  const Tensor other(kF32, {7});
  const smx_external_value output = {y, other.data()};
  SMX_ASSERT_OK(smx_setup_runtime(runner.get(), 1, &output));
  SMX_ASSERT_OK(smx_reshape_runtime(runner.get()));
  SMX_ASSERT_OK(smx_invoke_runtime(runner.get()));
  EXPECT_TRUE(within_bounds(other, model.exact(y)));
}

TEST(Runtime, InvokeReportsBadData) {
  const Mixed model(3);
  Runner runner(model);
  model.tensor(model.externals(SMX_VALUE_FLAG_EXTERNAL_INPUT)[1]).assign({0, 0, 6});
  EXPECT_TRUE(refused(runner.run(model), {"row 2"}));
}

TEST(Runtime, ThreadsChangeNoBit) {
  Model model;
  const Id x = model.input(logits({300, 257})), y = model.output(model.softmax(model.multiply(x, x)));
  Runner alone(model), shared(model);
  const ThreadExecutor executor(3);
  SMX_ASSERT_OK(alone.run(model));
  SMX_ASSERT_OK(shared.run(model, executor.get()));
  EXPECT_GE(executor.tasks_run(), 4U);
  EXPECT_TRUE(same_bits(alone.output(y), shared.output(y)));
}

#ifndef SMX_NO_PTHREADPOOL
TEST(Runtime, ItsOwnPoolChangesNoBit) {
  Model model;
  const Id x = model.input(logits({300, 257})), y = model.output(model.softmax(model.multiply(x, x)));
  Runner alone(model);
  SMX_ASSERT_OK(alone.run(model));
  Subgraph subgraph(nullptr, smx_delete_subgraph);
  SMX_ASSERT_OK(model.define(subgraph));
  pthreadpool_t pool = pthreadpool_create(2);
  smx_runtime_t runtime = nullptr;
  const Tensor pooled(kF32, {300, 257});
  const smx_external_value buffers[] = {{x, model.tensor(x).data()}, {y, pooled.data()}};
  SMX_EXPECT_OK(smx_create_runtime_v2(subgraph.get(), pool, SMX_FLAG_YIELD_WORKERS, &runtime));
  SMX_EXPECT_OK(smx_setup_runtime(runtime, 2, buffers));
  SMX_EXPECT_OK(smx_invoke_runtime(runtime));
  EXPECT_TRUE(same_bits(alone.output(y), pooled));
  smx_delete_runtime(runtime);
  pthreadpool_destroy(pool);
}
#endif

TEST(Runtime, DumpsThePlan) {
  Model model;
  const Id x = model.input(logits({2, 8})), bias = model.reshape(model.input(logits({2, 4})), {8});
  model.output(model.tanh(model.softmax(model.add(model.multiply(x, model.scalar(0.125)), bias)), {kF16}));
  const Runner runner(model);
  const std::string expected =
      "%6:fp32[2,8] = softmax(input=%0:fp32[2,8], bias=%2@1:fp32[8]) axis=1 scale=0.125\n"
      "%7:fp16[2,8] = tanh(input=%6:fp32[2,8])\n";
  EXPECT_EQ(runner.dump(), expected);
  EXPECT_NE(Runner(model, 0, true).dump().find("input=%0:fp32[?,?]"), std::string::npos);

  char start[8];
  size_t length = 0;
  SMX_ASSERT_OK(smx_dump_runtime(runner.get(), start, sizeof(start), &length));
  EXPECT_STREQ(start, "%6:fp32");
  EXPECT_EQ(length, expected.size());
}

}  // namespace
}  // namespace smx::test
