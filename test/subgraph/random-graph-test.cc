// Random graphs, each at several sizes: fused and unfused runtimes must both agree with a plain evaluation.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "test/support/accuracy.h"
#include "test/support/environment.h"
#include "test/support/executor.h"
#include "test/support/model.h"
#include "test/support/random.h"

namespace smx::test {
namespace {

// The first seed settles the structure and static data. The second settles the inputs and the dimensions that vary.
class RandomGraph : public Model {
 public:
  RandomGraph(uint64_t structure_seed, uint64_t input_seed) : structure_(structure_seed), inputs_(input_seed) {
    type_ = structure_.pick({kF32, kF32, kF32, kF16, kF64});
    tolerance_ = type_ == kF64 ? 1e-11 : type_ == kF32 ? 2e-4 : 0.05;
    Shape shape(structure_.between(1, 4));
    for (size_t& dim : shape) {
      varies_.push_back(structure_.one_in(3));
      dim = varies_.back() ? inputs_.pick({0, 1, 1, 2, 3, 5, 7, 19}) : structure_.pick({1, 2, 3, 4, 6, 17});
    }
    start(shape);
    for (int softmaxes = structure_.between(1, 2); softmaxes > 0; --softmaxes) {
      for (int nodes = structure_.between(0, 4); nodes > 0; --nodes) add_before_softmax();
      add_softmax();
      for (int nodes = structure_.between(0, 2); nodes > 0; --nodes) add_after_softmax();
    }
    finish();
  }

  testing::AssertionResult agrees_with(const Runner& runner) const {
    for (const Id id : externals(SMX_VALUE_FLAG_EXTERNAL_OUTPUT)) {
      // A fused logarithm stays finite where the probability underflows, so compare the probabilities.
      Values values = runner.output(id).values();
      Reals expected = exact(id);
      for (size_t i = 0; id == logarithm_ && i < values.size(); ++i) {
        values[i] = std::exp(values[i]);
        expected[i] = std::exp(expected[i]);
      }
      const Tensor got = id == logarithm_ ? Tensor::of(kF64, tensor(id).shape(), values) : runner.output(id);
      if (auto result = agree(got, expected, tolerance_); !result)
        return result << " in %" << id << "\n" << runner.dump();
    }
    return testing::AssertionSuccess();
  }

 private:
  [[nodiscard]] Shape shape() const { return tensor(x_).shape(); }
  [[nodiscard]] int rank() const { return static_cast<int>(varies_.size()); }
  Id number(double value) { return scalar(value, type_); }
  // In fp16, a large fill would swallow the logits unless fused.
  Id fill() { return number(structure_.pick({-kInf, -kInf, -4.0, type_ == kF16 ? -2 : -1e30})); }

  static Values numbers(Random& random, size_t count) {
    Values values = random.normals(count, 0, 1.5);
    for (const double special : {-kInf, kNaN, kInf}) {
      const size_t rarity = random.pick({0, 0, 0, special < 0 ? 2 : 0, special < 0 ? 8 : 60});
      for (double& value : values) value = rarity != 0 && random.one_in(rarity) ? special : value;
    }
    return values;
  }

  // Scattered bits with some rows wholly false, or a band such as a causal mask.
  static Values bits(Random& random, const Shape& shape) {
    Values values(element_count(shape));
    const size_t keys = shape.empty() ? 1 : shape.back(), queries = shape.size() < 2 ? 1 : shape.end()[-2];
    const bool is_band = random.one_in(2), inverted = random.one_in(3);
    const int highest = random.between(-1, 2), lowest = highest - random.pick({1, 2, 99, 99});
    bool is_row_masked = false;
    for (size_t i = 0; i < values.size(); ++i) {
      if (i % keys == 0) is_row_masked = random.one_in(5);
      const int distance = static_cast<int>(i % keys) - static_cast<int>(i / keys % queries);
      const bool kept = is_band ? distance >= lowest && distance <= highest : !is_row_masked && !random.one_in(3);
      values[i] = kept != inverted;
    }
    return values;
  }

