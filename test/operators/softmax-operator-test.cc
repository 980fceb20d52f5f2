// The operator objects: they agree with the stateless call, and survive misuse.
#include <gtest/gtest.h>

#include <memory>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

class Operator : public testing::Test {
 protected:
  void TearDown() override { SMX_EXPECT_OK(smx_delete_operator(op_)); }

  // Deletes the operator, to make room for the next.
  smx_operator_t* fresh() {
    SMX_EXPECT_OK(smx_delete_operator(op_));
    op_ = nullptr;
    return &op_;
  }

  // An fp32 operator over rows of 5, not yet set up.
  void create_small() { SMX_ASSERT_OK(smx_create_softmax_nc_f32(5, 5, 5, 0, fresh())); }
  smx_status set_up_small() { return set_up_rows(small_); }

  smx_status create_rows(const Softmax& softmax) {
    const Storage &in = softmax.input.storage(), &out = softmax.output.storage();
    const size_t channels = softmax.input.shape()[1], from = in.strides[0], to = out.strides[0];
    const uint32_t flags = softmax.options.flags;
    if (softmax.input.type() == kF32) return smx_create_softmax_nc_f32(channels, from, to, flags, fresh());
    if (softmax.input.type() == kF16) return smx_create_softmax_nc_f16(channels, from, to, flags, fresh());
    if (softmax.input.type() == kQU8) {
      return smx_create_softmax_nc_qu8(channels, from, to, in.scale, out.zero_point, out.scale, flags, fresh());
    }
    return smx_create_softmax_nc_qs8(channels, from, to, in.scale, out.zero_point, out.scale, flags, fresh());
  }

  smx_status set_up_rows(const Softmax& softmax) {
    const Tensor &x = softmax.input, &y = softmax.output;
    const size_t rows = x.shape()[0];
    if (x.type() == kF32) return smx_setup_softmax_nc_f32(op_, rows, x.data<float>(), y.data<float>(), nullptr);
    if (x.type() == kF16) return smx_setup_softmax_nc_f16(op_, rows, x.data(), y.data(), nullptr);
    if (x.type() == kQU8) return smx_setup_softmax_nc_qu8(op_, rows, x.data<uint8_t>(), y.data<uint8_t>(), nullptr);
    return smx_setup_softmax_nc_qs8(op_, rows, x.data<int8_t>(), y.data<int8_t>(), nullptr);
  }

  testing::AssertionResult run_and_verify(const Softmax& softmax, pthreadpool_t pool = nullptr) {
    const testing::AssertionResult ran = succeeded(smx_run_operator(op_, pool));
    return ran ? softmax.verify() : ran;
  }

  smx_operator_t op_ = nullptr;
  Random random_{1};
  Softmax small_{kF32, {3, 5}, random_.normals(15)};
};

TEST_F(Operator, StridedRowsWithChangingBatches) {
  for (const smx_datatype type : {kF32, kF16, kQU8, kQS8}) {
    for (const size_t channels : {1, 3, 10, 64, 300}) {
      const uint32_t flags = random_.pick(kPlainAndLog);
      const auto stride = [&] { return static_cast<ptrdiff_t>(channels + random_.pick({0, 0, 1, 13})); };
      const Storage from = {.strides = {stride(), 1}, .scale = 0.1F, .zero_point = 100};
      const Storage to = {.strides = {stride(), 1}, .scale = flags == 0 ? 0x1p-9F : 0.2F, .zero_point = 90};
      for (const size_t rows : {7, 1, 0, 35}) {
        const Shape shape = {rows, channels};
        const Softmax softmax(Tensor::of(type, shape, random_.normals(rows * channels), from), Tensor(type, shape, to),
                              flags);
        if (rows == 7) {
          SMX_ASSERT_OK(create_rows(softmax));
        }
        SMX_ASSERT_OK(set_up_rows(softmax));
        ASSERT_TRUE(run_and_verify(softmax));
      }
    }
  }
}

TEST_F(Operator, InPlace) {
  for (const smx_datatype type : {kF32, kF16, kQU8, kQS8}) {
    const Tensor tensor = Tensor::of(type, {9, 21}, random_.normals(9 * 21), {.strides = {24, 1}, .scale = 0.01F});
    const Softmax softmax(tensor, tensor);
    SMX_ASSERT_OK(create_rows(softmax));
    SMX_ASSERT_OK(set_up_rows(softmax));
    EXPECT_TRUE(run_and_verify(softmax));
  }
}

