// Cuts a planned softmax into tasks and sends each down the plan's route.
#include <cmath>

#include "src/operators/long-row.h"
#include "src/operators/softmax-routes.h"

namespace smx {
namespace {

using Route = SoftmaxPlan::Route;

smx_status check_offsets(const SoftmaxPlan& plan) {
  long long previous = 0;
  for (size_t i = 0; i <= plan.sequences; ++i) {
    const long long offset = plan.offsets.index_at(static_cast<ptrdiff_t>(i) * plan.offsets_stride);
    SMX_REQUIRE(offset >= previous, "options->offsets[%zu] is %lld, but must be at least %lld: offsets cannot decrease",
                i, offset, previous);
    SMX_REQUIRE(static_cast<unsigned long long>(offset) <= plan.channels.count(),
                "options->offsets[%zu] is %lld, past the axis's %zu elements", i, offset, plan.channels.count());
    previous = offset;
  }
  return smx_status_success;
}

smx_status check_lengths(const SoftmaxPlan& plan) {
  const ptrdiff_t stride = plan.rows.innermost().strides[kLengths];
  long long wrong = 0;
  plan.rows.for_each_stretch(0, plan.rows.count(), [&](const Position& position, size_t count) {
    for (ptrdiff_t r = 0; r < (stride == 0 ? 1 : static_cast<ptrdiff_t>(count)) && wrong == 0; ++r) {
      const int64_t length = plan.operands[kLengths].index_at(position[kLengths] + r * stride);
      if (static_cast<uint64_t>(length) > plan.channels.count()) wrong = length;
    }
  });
  SMX_REQUIRE(wrong == 0, "options->lengths holds %lld, outside 0 to the axis's %zu elements", wrong,
              plan.channels.count());
  return smx_status_success;
}

void share_packed(const SoftmaxPlan& plan, const smx_executor* executor) {
  // Whole groups of rows keep each task's output as well aligned as the first's.
  constexpr size_t kGroup = 16;
  const size_t rows = plan.rows.count(), channels = plan.channels.count();
  parallel_ranges(executor, (rows + kGroup - 1) / kGroup, rows * channels, [&](size_t begin, size_t end) {
    const FloatingPointScope scope;
    plan.rows.for_each_stretch(
        begin * kGroup, std::min(rows, end * kGroup), [&](const Position& position, size_t count) {
          plan.kernels->packed[plan.is_log()](plan.at(kInput, position), plan.at(kOutput, position), count, channels,
                                              nullptr, plan.flags);
        });
  });
}

void share_rows(const SoftmaxPlan& plan, const smx_executor* executor) {
  const auto run = plan.route == Route::kRows ? run_rows : run_staged_rows;
  const size_t rows = plan.rows.count(), channels = plan.channels.count();
  const bool within_rows = channels > kLongRow && shares_rows(executor, rows);
  parallel_ranges(within_rows ? nullptr : executor, rows, rows * channels, [&](size_t begin, size_t end) {
    plan.rows.for_each_stretch(begin, end, [&](const Position& position, size_t count) {
      run(plan, position, count, within_rows ? executor : nullptr);
    });
  });
}

// Each task gets the sequences that start in its equal share of the elements.
void share_sequences(const SoftmaxPlan& plan, const smx_executor* executor) {
  const auto run = plan.route == Route::kRows ? run_sequences : run_staged_sequences;
  const size_t channels = plan.channels.count(), elements = plan.rows.count() * channels;
  const bool within_rows =
      channels / kLongRow >= plan.sequences && shares_rows(executor, plan.rows.count() * plan.sequences);
  const auto first_from = [&](size_t channel) {
    Range candidates = {0, plan.sequences};
    while (candidates.length() != 0) {
      const size_t middle = candidates.begin + candidates.length() / 2;
      candidates = plan.offset(middle) < channel ? Range{middle + 1, candidates.end} : Range{candidates.begin, middle};
    }
    return candidates.begin;
  };
  parallel_ranges(within_rows ? nullptr : executor, elements, elements, [&](size_t begin, size_t end) {
    for (size_t row = begin / channels; row * channels < end; ++row) {
      const Position position = plan.rows.offsets_of(row);
      const Range share = {begin - std::min(begin, row * channels), std::min(channels, end - row * channels)};
      run(plan, position, {first_from(share.begin), first_from(share.end)}, within_rows ? executor : nullptr);
      const double masked = plan.is_log() ? -INFINITY : 0;
      const size_t first = plan.offset(0), last = plan.offset(plan.sequences);
      if (share.begin < first) fill_output(plan, position, {share.begin, std::min(first, share.end)}, masked);
      if (share.end > last) fill_output(plan, position, {std::max(last, share.begin), share.end}, masked);
    }
  });
}

// Tasks get whole slices, and parts of slices in strips of columns.
void share_columns(const SoftmaxPlan& plan, const smx_executor* executor) {
  constexpr size_t kStrip = 32;
  const auto run = plan.route == Route::kColumns ? run_columns : run_staged_columns;
  const size_t width = plan.inner.size, strips = (width + kStrip - 1) / kStrip, slices = plan.rows.count();
  const auto run_part = [&](size_t slice, size_t first_strip, size_t end_strip) {
    const size_t first = first_strip * kStrip;
    run(plan, plan.rows.offsets_of(slice).advanced(plan.inner.strides, first), 1,
        std::min(width, end_strip * kStrip) - first);
  };
  parallel_ranges(executor, slices * strips, slices * width * plan.channels.count(), [&](size_t begin, size_t end) {
    const size_t first_whole = (begin + strips - 1) / strips, end_whole = end / strips;
    if (first_whole > end_whole) return run_part(end_whole, begin % strips, end % strips);
    if (begin % strips != 0) run_part(first_whole - 1, begin % strips, strips);
    plan.rows.for_each_stretch(first_whole, end_whole,
                               [&](const Position& position, size_t count) { run(plan, position, count, width); });
    if (end % strips != 0) run_part(end_whole, 0, end % strips);
  });
}

}  // namespace

smx_status run_softmax(const SoftmaxPlan& plan, const smx_executor* executor) {
  SMX_TRY(check_executor(executor));
  if (plan.offsets.is_present()) SMX_TRY(check_offsets(plan));
  switch (plan.route) {
    case Route::kNothing:
      break;
    case Route::kPacked:
      share_packed(plan, executor);
      break;
    case Route::kRows:
    case Route::kStagedRows:
      if (plan.has(kLengths)) SMX_TRY(check_lengths(plan));
      (plan.offsets.is_present() ? share_sequences : share_rows)(plan, executor);
      break;
    case Route::kColumns:
    case Route::kStagedColumns:
      share_columns(plan, executor);
      break;
  }
  return smx_status_success;
}

}  // namespace smx
