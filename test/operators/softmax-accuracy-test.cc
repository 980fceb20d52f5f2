// The error bounds, over every size at which a kernel could change its ways and over unkind logits.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

struct Variant {
  smx_datatype type;
  uint32_t flags;
};

class Accuracy : public testing::TestWithParam<Variant> {
 protected:
  static smx_datatype type() { return GetParam().type; }
  // The type and mode that most callers use gets the most cases.
  static bool is_main() { return type() == kF32 && GetParam().flags == 0; }

  // Along dimension 1.
  static testing::AssertionResult check(const Shape& shape, const Values& logits) {
    return Softmax(type(), shape, logits, GetParam().flags, 1).check();
  }
  testing::AssertionResult check(const Shape& shape) { return check(shape, random_.normals(element_count(shape))); }

  Random random_{1};
};

// For tests whose logits no quantised type can hold.
class FloatAccuracy : public Accuracy {};

// One shape for each kind of kernel: rows from tiny to long, then narrow and wide inner dimensions.
std::vector<Shape> kernel_shapes() {
  if (small_run) return {{17, 2}, {17, 10}, {2, 49}, {1, 300}, {2, 21, 3}, {1, 7, 19}};
  return {{67, 2},   {35, 3},   {35, 8},    {35, 10},   {19, 21},   {17, 49},     {5, 197},
          {3, 1000}, {2, 4500}, {1, 20000}, {3, 50, 3}, {2, 5, 70}, {1, 21, 100}, {1, 300, 17}};
}

TEST_P(Accuracy, EveryRowLength) {
  for (size_t channels = 1; channels <= sized(1130, is_main() ? 270 : 70); ++channels) {
    const size_t rows = channels <= sized(130, 18) ? 33 + channels % 5 : 1 + channels % sized(3, 2);
    ASSERT_TRUE(check({rows, channels}));
  }
}

TEST_P(Accuracy, EveryNumberOfShortRows) {
  for (const size_t channels : {1, 2, 3, 4, 5, 8, 10, 16, 21, 33}) {
    for (size_t rows = 1; rows <= sized(70, 9); ++rows) ASSERT_TRUE(check({rows, channels}));
  }
}

TEST_P(Accuracy, RowLengthsAroundPowersOfTwo) {
  const size_t longest = is_main() ? sized(1 << 19, 1 << 15) : sized(1 << 17, 1 << 12);
  for (size_t power = 512; power <= longest; power *= 2) {
    for (const size_t channels : {power - 1, power, power + 1, power + 67}) {
      ASSERT_TRUE(check({power <= sized(16384, 0) ? 3U : 1U, channels}));
    }
  }
}

TEST_P(Accuracy, EveryInnerSize) {
  for (size_t inner = 2; inner <= sized(135, 20); ++inner) {
    for (const size_t channels : {size_t{1}, 2 + inner % 7, 9 + inner % 31}) ASSERT_TRUE(check({2, channels, inner}));
  }
}

TEST_P(Accuracy, EveryColumnLength) {
  for (size_t channels = 1; channels <= sized(140, 20); ++channels) {
    for (const size_t inner : {2, 3, 8, 37}) ASSERT_TRUE(check({1 + channels % 2, channels, inner}));
  }
}

TEST_P(Accuracy, LongColumnsAndWideInnerDimensions) {
  for (size_t size = 256; size <= sized(16384, 1024); size *= 4) {
    for (const Shape& shape : {Shape{1, size + 1, 3}, {1, size, 17}, {2, 3, size}, {1, 5, size + 1}}) {
      ASSERT_TRUE(check(shape));
    }
  }
  if (small_run) return;
  EXPECT_TRUE(check({1, 300, 1024}));
  EXPECT_TRUE(check({1, 150001, 2}));
}

TEST_P(Accuracy, SortedLogits) {
  for (const Shape& shape : kernel_shapes()) {
    for (const double range : {20.0, 200.0, 5000.0}) {
      Values logits = random_.uniforms(element_count(shape), -range / 2, range / 2);
      std::sort(logits.begin(), logits.end());
      ASSERT_TRUE(check(shape, logits)) << "rising over " << range;
      std::reverse(logits.begin(), logits.end());
      ASSERT_TRUE(check(shape, logits)) << "falling over " << range;
    }
  }
}