TEST_F(Operator, EachRunReadsTheInputAnew) {
  create_small();
  SMX_ASSERT_OK(set_up_small());
  ASSERT_TRUE(run_and_verify(small_));
  small_.input.assign(random_.normals(15));
  EXPECT_TRUE(run_and_verify(Softmax(small_.input, small_.output)));
}

TEST_F(Operator, AnyAxisOfRanksZeroToEight) {
  for (int rank = 0; rank <= SMX_MAX_TENSOR_DIMS; ++rank) {
    for (int32_t axis = -std::max(rank, 1); axis < std::max(rank, 1); ++axis) {
      Shape shape(rank);
      for (size_t& size : shape) size = random_.between(1, rank > 4 ? 3 : 6);
      const smx_datatype from = random_.pick(kFloatTypes), to = random_.pick(kFloatTypes);
      const uint32_t flags = random_.pick(kPlainAndLog) | random_.pick({0, SMX_FLAG_FLATTEN_FROM_AXIS});
      const Softmax softmax(Tensor::of(from, shape, random_.normals(element_count(shape))), Tensor(to, shape), flags,
                            axis);
      SMX_ASSERT_OK(smx_create_softmax_nd(from, to, flags, fresh()));
      SMX_ASSERT_OK(
          smx_setup_softmax_nd(op_, rank, shape.data(), axis, softmax.input.data(), softmax.output.data(), nullptr));
      shape.assign(rank, 99);
      ASSERT_TRUE(run_and_verify(softmax));
    }
  }
}

TEST_F(Operator, GivesTheBitsOfTheStatelessCallWithEveryOption) {
  for (uint64_t seed = 0; seed < sized(1500, 100); ++seed) {
    Random random(seed), replay(seed);
    const Softmax softmax = random_softmax(random, 2000);
    // The flags are split between creation and setup, and the descriptors are gone by the time of the run.
    auto copy = std::make_unique<Softmax>(softmax);
    const uint32_t early = softmax.options.flags & random.below(0x10000);
    copy->options.flags &= ~early;
    const smx_softmax_options options = copy->all_options();
    SMX_ASSERT_OK(smx_create_softmax_nd(softmax.input.type(), softmax.output.type(), early, fresh()));
    SMX_ASSERT_OK(smx_setup_softmax(op_, copy->input.input(), copy->output.output(), softmax.axis, &options));
    copy.reset();
    SMX_ASSERT_OK(smx_run_operator_with_executor(op_, ThreadExecutor(2).get()));
    ASSERT_TRUE(same_bits(softmax.output.values(), random_softmax(replay, 2000).result())) << softmax.description();
  }
}

#ifndef SMX_NO_PTHREADPOOL
TEST_F(Operator, APoolChangesNoBit) {
  const std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> pool(pthreadpool_create(2), pthreadpool_destroy);
  const smx_executor executor = smx_pthreadpool_executor(pool.get());
  EXPECT_EQ(executor.num_threads, 2U);
  for (const Shape& shape : {Shape{701, 197}, {1, 300007}}) {
    const Softmax softmax(kF32, shape, random_.normals(element_count(shape)));
    const Values alone = softmax.result();
    softmax.output.assign(Values(alone.size()));
    EXPECT_TRUE(same_bits(softmax.result(&executor), alone));
    softmax.output.assign(Values(alone.size()));
    SMX_ASSERT_OK(smx_create_softmax_nc_f32(shape[1], shape[1], shape[1], SMX_FLAG_YIELD_WORKERS, fresh()));
    SMX_ASSERT_OK(set_up_rows(softmax));
    SMX_ASSERT_OK(smx_run_operator(op_, pool.get()));
    EXPECT_TRUE(same_bits(softmax.output.values(), alone));
  }
}
#endif

