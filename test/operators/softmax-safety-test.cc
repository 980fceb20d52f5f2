// What a call may touch: the caller's tensors, and nothing of the floating-point state.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cstdint>
#include <thread>

#include "test/support/environment.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

// Tensors end at an unmapped page in every test. These also begin at one, and have gaps between their rows.
TEST(Memory, NothingOutsideTheTensorsIsTouched) {
  Random random(1);
  for (size_t size = 1; size <= sized(140, 20); ++size) {
    const auto padded = static_cast<ptrdiff_t>(size + 1 + size % 3);
    for (const smx_datatype type : kSoftmaxTypes) {
      for (const Strides& strides : {Strides{}, {padded, 1}}) {
        const Shape shape = {1 + random.below(size < 20 ? 40 : 5), size};
        const Storage storage = {strides, {random.pick({Placement::kStart, Placement::kEnd})}, 0x1p-6F};
        const Tensor input = Tensor::of(type, shape, random.normals(element_count(shape)), storage);
        for (const int32_t axis : {0, 1}) {
          ASSERT_TRUE(Softmax(input, Tensor(type, shape, storage), random.pick(kPlainAndLog), axis).check());
        }
      }
    }
  }
}

TEST(Memory, ThreeChannelsUpToAnUnmappedPage) {
  EXPECT_TRUE(Softmax(kF32, {4096, 3}, Random(2).normals(4096 * 3)).check());
}

TEST(Memory, WhatIsReadStaysAsItWas) {
  Random random(3);
  for (size_t trial = 0; trial < sized(500, 50); ++trial) {
    const Softmax softmax = random_softmax(random, 3000);
    if (softmax.input.data() == softmax.output.data()) continue;
    const std::vector<uint8_t> before = softmax.input.bytes();
    SMX_ASSERT_OK(softmax.run());
    ASSERT_TRUE(softmax.input.bytes() == before && softmax.input.gaps_untouched()) << softmax.description();
  }
}

// The floating-point control register, without its sticky exception flags, and its flush-to-zero bits.
#if defined(__x86_64__)
constexpr uint64_t kFlushToZero = 0x8040;
uint64_t control_state() { return __builtin_ia32_stmxcsr() & ~0x3FU; }
void set_control_state(uint64_t state) { __builtin_ia32_ldmxcsr(state); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushToZero = 1 << 24;
uint64_t control_state() {
  uint64_t state = 0;
  asm volatile("mrs %0, fpcr" : "=r"(state));
  return state;
}
void set_control_state(uint64_t state) { asm volatile("msr fpcr, %0" : : "r"(state)); }
#elif defined(__arm__)
constexpr uint64_t kFlushToZero = 1 << 24;
uint64_t control_state() { return __builtin_arm_get_fpscr() & 0x07F79F00; }
void set_control_state(uint64_t state) { __builtin_arm_set_fpscr(state); }
#else
constexpr uint64_t kFlushToZero = 0;
uint64_t control_state() { return std::fegetround(); }
void set_control_state(uint64_t state) { std::fesetround(static_cast<int>(state)); }
#endif

// Runs with `extra_bits` set in the control register, which must be the same afterwards.
testing::AssertionResult check_with(uint64_t extra_bits, const Softmax& softmax) {
  const uint64_t usual = control_state();
  set_control_state(usual | extra_bits);
  const smx_status status = softmax.run();
  const uint64_t after = control_state();
  set_control_state(usual);
  if (after != (usual | extra_bits)) return testing::AssertionFailure() << "changed by " << softmax.description();
  return status == smx_status_success ? softmax.verify() : succeeded(status);
}

TEST(FloatingPointState, FlushToZeroBreaksNoBound) {
  Random random(4);
  for (const Shape& shape : {Shape{33, 2}, {17, 10}, {3, 200}, {1, sized(40000, 2000)}, {1, 21, 19}, {2, 30, 3}}) {
    const size_t count = element_count(shape);
    for (const smx_datatype type : kFloatTypes) {
      const double edge = type == kF64 ? 709 : type == kF16 ? 14 : 88;
      Values spikes(count);
      for (size_t i = 0; i < count; i += shape[1] + 1) spikes[i] = edge;
      for (const Values& logits : {spikes, random.normals(count, 8 - edge, 2), random.uniforms(count, -edge, 0),
                                   random.uniforms(count, -1e-39, 1e-39)}) {
        for (const uint32_t flags : kPlainAndLog) {
          ASSERT_TRUE(check_with(kFlushToZero, Softmax(type, shape, logits, flags, 1))) << "with flush-to-zero";
          ASSERT_TRUE(check_with(0, Softmax(type, shape, logits, flags, 1)));
        }
      }
    }
  }
}

TEST(FloatingPointState, SurvivesEveryOption) {
  Random random(5);
  for (size_t trial = 0; trial < sized(600, 60); ++trial) {
    ASSERT_TRUE(check_with(trial % 2 == 0 ? kFlushToZero : 0, random_softmax(random, 2000))) << "trial " << trial;
  }
}

#ifdef FE_UPWARD
TEST(FloatingPointState, TheRoundingModeSurvives) {
  Random random(6);
  for (size_t trial = 0; trial < sized(300, 30); ++trial) {
    const Softmax softmax = random_softmax(random, 2000);
    std::fesetround(random.pick({FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}));
    const uint64_t before = control_state();
    const smx_status status = softmax.run();
    const uint64_t after = control_state();
    std::fesetround(FE_TONEAREST);
    SMX_ASSERT_OK(status);
    ASSERT_EQ(after, before) << softmax.description();
  }
}
#endif

#if SMX_TEST_HAS_THREADS
TEST(Reentrancy, ManyThreadsCallAtOnce) {
  std::thread callers[4];
  for (uint64_t seed = 0; seed < std::size(callers); ++seed) {
    callers[seed] = std::thread([seed] {
      Random random(seed);
      for (size_t trial = 0; trial < sized(200, 30); ++trial) ASSERT_TRUE(random_softmax(random, 2000).check());
    });
  }
  for (std::thread& caller : callers) caller.join();
}
#endif

}  // namespace
}  // namespace smx::test
