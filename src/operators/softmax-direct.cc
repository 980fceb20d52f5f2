// The routes on which kernels read and write the caller's memory.
#include "src/operators/long-row.h"
#include "src/operators/softmax-routes.h"

namespace smx {
namespace {

void run_long_row(const SoftmaxPlan& plan, const Position& position, Range live, const smx_executor* executor) {
  const size_t size = type_size(plan.operands[kInput].type);
  const std::byte* input = plan.at(kInput, position) + live.begin * size;
  std::byte* output = plan.at(kOutput, position) + live.begin * size;
  const Partial whole = measure_in_pieces(
      *plan.compute, live.length(), kPartialLength, executor,
      [&](size_t first, size_t count) { return plan.kernels->rpartial(input + first * size, count); });
  write_in_pieces(live.length(), 4 * kPartialLength, executor, [&](size_t first, size_t count) {
    plan.kernels->normalize[plan.is_log()](input + first * size, output + first * size, count, whole, plan.flags);
  });
  if (plan.is_bounded()) fill_masked_sides(plan, position, live, whole);
}

// Collects rows for the `rows` kernel, and finds room for their terms.
class RowQueue {
 public:
  // `spare` is room for the terms of any row that is written no sooner than the last, or null.
  RowQueue(const SoftmaxPlan& plan, void* spare) : plan_(plan), spare_(spare) {}  // NOLINT(*-member-init)

  // Terms that do not fit on the stack wait in the output, if that has their type.
  size_t longest() const {
    return plan_.is_log() || type_size(plan_.operands[kOutput].type) == plan_.compute->number_size ? kLongRow
                                                                                                   : capacity_;
  }

  void add(const std::byte* input, std::byte* output, size_t length, size_t before, size_t after, ptrdiff_t ahead) {
    void* terms = length <= capacity_ ? terms_ : spare_ != nullptr ? spare_ : output;
    rows_[count_++] = {input, output, terms, length, before, after, ahead_of(input, ahead)};
    if (count_ == std::size(rows_)) flush();
  }

  void flush() {
    if (count_ == 0) return;
    const FloatingPointScope scope;
    plan_.kernels->rows[plan_.is_log()](rows_, count_, plan_.flags);
    count_ = 0;
  }

 private:
  alignas(64) std::byte terms_[40 << 10];
  Row rows_[64];
  const SoftmaxPlan& plan_;
  void* spare_;
  size_t count_ = 0, capacity_ = sizeof(terms_) >> (plan_.compute->number_size == 4 ? 2 : 3);
};

}  // namespace

void run_rows(const SoftmaxPlan& plan, const Position& position, size_t count, const smx_executor* executor) {
  const Position& strides = plan.rows.innermost().strides;
  const size_t channels = plan.channels.count(), size = type_size(plan.operands[kInput].type);
  const ptrdiff_t input_stride = strides[kInput] * static_cast<ptrdiff_t>(size);
  const ptrdiff_t output_stride = strides[kOutput] * static_cast<ptrdiff_t>(size);
  const std::byte* input = plan.at(kInput, position);
  std::byte* output = plan.at(kOutput, position);
  const bool is_bounded = plan.is_bounded();
  const bool skips_input = is_bounded || input_stride != static_cast<ptrdiff_t>(channels * size);
  const ptrdiff_t ahead = skips_input && channels * size <= 8 * kPrefetchBytes ? input_stride : kPrefetchBytes;
  // Terms kept in each row's own output would draw all of it into the cache. The last row's can serve every row.
  const bool has_spare = (plan.flags & kFlagStream) != 0 && !is_bounded;
  RowQueue queue(plan, has_spare ? output + static_cast<ptrdiff_t>(count - 1) * output_stride : nullptr);
  const size_t longest = queue.longest();
  for (size_t r = 0; r < count; ++r) {
    const Range live = is_bounded ? plan.live_range(position.advanced(strides, r)) : Range{0, channels};
    if (live.length() > longest) {
      run_long_row(plan, position.advanced(strides, r), live, executor);
      continue;
    }
    const auto row = static_cast<ptrdiff_t>(r);
    queue.add(input + row * input_stride + live.begin * size, output + row * output_stride + live.begin * size,
              live.length(), live.begin, channels - live.end, ahead);
  }
  queue.flush();
}

void run_sequences(const SoftmaxPlan& plan, const Position& position, Range sequences, const smx_executor* executor) {
  const size_t size = type_size(plan.operands[kInput].type);
  const std::byte* input = plan.at(kInput, position);
  std::byte* output = plan.at(kOutput, position);
  RowQueue queue(plan, nullptr);
  const size_t longest = queue.longest();
  for (size_t s = sequences.begin, begin = plan.offset(s), end = 0; s < sequences.end; ++s, begin = end) {
    end = plan.offset(s + 1);
    if (end - begin > longest) {
      run_long_row(plan, position, {begin, end}, executor);
    } else if (end != begin) {
      queue.add(input + begin * size, output + begin * size, end - begin, 0, 0, kPrefetchBytes);
    }
  }
  queue.flush();
}

void run_columns(const SoftmaxPlan& plan, const Position& position, size_t slices, size_t width) {
  alignas(64) std::byte terms[40 << 10];
  const Position &across = plan.rows.innermost().strides, &down = plan.channels.innermost().strides;
  const FloatingPointScope scope;
  plan.kernels->columns[plan.is_log()](
      {plan.at(kInput, position), plan.at(kOutput, position), slices, plan.channels.count(), width, across[kInput],
       across[kOutput], down[kInput], down[kOutput], terms, sizeof(terms) / plan.compute->number_size},
      plan.flags);
}

}  // namespace smx