  // A static or external tensor that broadcasts to the current one.
  Id operand(smx_datatype type) { return operand(type, structure_.one_in(2)); }
  Id operand(smx_datatype type, bool is_static) {
    Shape dims = shape();
    for (size_t i = 0; i < dims.size(); ++i) {
      if (structure_.one_in(4) || (is_static && varies_[i])) dims[i] = 1;
    }
    if (structure_.one_in(3)) dims.erase(dims.begin(), dims.begin() + structure_.between(0, rank()));
    Random& random = is_static ? structure_ : inputs_;
    const Tensor data =
        Tensor::of(type, dims, type == kBool ? bits(random, dims) : numbers(random, element_count(dims)));
    return is_static ? constant(data) : input(data);
  }

  void start(const Shape& shape) {
    const smx_datatype stored = type_ == kF32 ? structure_.pick({kF32, kF32, kF16, kBF16, kQS8, kQU8}) : type_;
    const Values values =
        is_quantized(stored) ? inputs_.normals(element_count(shape)) : numbers(inputs_, element_count(shape));
    x_ = input(Tensor::of(stored, shape, values, {.scale = 0.0625F, .zero_point = 100}));
    if (stored != type_) step(convert(x_, {type_}));
  }

  // Now and then a value is also an output or feeds another node, so that it cannot be fused away.
  void step(Id next) {
    x_ = next;
    if (structure_.one_in(14)) output(x_);
    if (structure_.one_in(20)) output(tanh(x_));
    if (structure_.one_in(20)) is_nan(x_);
  }

  void add_either_way(Id other) { step(structure_.one_in(2) ? add(x_, other) : add(other, x_)); }
  Id select_either_way(Id kept, Id dropped) {
    const Id mask = operand(kBool);
    return structure_.one_in(3) ? select(mask, dropped, kept) : select(mask, kept, dropped);
  }

  void permute(const Shape& perm) {
    const std::vector<bool> before = varies_;
    for (size_t i = 0; i < perm.size(); ++i) varies_[i] = before[perm[i]];
    step(transpose(x_, perm));
  }

  Shape add_transpose() {
    Shape perm(rank());
    std::iota(perm.begin(), perm.end(), 0);
    // Those that leave the last dimension in place become views.
    for (size_t i = 1, end = perm.size() - structure_.below(2); i < end; ++i)
      std::swap(perm[i], perm[structure_.below(i + 1)]);
    permute(perm);
    return perm;
  }

  // Merges the last two dimensions, or appends one.
  void add_reshape() {
    const bool merges = rank() >= 2 && (rank() > 4 || !structure_.one_in(3));
    Shape new_shape(merges ? rank() - 2 : rank(), SMX_SAME_SIZE);
    // An empty tensor does not tell what an unknown size is, so then it counts as varying.
    const bool varies = merges && std::count(varies_.begin(), varies_.end(), true) != 0;
    varies_.resize(new_shape.size());
    varies_.push_back(varies);
    new_shape.push_back(merges ? SMX_UNKNOWN_SIZE : 1);
    step(reshape(x_, new_shape));
  }

  void add_before_softmax() {
    switch (structure_.below(11)) {
      case 0:
        return step(multiply(x_, number(structure_.pick({0.125, 0.3, 2.0, -0.5, 1.0, 0.0}))));
      case 1:
        return step(divide(x_, number(structure_.pick({8.0, 3.0, 0.5, -2.0}))));
      case 2:
        step(tanh(x_));
        return step(multiply(x_, number(structure_.pick({3.0, 0.5, -2.0}))));
      case 3:
      case 4:
        return add_either_way(operand(type_));
      case 5:
        return add_either_way(select_either_way(number(0), fill()));
      case 6:
      case 7:
        return step(select_either_way(x_, fill()));
      case 8:
        return step(subtract(x_, structure_.one_in(2) ? operand(type_) : select_either_way(number(0), number(3))));
      case 9:
        return step(select(operand(kBool, /*is_static=*/true), x_, number(-kInf)));
      default:
        return structure_.one_in(2) ? add_reshape() : static_cast<void>(add_transpose());
    }
  }

