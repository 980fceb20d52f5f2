// One call of smx_softmax with its tensors, and the verdict of the contract on its result.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>

#include "smxpack.h"
#include "test/support/accuracy.h"
#include "test/support/random.h"
#include "test/support/tensor.h"

namespace smx::test {

inline constexpr uint32_t kPlainAndLog[] = {0, SMX_FLAG_LOG};

class Softmax {
 public:
  // Remembers the input's values, so the output may be the input.
  Softmax(Tensor input_tensor, Tensor output_tensor, uint32_t flags = 0, int32_t along = -1);
  // Between dense tensors of one type. Quantised ones get scales that suit ordinary logits.
  Softmax(smx_datatype type, const Shape& shape, const Values& logits, uint32_t flags = 0, int32_t along = -1);

  // `options` with the optional tensors filled in.
  [[nodiscard]] smx_softmax_options all_options() const;
  [[nodiscard]] smx_status run(const smx_executor* executor = nullptr) const;
  // Whether the output is within bounds, and keeps each promise that is exact.
  [[nodiscard]] testing::AssertionResult verify() const;
  // Runs and verifies.
  [[nodiscard]] testing::AssertionResult check(const smx_executor* executor = nullptr) const;
  // Runs, failing the test if that fails.
  [[nodiscard]] Values result(const smx_executor* executor = nullptr) const;
  [[nodiscard]] std::string description() const;

  Tensor input, output;
  int32_t axis;
  smx_softmax_options options = {};
  std::optional<Tensor> bias, mask, lengths, offsets, sinks;

 private:
  [[nodiscard]] Values logits(double tanh_error) const;
  void apply_bounds(Values& logits) const;
  [[nodiscard]] Reals exact_row(Values row, const Values& sink) const;

  Values input_values_;
};

// Draws a shape, strides, an axis, types, values and every option. It has at most about `max_elements` elements.
Softmax random_softmax(Random& random, size_t max_elements);

}  // namespace smx::test
