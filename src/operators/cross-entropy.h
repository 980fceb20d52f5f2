// A cross-entropy call with its arguments checked.
#pragma once

#include "src/operators/logit-rows.h"

namespace smx {

struct CrossEntropy {
  static constexpr char kMaker[] = "smx_create_cross_entropy";
  // The tensors that are walked in step with the logits.
  static constexpr size_t kTargets = 1, kLoss = 2, kGradient = 3;

  LogitRows rows;
  Elements targets, loss, gradient, weights;
  ptrdiff_t weights_stride;
  smx_reduction reduction;
  bool has_ignore_index;
  int64_t ignore_index;
  double smoothing;

  smx_status read(uint32_t flags, const smx_input* logits_argument, const smx_input* targets_argument,
                  const smx_output* loss_argument, const smx_output* gradient_argument, int32_t axis,
                  const smx_cross_entropy_options* options);
  smx_status run(const smx_executor* executor) const;
};

}  // namespace smx
