// The table of microkernels that each instruction set fills in, and their arguments. Dispatch, tests and benchmarks
// all walk it. Kernels check nothing and allocate nothing, and expect the state that FloatingPointScope sets.
//
// "Elements" have the storage type of the table that a kernel is in. "Numbers" have its compute type, float or double.
// Strides count either. Scalars cross this interface as doubles, which hold both compute types exactly.
#pragma once

#include <cstddef>
#include <cstdint>

#include "smxpack.h"

namespace smx {

// Kernels heed SMX_FLAG_MASKED_ROWS_NAN and these, which no public flag collides with.
// Write past the cache, because the output will not fit in it.
constexpr uint32_t kFlagStream = 0x40000000;
// The slices of Columns are dense, and narrow enough for several channels to share a vector.
constexpr uint32_t kFlagFold = 0x80000000;

// The `packed` kernels take rows of up to this many vectors, and softmax's twice as many of over two lanes.
constexpr size_t kPackedVectors = 8;
// The longest piece of a row that `rpartial` takes.
constexpr size_t kPartialLength = 16384;
// How far ahead to prefetch in a contiguous input.
constexpr size_t kPrefetchBytes = 4096;

// smx_partial for either compute type.
struct Partial {
  double max, exponent, rest, rest_error;
};

// Channels [begin, end) of a row.
struct Range {
  size_t begin, end;

  size_t length() const { return end - begin; }
};

// One row of a `rows` kernel.
struct Row {
  // The first live element.
  const void* input;
  void* output;
  size_t length;
  // How many masked elements to write on each side of the live ones.
  size_t before, after;
  // Where to prefetch from, at the pace at which the input is read.
  const void* ahead;
  // Null, or `length` elements.
  const void* bias;
};

// At least one row, all in place or none. Only softmax reads the other fields and the rows' biases.
struct RowBatch {
  const Row* rows;
  size_t count;
  // Multiplies the input, before the bias is added.
  double scale;
  // Scratch for `terms_capacity` numbers. If any row is longer, each keeps its terms in its output, which must then be
  // of numbers. It may be the output of a row that is not written before the last of these.
  void* terms;
  size_t terms_capacity;
};

// Softmax down the columns of `slices` matrices, each of `channels` lines of `width` adjacent elements.
struct Columns {
  const void* input;
  void* output;
  size_t slices, channels, width;
  ptrdiff_t input_slice_stride, output_slice_stride, input_stride, output_stride;
  // Scratch for `terms_capacity` numbers, aligned to a vector.
  void* terms;
  size_t terms_capacity;
};

// Kernels that read and write one storage type. Outputs may be the inputs.
struct SoftmaxKernels {
  // The three steps that serve any row. The terms are exp(x - max) times a factor that depends only on `max`.
  double (*rmax)(const void* input, size_t length);
  double (*raddstoreexpminusmax)(const void* input, size_t length, double max, void* terms);
  void (*vscale)(const void* terms, size_t length, double sum, void* output);

  // Whole softmaxes at [0] and log-softmaxes at [1]. Each returns whether any row is NaN.
  // `ahead` is null, or what to prefetch in place of the input.
  bool (*packed[2])(const void* input, void* output, size_t rows, size_t channels, const void* ahead, uint32_t flags);

  bool (*rows[2])(const RowBatch& batch, uint32_t flags);
  // Null where the work is staged.
  bool (*columns[2])(const Columns& columns, uint32_t flags);

  // The two passes over a piece of a row whose maximum is assumed to be usual. The first returns the sum of the terms,
  // and stores them unless `terms` is null. If it did, `vscale` gives the same bits as the second.
  double (*raddexp)(const void* input, size_t length, void* terms);
  void (*vexpscale)(const void* input, void* output, size_t length, double sum, uint32_t flags);

  // The two passes over a piece of any row.
  Partial (*rpartial)(const void* input, size_t length);
  void (*normalize[2])(const void* input, void* output, size_t length, const Partial& whole, uint32_t flags);
};

// `rows` lines of `length` numbers.
struct Block {
  void* data;
  size_t rows, length;
  ptrdiff_t row_stride;
};

// The elements that correspond to a Block's.
struct Strided {
  void* data;
  ptrdiff_t row_stride, stride;
};

// x * scale, plus a bias and under a mask if their data is not null. All three have a stride of 1.
struct Combination {
  Strided x, bias, mask;
  double scale;
  smx_mask_mode mask_mode;
  bool mask_inverted;
  // What the mode fills with or adds; -inf to ignore.
  double mask_value;
};

constexpr size_t kDatatypeCount = smx_datatype_bool + 1;

// All that is computed in one type. Arrays are indexed by smx_datatype, with nulls for the types that have no kernel.
struct ComputeKernels {
  size_t lanes, number_size;
  // Whether the kernels heed kFlagStream.
  bool streams;
  SoftmaxKernels softmax[kDatatypeCount];
  // Whatever is not in `softmax` is staged: brought into the compute type a block at a time, and back.
  // block = (from - zero_point) * scale. Float types ignore both.
  void (*load[kDatatypeCount])(const Block& block, const Strided& from, double scale, double zero_point);
  // to = block / scale + zero_point, saturating, with NaN as 0. Float types ignore both, and keep NaN.
  void (*store[kDatatypeCount])(const Block& block, const Strided& to, double scale, double zero_point);
  void (*combine)(const Block& block, const Combination& combination);
  // x = cap * tanh(x * scale).
  void (*soft_cap)(const Block& block, double scale, double cap);
  // Writes -inf outside each row's live channels.
  void (*bound)(const Block& block, const Range* live);
  void (*zero_nans)(const Block& block);
  void (*fill)(void* numbers, size_t length, double value);
  // Whether the sum of `length` terms from `raddexp` proves its assumption right.
  bool (*proves_usual)(double sum, size_t length);
  // The partial result of two pieces together.
  Partial (*merge)(const Partial& a, const Partial& b);
};

}  // namespace smx