TEST_P(FloatAccuracy, WidelySpreadLogits) {
  for (const Shape& shape : kernel_shapes()) {
    for (const double reach : {1e-30, 1e-4, 40.0, 100.0, 800.0, largest_finite(type()) / 2}) {
      ASSERT_TRUE(check(shape, random_.uniforms(element_count(shape), -reach, reach))) << "within " << reach;
    }
  }
}

TEST_P(FloatAccuracy, LogitsFarFromZero) {
  for (const double distance : {4.,   24.,  40.,   69., 80., 88., 104., 128., 210., 256.,
                                709., 745., 1420., 1e4, 3e5, 1e7, 1e9,  1e18, 1e30, 1e300}) {
    if (distance > largest_finite(type())) break;
    for (const Shape& shape : kernel_shapes()) {
      if (!is_main() && random_.below(sized(2, 4)) != 0) continue;
      for (const double centre : {distance, -distance}) {
        const double deviation = std::max(random_.pick({0.3, 3.0, 25.0}), ulp(type(), centre));
        ASSERT_TRUE(check(shape, random_.normals(element_count(shape), centre, deviation))) << "around " << centre;
      }
    }
  }
}

// Shortcuts accept a row by its sum or its maximum, so each row here lies a small step further out.
TEST_P(FloatAccuracy, RowsThatCrossEveryThreshold) {
  const double reach = type() == kF64 ? 1600 : 260;
  const size_t rows = sized(700, 60);
  for (const size_t channels : {2, 10, 40, 150}) {
    Values by_row(rows * channels), by_column(rows * channels);
    for (size_t r = 0; r < rows; ++r) {
      const double top = reach * (2 * (r + random_.uniform()) / rows - 1);
      for (size_t c = 0; c < channels; ++c) {
        const double depth = c == r % channels ? 0 : random_.uniform(0, reach / 2.5);
        by_column[c * rows + r] = by_row[r * channels + c] = top - depth;
      }
    }
    ASSERT_TRUE(check({rows, channels}, by_row));
    ASSERT_TRUE(check({1, channels, rows}, by_column));
  }
}

TEST_P(FloatAccuracy, TheLargestFiniteLogits) {
  const double top = largest_finite(type()), next = top - ulp(type(), top);
  for (const Shape& shape : kernel_shapes()) {
    Values logits(element_count(shape));
    for (double& x : logits) x = random_.pick({top, next, -top, -next, 0.0});
    ASSERT_TRUE(check(shape, logits));
    for (double& x : logits) x = random_.pick({-top, -next});
    ASSERT_TRUE(check(shape, logits));
  }
}

// Equal terms round the same way at every addition, which is the worst case of a plain sum.
TEST_P(FloatAccuracy, OneLogitAboveManyEqualOnes) {
  for (const Shape& shape : kernel_shapes()) {
    const Rows rows(shape, 1);
    for (double lead = 0; lead <= 20; lead += sized(2, 10)) {
      Values logits(element_count(shape));
      for (size_t r = 0; r < rows.count(); ++r) {
        const double base = random_.uniform(-3, 3);
        for (size_t c = 0; c < rows.channels; ++c) logits[rows.index(r, c)] = base;
        const size_t top = random_.pick({size_t{0}, rows.channels - 1, random_.below(rows.channels)});
        logits[rows.index(r, top)] += lead + random_.uniform(0, 2);
      }
      ASSERT_TRUE(check(shape, logits)) << "with a lead of " << lead;
    }
  }
}

// Each small term may be too small to matter while their sum, the dominant class's log-probability, is not.
TEST_P(FloatAccuracy, OneLogitFarAboveManyEqualOnes) {
  const double edge = type() == kF64 ? 704 : 83;
  for (const Shape& shape : kernel_shapes()) {
    const Rows rows(shape, 1);
    for (size_t trial = 0; trial < sized(6, 1); ++trial) {
      Values logits(element_count(shape));
      for (size_t r = 0; r < rows.count(); ++r) {
        const double top = random_.uniform(-0.3, 0.5) * edge;
        const double rest = top - edge - std::log(rows.channels) + random_.uniform(0, 15);
        for (size_t c = 0; c < rows.channels; ++c) logits[rows.index(r, c)] = c == r % rows.channels ? top : rest;
      }
      ASSERT_TRUE(check(shape, logits));
    }
  }
}

std::vector<Variant> variants(std::initializer_list<smx_datatype> types) {
  std::vector<Variant> all;
  for (const smx_datatype type : types) all.insert(all.end(), {{type, 0}, {type, SMX_FLAG_LOG}});
  return all;
}