  void add_softmax() {
    const Shape perm = structure_.one_in(4) ? add_transpose() : Shape{};
    const int axis = structure_.one_in(2) ? -1 : structure_.between(-rank(), rank() - 1);
    uint32_t flags = 0;
    for (const uint32_t flag : {SMX_FLAG_MASKED_ROWS_NAN, SMX_FLAG_NAN_ROWS_ZERO, SMX_FLAG_FLATTEN_FROM_AXIS}) {
      if (structure_.one_in(5)) flags |= flag;
    }
    if (structure_.one_in(5)) {
      const smx_softmax_options options = {.flags = flags,
                                           .scale = structure_.pick({0.0, 0.0, 0.5}),
                                           .soft_cap = structure_.pick({0.0, 0.0, 0.0, 2.0}),
                                           .mask_mode = static_cast<smx_mask_mode>(structure_.below(4)),
                                           .mask_value = structure_.pick({-kInf, -3.0})};
      const Id bias = structure_.one_in(3) ? operand(type_) : kAbsent;
      step(softmax(x_, axis, options, {.bias = bias, .mask = structure_.one_in(2) ? operand(kBool) : kAbsent}));
    } else {
      step(softmax(x_, axis, flags));
    }
    Shape inverse(perm.size());
    for (size_t i = 0; i < perm.size(); ++i) inverse[perm[i]] = i;
    if (!perm.empty() && !structure_.one_in(4)) permute(inverse);
  }

  void add_after_softmax() {
    if (structure_.one_in(2)) return step(select(is_nan(x_), number(structure_.pick({0, 0, 0, 1})), x_));
    structure_.one_in(2) ? add_reshape() : static_cast<void>(add_transpose());
  }

  void finish() {
    const size_t choice = structure_.below(8);
    if (choice == 0) x_ = logarithm_ = log(x_);
    if (choice == 1) x_ = convert(x_, {structure_.pick({kF16, kBF16, kF32})});
    if (choice == 2) x_ = convert(x_, {kQU8, 1.0F / 256});
    if (choice == 3) x_ = logsumexp(x_, structure_.between(0, rank() - 1));
    if (choice == 4 && type_ != kF64 && !varies_.back()) {
      x_ = top_k(x_, 1 + structure_.below(shape().back()), structure_.pick({0, SMX_FLAG_RENORMALIZE}));
    }
    output(x_);
  }

  Random structure_, inputs_;
  smx_datatype type_;
  double tolerance_;
  Id x_ = kAbsent, logarithm_ = kAbsent;
  // Which of the current value's dimensions come from the second seed.
  std::vector<bool> varies_;
};

TEST(RandomGraphs, FusedUnfusedAndReferenceAgree) {
  const ThreadExecutor executor(3);
  std::map<std::string, int> sightings = {{"scale=", 0},        {"soft_cap=", 0},     {"bias=%", 0}, {"=add", 0},
                                          {"=fill_before", 0},  {"=fill ", 0},        {"causal", 0}, {" log", 0},
                                          {"nan_rows_zero", 0}, {"softmax_top_k", 0}, {"@", 0}};
  for (uint64_t seed = 0; seed < sized(1000, 300); ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed, 0);
    const bool dynamic = seed % 2 != 0;
    Runner fused(graph, 0, dynamic), unfused(graph, SMX_FLAG_NO_OPERATOR_FUSION, dynamic);
    for (auto& [word, count] : sightings) count += fused.dump().find(word) != std::string::npos;
    for (uint64_t round = 0; round < 3; ++round) {
      const RandomGraph resized(seed, round == 0 ? 0 : seed * 3 + round);
      for (Runner* runner : {&unfused, &fused}) {
        SMX_ASSERT_OK(runner->run(resized, round == 1 ? executor.get() : nullptr)) << runner->dump();
        ASSERT_TRUE(resized.agrees_with(*runner)) << "round " << round;
      }
    }
  }
  for (const auto& [word, count] : sightings) EXPECT_GT(count, 0) << "no plan had " << word;
}

}  // namespace
}  // namespace smx::test
