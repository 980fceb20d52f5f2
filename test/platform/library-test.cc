// The allocator and the error message.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <thread>

#include "test/support/allocator.h"
#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

smx_status create(smx_operator_t* op) { return smx_create_softmax_nc_f32(4, 4, 4, 0, op); }

// The package suite shows that the allocator is the library's only way to the heap.
TEST(Allocator, OnlyCreationAllocates) {
  CountingAllocator heap;
  Random random(1);
  for (size_t trial = 0; trial < sized(200, 20); ++trial) {
    const Softmax softmax = random_softmax(random, trial % 20 == 0 ? 100000 : 1000);
    const smx_softmax_options options = softmax.all_options();
    smx_operator_t op = nullptr;
    SMX_ASSERT_OK(smx_create_softmax_nd(softmax.input.type(), softmax.output.type(), 0, &op));
    const size_t after_creation = heap.allocations();
    SMX_EXPECT_OK(smx_setup_softmax(op, softmax.input.input(), softmax.output.output(), softmax.axis, &options));
    SMX_EXPECT_OK(smx_run_operator(op, nullptr));
    SMX_EXPECT_OK(softmax.run());
    EXPECT_EQ(heap.allocations(), after_creation) << softmax.description();
    SMX_EXPECT_OK(smx_delete_operator(op));
  }
  EXPECT_GT(heap.allocations(), 0U);
  EXPECT_EQ(heap.live_blocks(), 0U);
}

TEST(Allocator, AFailedAllocationIsReportedAndLeaksNothing) {
  for (size_t allowed = 0;; ++allowed) {
    CountingAllocator heap(allowed);
    smx_operator_t op = nullptr;
    const smx_status status = create(&op);
    SMX_EXPECT_OK(smx_delete_operator(op));
    ASSERT_EQ(heap.live_blocks(), 0U);
    if (status == smx_status_success && allowed > 0) break;
    ASSERT_TRUE(refused(status, {}, smx_status_out_of_memory));
    ASSERT_EQ(op, nullptr);
  }
}

TEST(Allocator, MemoryGoesBackToTheAllocatorThatGaveIt) {
  CountingAllocator heap;
  smx_operator_t early = nullptr, late = nullptr;
  SMX_ASSERT_OK(smx_initialize(nullptr));
  SMX_ASSERT_OK(create(&early));
  const size_t held = heap.live_blocks();
  EXPECT_GT(held, 0U);
  SMX_ASSERT_OK(smx_deinitialize());
  SMX_ASSERT_OK(create(&late));
  EXPECT_EQ(heap.live_blocks(), held);
  SMX_EXPECT_OK(smx_delete_operator(early));
  EXPECT_EQ(heap.live_blocks(), 0U);
  SMX_EXPECT_OK(smx_delete_operator(late));
}

TEST(Allocator, AnIncompleteOneIsRefused) {
  const smx_allocator incomplete = {.allocate = [](void*, size_t size) { return std::malloc(size); }};
  EXPECT_TRUE(refused(smx_initialize(&incomplete), {"reallocate", "NULL"}));
}

TEST(LastError, OutlastsSuccessesAndBelongsToItsThread) {
  ASSERT_TRUE(refused(create(nullptr), {"NULL"}));
  const std::string message = smx_last_error();
  EXPECT_TRUE(Softmax(kF32, {2}, {1, 2}).check());
#if SMX_TEST_HAS_THREADS
  std::thread([] {
    EXPECT_STREQ(smx_last_error(), "");
    smx_operator_t op = nullptr;
    EXPECT_TRUE(refused(smx_create_softmax_nc_f32(0, 4, 4, 0, &op), {"channels"}));
  }).join();
#endif
  EXPECT_EQ(smx_last_error(), message);
}

TEST(Executor, ANullPoolIsTheCallingThread) {
  const smx_executor executor = smx_pthreadpool_executor(nullptr);
  EXPECT_EQ(executor.num_threads, 1U);
  EXPECT_TRUE(Softmax(kF32, {700, 100}, Random(2).normals(70000)).check(&executor));
}

}  // namespace
}  // namespace smx::test
