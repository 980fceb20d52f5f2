// A bad argument gets a status and a message that names it, and nothing is written.
#include <gtest/gtest.h>

#include <cstdint>

#include "test/support/softmax.h"

namespace smx::test {
namespace {

constexpr smx_status kUnsupported = smx_status_unsupported_parameter;

// A valid call, of which each test spoils one part.
class Errors : public testing::Test {
 protected:
  void SetUp() override {
    SMX_ASSERT_OK(smx_softmax(&input_, Tensor(kF32, {3, 5}).output(), axis_, &options_, nullptr));
  }

  // Checks the refusal, then makes the call valid again.
  testing::AssertionResult refuses(std::initializer_list<const char*> words,
                                   smx_status expected = smx_status_invalid_parameter) {
    const std::vector<uint8_t> logits = logits_.bytes(), results = results_.bytes();
    const smx_status status = smx_softmax(&input_, &output_, axis_, &options_, &executor_);
    input_ = *logits_.input();
    output_ = *results_.output();
    axis_ = 1;
    options_ = {};
    if (logits != logits_.bytes() || results != results_.bytes()) {
      return testing::AssertionFailure() << "a tensor was written";
    }
    return refused(status, words, expected);
  }

  // A descriptor that lasts as long as the test.
  smx_input tensor(smx_datatype type, const Shape& shape, const Values& values = {}) {
    return *others_.emplace_back(Tensor::of(type, shape, values.empty() ? Values(element_count(shape)) : values))
                .input();
  }

