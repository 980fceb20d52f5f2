// Drawing a token from one row.
#pragma once

#include "src/operators/selection.h"

namespace smx {

struct Draw {
  size_t token;
  double log_probability;
};

// For a row with no NaN whose largest logit, `max`, is finite, and for arguments that have been checked.
Draw draw_token(const Sequence& row, float max, double uniform, double temperature, const smx_sample_options& filters);

}  // namespace smx
