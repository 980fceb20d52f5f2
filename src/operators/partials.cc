// The public calls on partial results.
#include <cmath>

#include "src/operators/logit-rows.h"
#include "src/targets/target.h"

namespace smx {
namespace {

// The tensors that are walked in step with the logits.
constexpr size_t kPartials = 1, kNormalized = 2;
constexpr size_t kPartialFloats = sizeof(smx_partial) / sizeof(float);

Partial widened(const smx_partial& partial) {
  return {partial.max, partial.exponent, partial.rest, partial.rest_error};
}

smx_partial narrowed(const Partial& partial) {
  return {static_cast<float>(partial.max), static_cast<float>(partial.exponent), static_cast<float>(partial.rest),
          static_cast<float>(partial.rest_error)};
}

// Checks a plain array of `count` items, each of `width` floats.
struct FloatArray : Tensor {
  smx_status read(const char* array_name, const void* array, size_t count, size_t width = kPartialFloats) {
    shape[0] = count, shape[1] = width;
    const smx_input argument = {smx_datatype_fp32, 2, shape, array};
    return read_tensor(array_name, &argument, kFloatTypes, *this);
  }

  size_t shape[2];
};

// Plans rows along the last axis, with one partial result for each.
smx_status plan_pieces(const Tensor& logits, const smx_partial* partials, const ptrdiff_t* output_strides,
                       FloatArray& array, LogitRows& rows) {
  const Axes axes = last_axis(logits);
  DimStrides strides = {};
  size_t count = 1;
  for (size_t d = axes.first; d-- > 0; count *= logits.dims[d]) strides[d] = static_cast<ptrdiff_t>(count);
  rows.plan(logits, axes, {strides, output_strides}, false);
  rows.is_columnar = false;
  return array.read("partials", partials, count);
}

void normalize_piece(const LogitRows& rows, const Elements& output, const Place& row, Range range, const Partial& whole,
                     uint32_t flags) {
  const Place first = row.advanced(rows.along(), range.begin);
  const bool is_log = (flags & SMX_FLAG_LOG) != 0;
  const bool is_nan = std::isnan(whole.rest) || (whole.max == -INFINITY && (flags & SMX_FLAG_MASKED_ROWS_NAN) != 0);
  const bool is_zeroed = is_nan && (flags & SMX_FLAG_NAN_ROWS_ZERO) != 0;
  const auto direct = rows.compute->softmax[output.type].normalize[is_log];
  if (direct != nullptr && !is_zeroed && output.type == rows.logits.type && rows.along()[0] == 1 &&
      rows.along()[kNormalized] == 1) {
    return direct(rows.logits.at(first[0]), output.at(first[kNormalized]), range.length(), whole, flags);
  }
  Staging staging;
  const Panel panel = rows.stage(row, 1, range, staging);
  if (is_zeroed) {
    rows.compute->fill(panel.data, panel.length, 0);
  } else {
    rows.compute->softmax[rows.number_type].normalize[is_log](panel.data, panel.data, panel.length, whole, flags);
  }
  rows.store(panel, output, kNormalized, first);
}

}  // namespace
}  // namespace smx

smx_status smx_compute_partials(const smx_input* logits, smx_partial* partials, const smx_executor* executor) {
  using namespace smx;
  Tensor input;
  FloatArray array;
  LogitRows rows;
  SMX_TRY(read_tensor("logits", logits, kNarrowFloatTypes, input));
  SMX_TRY(plan_pieces(input, partials, nullptr, array, rows));
  SMX_TRY(check_apart(input, array));
  SMX_TRY(check_executor(executor));
  rows.share_batches(executor, [&](Place place, size_t count, const smx_executor* within) {
    for (; count != 0; --count, place = place.advanced(rows.down())) {
      partials[place[kPartials]] = narrowed(rows.partial(place, within));
    }
  });
  return smx_status_success;
}

smx_status smx_merge_partials(size_t count, smx_partial* partials, const smx_partial* others) {
  using namespace smx;
  FloatArray written, read;
  SMX_TRY(written.read("partials", partials, count));
  SMX_TRY(read.read("others", others, count));
  SMX_TRY(check_apart_or_in_place(read, written));
  const auto merge = chosen_target().f32.merge;
  const FloatingPointScope scope;
  for (size_t i = 0; i < count; ++i) partials[i] = narrowed(merge(widened(partials[i]), widened(others[i])));
  return smx_status_success;
}

smx_status smx_partials_logsumexp(size_t count, const smx_partial* partials, float* output) {
  using namespace smx;
  FloatArray read, written;
  SMX_TRY(read.read("partials", partials, count));
  SMX_TRY(written.read("output", output, count, 1));
  SMX_TRY(check_apart(read, written));
  const auto measure = chosen_target().fused_f32.measure_partial;
  const FloatingPointScope scope;
  Measures measures;
  for (size_t i = 0; i < count; ++i) {
    const float max = partials[i].max;
    measure(widened(partials[i]), measures, 0);
    output[i] = std::isfinite(max) ? static_cast<float>(max + measures.log[0]) : max;
  }
  return smx_status_success;
}

smx_status smx_normalize(const smx_input* logits, const smx_partial* partials, const smx_output* output, uint32_t flags,
                         const smx_executor* executor) {
  using namespace smx;
  Tensor input, written;
  FloatArray array;
  LogitRows rows;
  SMX_TRY(check_flags(flags, kRowFlags));
  SMX_TRY(read_tensor("logits", logits, kNarrowFloatTypes, input));
  SMX_TRY(read_tensor("output", output, kNarrowFloatTypes, written));
  SMX_TRY(check_shape(written, input.dims, "logits"));
  SMX_TRY(check_apart_or_in_place(input, written));
  SMX_TRY(plan_pieces(input, partials, written.strides, array, rows));
  SMX_TRY(check_apart(array, written));
  SMX_TRY(check_executor(executor));
  const size_t length = rows.channels.count();
  if (length == 0) return smx_status_success;
  rows.share_batches(executor, [&](Place place, size_t count, const smx_executor* within) {
    for (; count != 0; --count, place = place.advanced(rows.down())) {
      const auto write = [&](size_t first, size_t piece) {
        normalize_piece(rows, written, place, {first, first + piece}, widened(partials[place[kPartials]]), flags);
      };
      length <= rows.capacity() ? write(0, length) : write_in_pieces(length, rows.capacity(), within, write);
    }
  });
  return smx_status_success;
}