std::string variant_name(const testing::TestParamInfo<Variant>& info) {
  return type_name(info.param.type) + std::string(info.param.flags != 0 ? "_log" : "");
}

INSTANTIATE_TEST_SUITE_P(, Accuracy, testing::ValuesIn(variants({kF32, kF16, kBF16, kF64, kQS8, kQU8})), variant_name);
INSTANTIATE_TEST_SUITE_P(, FloatAccuracy, testing::ValuesIn(variants({kF32, kF16, kBF16, kF64})), variant_name);

TEST(MixedTypes, EveryPair) {
  Random random(2);
  for (const smx_datatype from : kSoftmaxTypes) {
    for (const smx_datatype to : kSoftmaxTypes) {
      for (const Shape& shape : kernel_shapes()) {
        const uint32_t flags = random.pick(kPlainAndLog);
        const Values logits = random.normals(element_count(shape));
        const Softmax source(from, shape, logits, flags, 1), target(to, shape, logits, flags, 1);
        ASSERT_TRUE(Softmax(source.input, target.output, flags, 1).check());
      }
    }
  }
}

TEST(Quantized, AnyScaleAndZeroPoint) {
  Random random(3);
  for (size_t trial = 0; trial < sized(400, 40); ++trial) {
    const smx_datatype from = random.pick({kQS8, kQU8}), to = random.pick({kQS8, kQU8, kF32});
    const auto draw_storage = [&](smx_datatype type, double lowest_exponent, double highest_exponent) {
      return Storage{.scale = static_cast<float>(std::exp2(random.uniform(lowest_exponent, highest_exponent))),
                     .zero_point = random.between(0, 255) - (type == kQS8 ? 128 : 0)};
    };
    const Shape shape = kernel_shapes()[trial % kernel_shapes().size()];
    const Tensor input(from, shape, random.one_in(8) ? draw_storage(from, -100, 100) : draw_storage(from, -10, 3));
    for (size_t i = 0; i < input.size(); ++i) input.data<uint8_t>()[i] = random.below(256);
    const Tensor output(to, shape, draw_storage(to, random.one_in(8) ? -60 : -16, 0));
    ASSERT_TRUE(Softmax(input, output, random.pick(kPlainAndLog), 1).check());
  }
}

// An output scale that resolves the runner-up magnifies any rounding of the dequantised logits.
TEST(Quantized, AnOutputScaleThatSuitsTheRunnerUp) {
  Random random(5);
  for (size_t trial = 0; trial < sized(2000, 200); ++trial) {
    const Tensor input(kQU8, {2}, {.scale = static_cast<float>(random.uniform(0.01, 75))});
    input.data<uint8_t>()[0] = random.between(200, 254);
    input.data<uint8_t>()[1] = input.data<uint8_t>()[0] + 1;
    const double scale = std::exp(-input.storage().scale) / random.uniform(200, 255);
    ASSERT_TRUE(Softmax(input, Tensor(kQU8, {2}, {.scale = static_cast<float>(scale)})).check());
  }
}

// The usual frame is tried first, and given up wherever the logit that breaks it comes.
TEST(LongRows, OneAwkwardLogitAnywhere) {
  Random random(5);
  const size_t channels = sized(270'001, 20'001);
  const ThreadExecutor threads(2);
  for (const double awkward : {0.0, 50.0, 1e30, kInf, kNaN}) {
    for (const smx_datatype output_type : {kF32, kBF16}) {
      Values logits = random.normals(channels);
      logits[random.pick({size_t{0}, channels / 2, channels - 1})] = awkward;
      const Softmax softmax(Tensor::of(kF32, {channels}, logits), Tensor(output_type, {channels}), 0, 0);
      EXPECT_TRUE(softmax.check(threads.get())) << awkward;
    }
  }
}

TEST(LongRows, MillionsOfElements) {
  Random random(4);
  const size_t channels = sized(2'100'003, 140'003);
  const Values logits = random.normals(channels);
  const ThreadExecutor threads(3);
  for (const smx_datatype type : {kF32, kBF16, kF64}) {
    EXPECT_TRUE(Softmax(type, {channels}, logits, type == kF64 ? 0 : SMX_FLAG_LOG).check(threads.get()));
  }
  Values equal(channels, 0.3);
  equal[channels / 3] = 15;
  for (const uint32_t flags : kPlainAndLog) EXPECT_TRUE(Softmax(kF32, {channels}, equal, flags).check());
}

}  // namespace
}  // namespace smx::test