TEST_F(Operator, CreationRefusesBadArguments) {
  EXPECT_TRUE(refused(smx_create_softmax_nc_f32(0, 5, 5, 0, &op_), {"channels", "0"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_f32(5, 4, 5, 0, &op_), {"input_stride", "4"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_f16(5, 5, 3, 0, &op_), {"output_stride", "3"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_f32(5, 5, 5, SMX_FLAG_CAUSAL, &op_), {"flag"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_f32(5, 5, 5, 0, nullptr), {"op_out", "NULL"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_qu8(5, 5, 5, -2, 0, 1, 0, &op_), {"input", "scale", "-2"}));
  EXPECT_TRUE(refused(smx_create_softmax_nc_qs8(5, 5, 5, 1, 0, kNaN, 0, &op_), {"output", "scale"}));
  EXPECT_TRUE(
      refused(smx_create_softmax_nd(kI32, kF32, 0, &op_), {"input", "int32"}, smx_status_unsupported_parameter));
  EXPECT_TRUE(refused(smx_create_softmax_nd(kF32, smx_datatype_invalid, 0, &op_), {"output", "type"}));
  EXPECT_TRUE(refused(smx_create_softmax_nd(kF32, kF32, 1, &op_), {"flag"}));
  EXPECT_EQ(op_, nullptr);
}

TEST_F(Operator, NullOperatorsAndRunsBeforeSetupAreRefused) {
  EXPECT_TRUE(refused(set_up_small(), {"op", "NULL"}));
  EXPECT_TRUE(refused(smx_setup_softmax(nullptr, small_.input.input(), small_.output.output(), 1, nullptr), {"NULL"}));
  EXPECT_TRUE(refused(smx_run_operator(nullptr, nullptr), {"op", "NULL"}));
  create_small();
  EXPECT_TRUE(refused(smx_run_operator(op_, nullptr), {"set"}, smx_status_invalid_state));
}

TEST_F(Operator, AFailedSetupLeavesTheOneBeforeInForce) {
  create_small();
  SMX_ASSERT_OK(set_up_small());
  auto* const x = small_.input.data<float>();
  auto* const y = small_.output.data<float>();
  EXPECT_TRUE(refused(smx_setup_softmax_nc_f32(op_, 1, nullptr, y, nullptr), {"input", "NULL"}));
  EXPECT_TRUE(refused(smx_setup_softmax_nc_f32(op_, 1, x, nullptr, nullptr), {"output", "NULL"}));
  EXPECT_TRUE(refused(smx_setup_softmax_nc_f32(op_, 2, x, x + 1, nullptr), {"overlap"}));
  EXPECT_TRUE(refused(smx_setup_softmax_nc_f32(op_, SIZE_MAX / 4, x, y, nullptr), {}));
  EXPECT_TRUE(refused(smx_setup_softmax_nc_f16(op_, 1, x, y, nullptr), {"op"}));
  EXPECT_TRUE(refused(smx_setup_softmax_nd(op_, 2, small_.input.shape().data(), 0, x, y, nullptr), {"op"}));
  EXPECT_TRUE(run_and_verify(small_));
}

TEST_F(Operator, SetupKeepsToTheTypesOfCreation) {
  SMX_ASSERT_OK(smx_create_softmax_nd(kF32, kF16, 0, &op_));
  EXPECT_TRUE(refused(smx_setup_softmax(op_, small_.input.input(), small_.output.output(), 1, nullptr), {"output"}));
  EXPECT_TRUE(refused(set_up_small(), {"op"}));
}

TEST_F(Operator, LengthsAreReadAndCheckedOnEachRun) {
  const Tensor lengths = Tensor::of(kI32, {3}, {5, 5, 5});
  small_.lengths = lengths;
  const smx_softmax_options options = small_.all_options();
  SMX_ASSERT_OK(smx_create_softmax_nd(kF32, kF32, 0, &op_));
  SMX_ASSERT_OK(smx_setup_softmax(op_, small_.input.input(), small_.output.output(), 1, &options));
  lengths.assign({1, 0, 4});
  ASSERT_TRUE(run_and_verify(small_));
  const Values before = small_.output.values();
  lengths.assign({5, 5, 6});
  EXPECT_TRUE(refused(smx_run_operator(op_, nullptr), {"lengths", "6"}));
  EXPECT_TRUE(same_bits(small_.output.values(), before));
}

}  // namespace
}  // namespace smx::test
