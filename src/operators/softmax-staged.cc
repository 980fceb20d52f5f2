// The routes that bring the logits into the compute type, a block at a time.
#include <cmath>

#include "src/operators/softmax-routes.h"
#include "src/operators/stager.h"
#include "src/platform/floating-point.h"

namespace smx {
namespace {

constexpr size_t kMaxRows = 64;

// The address of a channel in a later row of the input. It need not be valid, as kernels prefetch from it.
const void* input_ahead(const SoftmaxPlan& plan, const Position& position, size_t rows, size_t channel) {
  const ptrdiff_t offset = position[kInput] + static_cast<ptrdiff_t>(rows) * plan.rows.innermost().strides[kInput] +
                           static_cast<ptrdiff_t>(channel);
  const Elements& input = plan.operands[kInput];
  return ahead_of(input.data, offset * static_cast<ptrdiff_t>(type_size(input.type)));
}

// Short rows go to the `packed` kernel, with -inf outside their bounds and any sink as one more channel.
[[gnu::noinline]] void run_packed_blocks(const SoftmaxPlan& plan, Position position, size_t count) {
  const Position& down = plan.rows.innermost().strides;
  const size_t channels = plan.channels.count(), pitch = channels + (plan.has(kSinks) ? 1 : 0);
  const size_t lanes = plan.compute->lanes, most = Stager::capacity(plan) / pitch / lanes * lanes;
  const bool is_direct =
      writes_directly(plan) && pitch == channels && down[kOutput] == static_cast<ptrdiff_t>(channels);
  const bool reads_directly =
      direct_reader(plan) == plan.kernels && !plan.is_bounded() && down[kInput] == static_cast<ptrdiff_t>(channels);
  const FloatingPointScope scope;
  Stager stager(plan);
  for (size_t rows = 0; count != 0; count -= rows, position = position.advanced(down, rows)) {
    rows = std::min(count, most);
    Block block = {stager.logits(), rows, channels, static_cast<ptrdiff_t>(pitch)};
    if (!reads_directly) stager.load_rows(block, position, {0, channels});
    if (plan.has(kSinks)) load_sinks(plan, {stager.logits(channels), rows, 1, block.row_stride}, position);
    for (size_t first = 0; plan.is_bounded() && first < rows; first += kMaxRows) {
      Range live[kMaxRows];
      const size_t some = std::min(kMaxRows, rows - first);
      for (size_t r = 0; r < some; ++r) live[r] = plan.live_range(position, first + r);
      plan.compute->bound({stager.logits(first * pitch), some, channels, block.row_stride}, live);
    }
    if (is_direct) block.data = plan.at(kOutput, position);
    settle_nans(plan, block,
                plan.kernels->packed[plan.is_log()](reads_directly ? plan.at(kInput, position) : stager.logits(),
                                                    block.data, rows, pitch, input_ahead(plan, position, rows, 0),
                                                    is_direct ? plan.flags : block_flags(plan)));
    if (!is_direct) store_rows(plan, block, position, {0, channels});
  }
}

// Rows that fit in a block go to the `rows` kernel, which skips what is out of bounds.
[[gnu::noinline]] void run_row_blocks(const SoftmaxPlan& plan, Position position, size_t count) {
  const Position& down = plan.rows.innermost().strides;
  const size_t channels = plan.channels.count(), sinks = plan.has(kSinks) ? 1 : 0, size = plan.compute->number_size;
  const size_t aligned = (channels + sinks + plan.compute->lanes - 1) & (0 - plan.compute->lanes);
  const size_t pitch = sinks != 0 ? aligned : channels;
  const size_t most = std::min(kMaxRows, Stager::capacity(plan) / pitch);
  // A sink's result has no place in the output.
  const bool is_direct = writes_directly(plan) && sinks == 0, is_bounded = plan.is_bounded();
  const bool reads_directly = direct_reader(plan) == plan.kernels;
  const FloatingPointScope scope;
  Stager stager(plan);
  Row queue[kMaxRows];
  for (size_t rows = 0; count != 0; count -= rows, position = position.advanced(down, rows)) {
    rows = std::min(count, most);
    const Block results = is_direct ? Block{plan.at(kOutput, position), rows, channels, down[kOutput]}
                                    : Block{stager.logits(), rows, channels, static_cast<ptrdiff_t>(pitch)};
    const auto result_at = [&](size_t r, size_t channel) {
      return static_cast<std::byte*>(results.data) +
             (static_cast<ptrdiff_t>(r) * results.row_stride + static_cast<ptrdiff_t>(channel)) *
                 static_cast<ptrdiff_t>(size);
    };
    Range needed = {channels, 0};
    for (size_t r = 0; r < rows; ++r) {
      const Range live = is_bounded ? plan.live_range(position, r) : Range{0, channels};
      needed = {std::min(needed.begin, live.begin), std::max(needed.end, live.end)};
      queue[r] = {reads_directly ? input_ahead(plan, position, r, live.begin) : stager.logits(r * pitch + live.begin),
                  result_at(r, live.begin),
                  live.length() + sinks,
                  live.begin,
                  channels - live.end,
                  input_ahead(plan, position, rows + r, live.begin)};
    }
    if (!reads_directly) {
      stager.load_rows({stager.logits(needed.begin), rows, needed.length(), static_cast<ptrdiff_t>(pitch)}, position,
                       needed);
    }
    // A sink follows its row's last live logit. Its result then gives way to the masked one that it pushed off the end.
    const auto sink_at = [&](size_t r) { return stager.logits(r * pitch + channels - queue[r].after); };
    for (size_t r = 0; r < rows * sinks; ++r) load_sinks(plan, one_row(sink_at(r), 1), position.advanced(down, r));
    const bool any_nan = plan.kernels->rows[plan.is_log()]({queue, rows, 1, stager.spare(), Stager::capacity(plan)},
                                                           is_direct ? plan.flags : block_flags(plan));
    for (size_t r = 0; r < rows * sinks; ++r)
      std::copy_n(result_at(r, channels), queue[r].after != 0 ? size : 0, sink_at(r));
    settle_nans(plan, results, any_nan);
    if (!is_direct) store_rows(plan, results, position, {0, channels});
  }
}

// As many of `sequences` as fit in a block, at least one. Returns where it stopped.
[[gnu::noinline]] size_t run_sequence_block(const SoftmaxPlan& plan, const Position& position, Range sequences) {
  const FloatingPointScope scope;
  Stager stager(plan);
  Row queue[kMaxRows];
  Range range = {plan.offset(sequences.begin), plan.offset(sequences.begin)};
  size_t rows = 0, s = sequences.begin;
  for (; s < sequences.end && rows < kMaxRows && plan.offset(s + 1) - range.begin <= Stager::capacity(plan); ++s) {
    const size_t length = plan.offset(s + 1) - range.end;
    std::byte* logits = stager.logits(range.length());
    if (length != 0) queue[rows++] = {logits, logits, length, 0, 0, logits};
    range.end += length;
  }
  if (rows == 0) return s;
  const Block block = one_row(stager.logits(), range.length());
  stager.load_rows(block, position, range);
  settle_nans(
      plan, block,
      plan.kernels->rows[plan.is_log()]({queue, rows, 1, stager.spare(), Stager::capacity(plan)}, block_flags(plan)));
  store_rows(plan, block, position, range);
  return s;
}

}  // namespace

void run_staged_rows(const SoftmaxPlan& plan, const Position& position, size_t count, const smx_executor* executor) {
  const size_t channels = plan.channels.count(), pitch = channels + (plan.has(kSinks) ? 1 : 0);
  if (pitch <= plan.longest_packed()) return run_packed_blocks(plan, position, count);
  if (pitch <= Stager::capacity(plan)) return run_row_blocks(plan, position, count);
  for (size_t r = 0; r < count; ++r) {
    const Position row = position.advanced(plan.rows.innermost().strides, r);
    run_long_row(plan, row, plan.live_range(position, r), executor);
  }
}

void run_staged_sequences(const SoftmaxPlan& plan, const Position& position, Range sequences,
                          const smx_executor* executor) {
  while (sequences.length() != 0) {
    const Range first = {plan.offset(sequences.begin), plan.offset(sequences.begin + 1)};
    if (first.length() <= Stager::capacity(plan)) {
      sequences.begin = run_sequence_block(plan, position, sequences);
    } else {
      run_long_row(plan, position, first, executor);
      ++sequences.begin;
    }
  }
}

bool fits_staged_columns(const SoftmaxPlan& plan) {
  const Position &across = plan.rows.innermost().strides, &down = plan.channels.innermost().strides;
  return across[kInput] == 1 && (across[kOutput] == 1 || down[kOutput] != 1) &&
         2 * plan.channels.count() <= Stager::capacity(plan);
}

void run_staged_columns(const SoftmaxPlan& plan, const Position& position, size_t slices, size_t width) {
  const Position &down = plan.channels.innermost().strides, &along = plan.inner.strides,
                 &across = plan.rows.innermost().strides;
  const size_t channels = plan.channels.count(), lanes = plan.compute->lanes, capacity = Stager::capacity(plan);
  const bool reads = !plan.changes_logits() && holds_numbers(plan, kInput, along);
  const bool writes = !reads && holds_numbers(plan, kOutput, along) && (plan.flags & SMX_FLAG_NAN_ROWS_ZERO) == 0;
  // The spare room goes to the tile where no terms need it, or where a tile would otherwise not fill a vector.
  const bool spare_is_free = !plan.has(kBias) && !plan.has(kMask);
  const bool takes_spare =
      spare_is_free && (reads || writes || plan.is_log() || capacity < channels * std::min(lanes, plan.inner.size));
  const size_t fitting = (takes_spare ? 2 : 1) * capacity / channels;
  const size_t tile = fitting >= width ? width : fitting < lanes ? fitting : fitting / lanes * lanes;
  const size_t most_slices = tile == width ? std::max<size_t>(1, capacity / channels / width) : 1;
  // Folding needs dense slices on both sides.
  const auto is_dense = [&](Operand operand) { return down[operand] == static_cast<ptrdiff_t>(plan.inner.size); };
  const bool folds = 2 * plan.inner.size <= lanes && plan.inner.size <= fitting && (!reads || is_dense(kInput)) &&
                     (!writes || is_dense(kOutput));
  // Slices that continue each other are loaded and stored as one.
  const bool slices_continue = Position{}.advanced(down, channels) == across;
  const FloatingPointScope scope;
  Stager stager(plan);
  for (size_t slice = 0, count = 0; slice < slices; slice += count) {
    count = std::min(most_slices, slices - slice);
    for (size_t first = 0; first < width; first += tile) {
      const Position corner = position.advanced(across, slice).advanced(along, first);
      const size_t length = std::min(tile, width - first), together = slices_continue ? count : 1;
      const auto pitch = static_cast<ptrdiff_t>(length), slice_pitch = static_cast<ptrdiff_t>(channels * length);
      const auto for_each_block = [&](const auto& body) {
        for (size_t s = 0; s < count; s += together) {
          body(Block{stager.logits(s * channels * length), together * channels, length, pitch},
               corner.advanced(across, s));
        }
      };
      Columns columns = {
          stager.logits(), stager.logits(),           count, channels, length, slice_pitch, slice_pitch, pitch, pitch,
          stager.spare(),  takes_spare ? 0 : capacity};
      if (reads) {
        columns.input = plan.at(kInput, corner), columns.input_slice_stride = across[kInput],
        columns.input_stride = down[kInput];
      } else {
        for_each_block([&](const Block& block, const Position& at) { stager.load(block, at, down, along); });
      }
      if (writes) {
        columns.output = plan.at(kOutput, corner), columns.output_slice_stride = across[kOutput],
        columns.output_stride = down[kOutput];
      }
      const bool any_nan = plan.kernels->columns[plan.is_log()](columns, block_flags(plan) | (folds ? kFlagFold : 0));
      if (writes) continue;
      settle_nans(plan, one_row(stager.logits(), count * channels * length), any_nan);
      for_each_block([&](const Block& block, const Position& at) { store(plan, block, at, down, along); });
    }
  }
}

void fill_output(const SoftmaxPlan& plan, const Position& position, Range range, double value) {
  constexpr size_t kPiece = 512;
  double numbers[kPiece];
  const FloatingPointScope scope;
  plan.compute->fill(numbers, std::min(kPiece, range.length()), value);
  for (size_t first = range.begin; first < range.end; first += kPiece) {
    const size_t count = std::min(kPiece, range.end - first);
    store_rows(plan, one_row(numbers, count), position, {first, first + count});
  }
}

}  // namespace smx
