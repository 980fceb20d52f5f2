// A graph for tests. Each node is worked out as it is added, plainly and with its result rounded to its type, so the
// model knows what a runtime should give.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "smxpack.h"
#include "test/support/reference.h"
#include "test/support/tensor.h"

namespace smx::test {

using Id = uint32_t;
inline constexpr Id kAbsent = SMX_INVALID_VALUE_ID;
using Subgraph = std::unique_ptr<smx_subgraph, decltype(&smx_delete_subgraph)>;

// The type of a node's result; by default, that of its first number.
struct As {
  smx_datatype type = smx_datatype_invalid;
  float scale = 1;
  int32_t zero_point = 0;
};

struct SoftmaxOperands {
  Id bias = kAbsent, mask = kAbsent, lengths = kAbsent, offsets = kAbsent, sinks = kAbsent;
};

class Model {
 public:
  Id input(const Tensor& tensor);
  Id constant(const Tensor& tensor);
  Id scalar(double number, smx_datatype type = kF32) { return constant(Tensor::of(type, {}, {number})); }
  Id output(Id id);

  Id arithmetic(smx_node_type type, Id a, Id b, As as = {}, float min = -kInf, float max = kInf);
  Id add(Id a, Id b) { return arithmetic(smx_node_type_add, a, b); }
  Id subtract(Id a, Id b) { return arithmetic(smx_node_type_subtract, a, b); }
  Id multiply(Id a, Id b) { return arithmetic(smx_node_type_multiply, a, b); }
  Id divide(Id a, Id b) { return arithmetic(smx_node_type_divide, a, b); }
  Id select(Id condition, Id if_true, Id if_false, As as = {});
  Id is_nan(Id x);
  Id tanh(Id x, As as = {});
  Id log(Id x, As as = {});
  Id convert(Id x, As as);
  Id reshape(Id x, const Shape& new_shape);
  Id transpose(Id x, const Shape& perm);
  Id softmax(Id x, int32_t axis = -1, uint32_t flags = 0, As as = {});
  Id logsumexp(Id x, int32_t axis = -1, uint32_t flags = 0);
  // These return the first output; the second has the next id.
  Id top_k(Id x, size_t k, uint32_t flags = 0, smx_datatype index_type = kI32);
  // These two take their results from the stateless calls, which have tests of their own.
  Id softmax(Id x, int32_t axis, smx_softmax_options options, SoftmaxOperands operands);
  Id cross_entropy(Id logits, Id targets, Id weights, int32_t axis, smx_cross_entropy_options options,
                   bool with_gradient);

  [[nodiscard]] const Tensor& tensor(Id id) const { return values_[id].tensor; }
  // A node's result before it was rounded.
  [[nodiscard]] const Reals& exact(Id id) const { return values_[id].exact; }
  [[nodiscard]] std::vector<Id> externals(uint32_t flag) const;

  // Defines the nodes last to first, since any order must do. With `dynamic`, only static values get dimensions.
  smx_status define(Subgraph& subgraph, bool dynamic = false) const;

 private:
  struct Entry {
    Tensor tensor;
    Reals exact;
    uint32_t flags;
    bool is_static;
  };
  using Define = std::function<smx_status(smx_subgraph_t, Id output)>;

  Id result(As as, Id like, const Shape& shape, const Reals& exact);
  Id node(Id output, const Define& define);
  Id map(const std::vector<Id>& operands, As as, Id like, const std::function<Real(const Real*)>& function);

  std::vector<Entry> values_;
  std::vector<std::function<smx_status(smx_subgraph_t)>> nodes_;
};

// A runtime whose subgraph is already deleted.
class Runner {
 public:
  Runner() = default;
  explicit Runner(const Model& model, uint32_t flags = 0, bool dynamic = false);

  smx_status create(const Model& model, uint32_t flags = 0, bool dynamic = false);
  // Reshapes for the inputs of `model`, which has the same structure, and sets up with fresh outputs.
  smx_status prepare(const Model& model);
  // Prepares and invokes.
  smx_status run(const Model& model, const smx_executor* executor = nullptr);

  [[nodiscard]] smx_runtime_t get() const { return runtime_.get(); }
  [[nodiscard]] const Tensor& output(Id id) const { return outputs_.at(id); }
  [[nodiscard]] std::string dump() const;
  // The dump without its values, such as "add; softmax(bias) axis=1 log".
  [[nodiscard]] std::string outline() const;

 private:
  // Keeps the static data alive for as long as the runtime.
  Model source_;
  std::unique_ptr<smx_runtime, decltype(&smx_delete_runtime)> runtime_{nullptr, smx_delete_runtime};
  std::map<Id, Tensor> outputs_;
};

// Whether two results differ by rounding alone: NaN and infinities match, and the rest is within `tolerance` times the
// larger of 1 and its size, plus a step if quantised.
testing::AssertionResult agree(const Tensor& got, const Reals& expected, double tolerance);

}  // namespace smx::test
