// The steps before and after a softmax, each alone. All but the soft cap round exactly as specified.
#include <cmath>

#include "test/ukernels/tables.h"

namespace smx::test {
namespace {

constexpr size_t kRows = 2;

class Stage : public TableTest {
 protected:
  // Two rows, dense or padded, and with a gap between the elements too if `step` is 2.
  Storage layout(size_t length, ptrdiff_t step = 1) {
    return {.strides = {step * static_cast<ptrdiff_t>(length) + random_.pick({0, 3}), step}};
  }
  Tensor draw(smx_datatype type, size_t length, ptrdiff_t step = 1) {
    Values values = random_.normals(kRows * length, 0, 60);
    values[random_.below(values.size())] = element_size(type) == 1 ? 0 : random_.pick({kNaN, kInf, -kInf, 0x3p-24});
    return Tensor::of(type, {kRows, length}, values, layout(length, step));
  }

  static Block block(const Tensor& t) { return {t.data(), kRows, t.shape()[1], t.storage().strides[0]}; }
  static Strided strided(const Tensor& t) { return {t.data(), t.storage().strides[0], t.storage().strides[1]}; }

  static testing::AssertionResult holds(const Tensor& tensor, const Values& expected) {
    if (!tensor.gaps_untouched()) return testing::AssertionFailure() << "wrote outside " << tensor.description();
    return same_bits(tensor, Tensor::of(tensor.type(), tensor.shape(), expected));
  }
};

class Conversion : public Stage {};

TEST_P(Conversion, Load) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor from = draw(storage(), length, random_.pick({1, 2})), to(compute(), from.shape(), layout(length));
    call(kernels().load[storage()], block(to), strided(from), 0.375, 7.0);
    Values expected = from.values();
    for (double& x : expected) x = is_quantized(storage()) ? (x - 7) * 0.375 : x;
    ASSERT_TRUE(holds(to, expected));
  }
}

TEST_P(Conversion, Store) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor from = draw(compute(), length), to(storage(), from.shape(), layout(length, random_.pick({1, 2})));
    // Narrow types are reached through f32, so numbers that f32 holds leave one rounding.
    from.assign(Tensor::of(kF32, from.shape(), from.values()).values());
    call(kernels().store[storage()], block(from), strided(to), 0.5, 0.0);
    Values expected = from.values();
    for (double& x : expected) x = !is_quantized(storage()) ? x : std::isnan(x) ? 0 : 2 * x;
    ASSERT_TRUE(holds(to, expected));
  }
}

TEST_P(Stage, Combine) {
  const auto held = [](double x) { return round_to(compute(), x); };
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor x = draw(compute(), length), bias = draw(compute(), length), mask = draw(kBool, length);
    const Values xs = x.values(), biases = bias.values(), marks = mask.values();
    for (const smx_mask_mode mode :
         {smx_mask_mode_ignore, smx_mask_mode_fill, smx_mask_mode_fill_before_bias, smx_mask_mode_add}) {
      const Combination c = {strided(x),
                             strided(bias),
                             strided(mask),
                             held(0.3),
                             mode,
                             random_.one_in(2),
                             mode == smx_mask_mode_ignore ? -kInf : -7};
      const Tensor to(compute(), x.shape(), layout(length));
      call(kernels().combine, block(to), c);
      Values expected(xs.size());
      for (size_t i = 0; i < xs.size(); ++i) {
        const double kept = held(held(xs[i] * c.scale) + biases[i]);
        const double dropped_to[] = {0, 0, biases[i], kept};
        expected[i] = (marks[i] != 0) != c.mask_inverted ? kept : dropped_to[mode] + c.mask_value;
      }
      ASSERT_TRUE(holds(to, expected)) << "mode " << mode;
    }
  }
}

TEST_P(Stage, SoftCap) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor x = draw(compute(), length);
    Reals exact;
    for (const Real value : x.values()) exact.push_back(30 * std::tanh(value / 32));
    call(kernels().soft_cap, block(x), 1.0 / 32, 30.0);
    ASSERT_TRUE(within_bounds(x, exact));
  }
}

TEST_P(Stage, ZeroNaNs) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor x = draw(compute(), length);
    Values expected = x.values();
    for (double& value : expected) value = std::isnan(value) ? 0 : value;
    call(kernels().zero_nans, block(x));
    ASSERT_TRUE(holds(x, expected));
  }
}

TEST_P(Stage, Bound) {
  for (size_t length = 1; length <= longest(); ++length) {
    const Tensor x = Tensor::of(compute(), {2, length}, Values(2 * length, 1));
    const Range live[] = {{length / 3, length - length / 4}, {length, length}};
    Values expected(2 * length, -kInf);
    std::fill_n(expected.data() + live[0].begin, live[0].length(), 1);
    call(kernels().bound, Block{x.data(), 2, length, static_cast<ptrdiff_t>(length)}, &live[0]);
    ASSERT_TRUE(holds(x, expected));
  }
}

TEST_P(Stage, Fill) {
  for (size_t length = 0; length <= longest(); ++length) {
    const Tensor x(compute(), {length});
    call(kernels().fill, x.data(), length, -2.5);
    ASSERT_TRUE(holds(x, Values(length, -2.5)));
  }
}

bool converts(const ComputeKernels& kernels, smx_datatype type) { return kernels.load[type] != nullptr; }
bool is_own_type(const ComputeKernels& kernels, smx_datatype type) {
  return type == (kernels.number_size == sizeof(double) ? kF64 : kF32);
}

INSTANTIATE_TEST_SUITE_P(, Conversion, testing::ValuesIn(tables(converts)), table_name);
INSTANTIATE_TEST_SUITE_P(, Stage, testing::ValuesIn(tables(is_own_type)), table_name);

}  // namespace
}  // namespace smx::test
