// The microkernels of what follows a softmax, in one compute type. The conventions are those of kernels.h.
#pragma once

#include "src/ukernels/kernels.h"

namespace smx {

// The most lanes in any vector.
constexpr size_t kMaxLanes = 16;
// The most rows that are measured at once.
constexpr size_t kBatchRows = 256;

// A value for each row of a batch. Kernels write whole vectors, from the first row on.
using PerRow = double[kBatchRows + kMaxLanes];

// What one read of a row tells. A fully masked row has -inf, 0 and 0; one with NaN or +inf has NaN in the last two.
struct Measures {
  PerRow max;
  // logsumexp less the maximum.
  PerRow log;
  // The probability of the maximum.
  PerRow share;
};

// Part of a batch of rows, as numbers. The block's lines are rows, or channels if it is columnar.
struct Panel : Block {
  bool is_columnar;
};

// exp(x - max) * scale - spread * weight, where a scale of zero hides any x.
struct Rescaling {
  // For each row. A null `spread` stands for zeros.
  const double *max, *scale, *spread;
  // Numbers, for each channel. Null stands for ones.
  const void* weights;
};

// The logits from `low` to `high`, both included.
struct Interval {
  float low, high;
};

// Logits that were picked out of a row, with their indices.
struct Picks {
  float* values;
  uint32_t* indices;
  size_t count;
};
// How many picks `collect` may make beyond its limit.
constexpr size_t kPickSlack = 4 * kMaxLanes;
// The most picks that `sort` takes, less that slack.
constexpr size_t kSortLength = 1024;
// The most that `select_across` picks from a row.
constexpr size_t kSlots = 16;

// A logit weighs exp((x - max) * slope). With both zero, weighing is counting.
struct Weighting {
  double max, slope;
};
// How many intervals `weigh_nested` takes.
constexpr size_t kNested = 4;

// Kernels that pick logits by size. They exist for f32 alone, and only those that say so allow NaN.
struct SelectionKernels {
  // The least and the largest logit within an interval, or +inf and -inf. A NaN anywhere makes the largest NaN.
  Interval (*extremes)(const float* x, size_t length, Interval within);
  // A value that at least k of the logits reach, and usually not many more.
  float (*floor_of_top)(const float* x, size_t length, size_t k);
  // Appends the logits within an interval until there are `limit` picks, and returns how many logits it went through.
  size_t (*collect)(const float* x, size_t length, size_t first_index, Interval within, size_t limit, Picks& picks);
  // Keeps the k largest, largest first. Equals stay in order.
  void (*sort)(Picks& picks, size_t k);
  // Picks the k largest of each line, into [place * pitch + line] with room for whole vectors. The first is NaN if any
  // logit is. Null where there are no vectors.
  void (*select_across)(const Block& x, size_t k, const Picks& picks, size_t pitch);
  // The weight of the logits within an interval, and within each of several that share their top.
  double (*weigh)(const float* x, size_t length, Weighting weighting, Interval within);
  void (*weigh_nested)(const float* x, size_t length, Weighting weighting, const float (&ascending_lows)[kNested],
                       float high, double (&add_to)[kNested]);
};

struct FusedKernels {
  // These fill in Measures from row `first` on. `measure_packed` takes adjacent rows of up to kPackedVectors, and
  // `measure_across` is quicker for those above half a vector. It and `measure_rows` may be null.
  using Measure = void (*)(const Block& numbers, Measures& measures, size_t first);
  Measure measure_packed, measure_across, measure_rows;
  // The block's lines are channels. `flags` may hold kFlagFold.
  void (*measure_columns)(const Block& numbers, uint32_t flags, Measures& measures, size_t first);
  void (*measure_partial)(const Partial& partial, Measures& measures, size_t first);

  // Writes a block of the same shape, which may be the panel.
  void (*rescale)(const Panel& x, const Rescaling& rescaling, void* output, ptrdiff_t output_stride);
  // Adds factor * weight * (max - x), over the channels, to each row's sum. `weights` is as in Rescaling.
  void (*add_gaps)(const Panel& x, const double* max, const void* weights, double factor, double* sums);
  // Of a positive, normal number. For f64 alone.
  double (*log)(double x);

  SelectionKernels selection;
};

}  // namespace smx