  Tensor logits_ = Tensor::of(kF32, {3, 5}, Values(15));
  Tensor results_{kF32, {3, 5}};
  std::vector<Tensor> others_;
  smx_input input_ = *logits_.input();
  smx_output output_ = *results_.output();
  int32_t axis_ = 1;
  smx_softmax_options options_ = {};
  smx_executor executor_ = {};
};

TEST_F(Errors, NullPointers) {
  EXPECT_TRUE(refused(smx_softmax(nullptr, &output_, 1, nullptr, nullptr), {"input", "NULL"}));
  EXPECT_TRUE(refused(smx_softmax(&input_, nullptr, 1, nullptr, nullptr), {"output", "NULL"}));
  input_.data = nullptr;
  EXPECT_TRUE(refuses({"input", "NULL"}));
  output_.data = nullptr;
  EXPECT_TRUE(refuses({"output", "NULL"}));
  input_.dims = nullptr;
  EXPECT_TRUE(refuses({"input", "dims"}));
  output_.dims = nullptr;
  EXPECT_TRUE(refuses({"output", "dims"}));
  executor_.num_threads = 2;
  EXPECT_TRUE(refuses({"executor", "parallel_for"}));
}

TEST_F(Errors, Datatypes) {
  for (const smx_datatype type : {smx_datatype_invalid, smx_datatype_qint32, smx_datatype_qcint8, kI32, kI64, kBool}) {
    const smx_status status = type == smx_datatype_invalid ? smx_status_invalid_parameter : kUnsupported;
    input_.datatype = type;
    EXPECT_TRUE(refuses({"input", "type"}, status)) << type;
    output_.datatype = type;
    EXPECT_TRUE(refuses({"output", "type"}, status)) << type;
  }
}

TEST_F(Errors, Quantization) {
  for (const double scale : {0.0, -1.0, kInf, kNaN}) {
    input_.datatype = kQS8;
    input_.scale = static_cast<float>(scale);
    EXPECT_TRUE(refuses({"input", "scale"})) << scale;
    output_.datatype = kQU8;
    output_.scale = static_cast<float>(scale);
    EXPECT_TRUE(refuses({"output", "scale"})) << scale;
  }
  input_.datatype = kQS8;
  input_.zero_point = 128;
  EXPECT_TRUE(refuses({"input", "zero", "128"}));
  output_.datatype = kQU8;
  output_.zero_point = -1;
  EXPECT_TRUE(refuses({"output", "zero", "-1"}));
}

TEST_F(Errors, Axes) {
  for (const int32_t axis : {2, -3, INT32_MAX, INT32_MIN}) {
    axis_ = axis;
    EXPECT_TRUE(refuses({"axis", std::to_string(axis).c_str()}));
  }
  input_.num_dims = output_.num_dims = 0;
  EXPECT_TRUE(refuses({"axis", "1"}));
}

TEST_F(Errors, Shapes) {
  const size_t transposed[] = {5, 3}, ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  output_.dims = transposed;
  EXPECT_TRUE(refuses({"output", "5"}));
  output_.num_dims = 1;
  EXPECT_TRUE(refuses({"output", "1"}));
  input_.dims = output_.dims = ones;
  input_.num_dims = output_.num_dims = 9;
  EXPECT_TRUE(refuses({"input", "9"}, kUnsupported));
}

TEST_F(Errors, SizesThatOverflow) {
  // The count overflows to zero, then to a small number; then only the size in bytes overflows.
  for (const Shape& shape : {Shape{SIZE_MAX / 2 + 1, 2}, {SIZE_MAX / 3 + 2, 3}, {SIZE_MAX / 8 + 1, 2}}) {
    input_.dims = output_.dims = shape.data();
    EXPECT_TRUE(refuses({"input"})) << shape[0];
  }
  for (const ptrdiff_t stride : {PTRDIFF_MAX, PTRDIFF_MIN, PTRDIFF_MAX / 4}) {
    const ptrdiff_t strides[] = {stride, 1};
    input_.strides = strides;
    EXPECT_TRUE(refuses({"input"})) << stride;
  }
}

TEST_F(Errors, MisalignedData) {
  input_.data = logits_.data<char>() - 1;
  EXPECT_TRUE(refuses({"input", "align"}));
  output_.data = results_.data<char>() - 2;
  EXPECT_TRUE(refuses({"output", "align"}));
}

TEST_F(Errors, OutputElementsThatShareAnAddress) {
  for (const Strides& strides : {Strides{0, 1}, {5, 0}, {4, 1}, {1, 1}, {2, 1}}) {
    output_.strides = strides.data();
    EXPECT_TRUE(refuses({"output"})) << strides[0] << ", " << strides[1];
  }
}

TEST_F(Errors, OverlapOtherThanInPlace) {
  for (const ptrdiff_t shift : {-1, -14, 1, 14}) {
    output_.data = logits_.data<float>() + shift;
    EXPECT_TRUE(refuses({"overlap"})) << shift;
  }
  const ptrdiff_t transposed[] = {1, 3};
  output_.data = logits_.data();
  output_.strides = transposed;
  EXPECT_TRUE(refuses({"overlap"}));
  output_.data = logits_.data();
  output_.datatype = kF16;
  EXPECT_TRUE(refuses({"overlap"}));
}

TEST_F(Errors, OutputOverlappingAnOption) {
  const size_t rows = 3;
  options_.bias = *results_.input();
  EXPECT_TRUE(refuses({"bias", "overlap"}));
  options_.mask = *results_.input();
  options_.mask.datatype = kBool;
  EXPECT_TRUE(refuses({"mask", "overlap"}));
  options_.sinks = {kF32, 1, &rows, results_.data()};
  EXPECT_TRUE(refuses({"sinks", "overlap"}));
  results_.assign(Values(15));
  options_.lengths = {kI32, 1, &rows, results_.data()};
  EXPECT_TRUE(refuses({"lengths", "overlap"}));
  options_.offsets = {kI32, 1, &rows, results_.data()};
  EXPECT_TRUE(refuses({"offsets", "overlap"}));
}

TEST_F(Errors, TensorsThatOnlyTouchAreAccepted) {
  const Tensor both = Tensor::of(kF32, {30}, Values(30));
  input_.data = both.data();
  output_.data = both.data<float>() + 15;
  SMX_ASSERT_OK(smx_softmax(&input_, &output_, 1, nullptr, nullptr));
  EXPECT_FLOAT_EQ(both.data<float>()[29], 0.2F);
}

TEST_F(Errors, FlagsAndReservedFields) {
  for (const uint32_t flag : {0x1U, 0x80000000U, uint32_t{SMX_FLAG_RENORMALIZE}}) {
    options_.flags = flag;
    EXPECT_TRUE(refuses({"flag"})) << flag;
  }
  options_.reserved[7] = 1;
  EXPECT_TRUE(refuses({"reserved"}, kUnsupported));
}

TEST_F(Errors, Numbers) {
  for (const double value : {kNaN, kInf}) {
    options_.scale = value;
    EXPECT_TRUE(refuses({"scale"})) << value;
  }
  for (const double value : {kNaN, -1.0}) {
    options_.temperature = value;
    EXPECT_TRUE(refuses({"temperature"})) << value;
    options_.soft_cap = value;
    EXPECT_TRUE(refuses({"soft_cap"})) << value;
  }
}

TEST_F(Errors, OptionTypes) {
  options_.bias = tensor(kI32, {5});
  EXPECT_TRUE(refuses({"bias", "type"}, kUnsupported));
  options_.mask = tensor(kF32, {5});
  EXPECT_TRUE(refuses({"mask", "type"}, kUnsupported));
  options_.lengths = tensor(kF32, {3});
  EXPECT_TRUE(refuses({"lengths", "type"}, kUnsupported));
  options_.offsets = tensor(kF32, {2});
  EXPECT_TRUE(refuses({"offsets", "type"}, kUnsupported));
  options_.sinks = tensor(kI32, {3});
  EXPECT_TRUE(refuses({"sinks", "type"}, kUnsupported));
}

TEST_F(Errors, OptionShapes) {
  options_.bias = tensor(kF32, {4});
  EXPECT_TRUE(refuses({"bias", "4"}));
  options_.mask = tensor(kBool, {2, 3, 5});
  EXPECT_TRUE(refuses({"mask"}));
  options_.lengths = tensor(kI32, {5});
  EXPECT_TRUE(refuses({"lengths", "5"}));
  options_.sinks = tensor(kF32, {3, 5});
  EXPECT_TRUE(refuses({"sinks"}));
  options_.offsets = tensor(kI32, {1, 2});
  EXPECT_TRUE(refuses({"offsets", "2"}));
  options_.bias = tensor(kF32, {5});
  options_.bias.data = nullptr;
  EXPECT_TRUE(refuses({"bias", "NULL"}));
}

// The bad value comes last, where a check made along the way would already have written rows.
TEST_F(Errors, LengthsAndOffsetsOutOfRange) {
  for (const smx_datatype type : {kI32, kI64}) {
    options_.lengths = tensor(type, {3}, {5, 5, 6});
    EXPECT_TRUE(refuses({"lengths", "6"}));
    options_.lengths = tensor(type, {3}, {5, 5, -1});
    EXPECT_TRUE(refuses({"lengths", "-1"}));
    options_.offsets = tensor(type, {3}, {0, 2, 6});
    EXPECT_TRUE(refuses({"offsets", "6"}));
    options_.offsets = tensor(type, {3}, {0, 4, 3});
    EXPECT_TRUE(refuses({"offsets", "3"}));
    options_.offsets = tensor(type, {2}, {-1, 4});
    EXPECT_TRUE(refuses({"offsets", "-1"}));
  }
  options_.lengths = tensor(kI64, {3}, {5, 5, 0x1p32 + 1});
  EXPECT_TRUE(refuses({"lengths", "4294967297"}));
}

TEST_F(Errors, OffsetsWithOtherBounds) {
  for (const smx_softmax_options& other : {smx_softmax_options{.flags = SMX_FLAG_CAUSAL},
                                           {.window = 2},
                                           {.lengths = tensor(kI32, {3})},
                                           {.sinks = tensor(kF32, {3})}}) {
    options_ = other;
    options_.offsets = tensor(kI32, {2}, {0, 5});
    EXPECT_TRUE(refuses({"offsets"}, kUnsupported));
  }
}

}  // namespace
}  // namespace smx::test
