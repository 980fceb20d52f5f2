// The routes on which kernels read and write the caller's memory.
#include "src/operators/softmax-routes.h"
#include "src/platform/floating-point.h"

namespace smx {
namespace {

constexpr size_t kTermsBytes = 40 << 10;

// Collects rows for the `rows` kernel.
class RowQueue {
 public:
  explicit RowQueue(const SoftmaxPlan& plan)  // NOLINT(*-member-init)
      : plan_(plan), batch_{rows_, 0, plan.scale, terms_, numbers_in(plan, kTermsBytes)} {}

  // Offers other room for the terms, in case it is larger.
  void offer(void* terms, size_t capacity) {
    if (capacity > batch_.terms_capacity) batch_.terms = terms, batch_.terms_capacity = capacity;
  }

  // A row for the caller to fill in.
  Row& add() {
    if (batch_.count == std::size(rows_)) flush();
    return rows_[batch_.count++];
  }

  void flush() {
    if (batch_.count == 0) return;
    const FloatingPointScope scope;
    plan_.kernels->rows[plan_.is_log()](batch_, plan_.flags);
    batch_.count = 0;
  }

 private:
  alignas(64) std::byte terms_[kTermsBytes];
  Row rows_[128];
  const SoftmaxPlan& plan_;
  RowBatch batch_;
};

}  // namespace

size_t longest_direct_row(const SoftmaxPlan& plan) {
  // Terms that do not fit on the stack wait in the output, if that has their type.
  const bool has_room = plan.is_log() || type_size(plan.operands[kOutput].type) == plan.compute->number_size;
  return has_room ? kLongRow : numbers_in(plan, kTermsBytes);
}

void run_rows(const SoftmaxPlan& plan, const Position& position, size_t count, const smx_executor* executor) {
  const Position& strides = plan.rows.innermost().strides;
  const size_t channels = plan.channels.count(), size = type_size(plan.operands[kInput].type);
  const ptrdiff_t input_stride = strides[kInput] * static_cast<ptrdiff_t>(size);
  const ptrdiff_t output_stride = strides[kOutput] * static_cast<ptrdiff_t>(size);
  const std::byte* input = plan.at(kInput, position);
  std::byte* output = plan.at(kOutput, position);
  const std::byte* bias = plan.has(kBias) ? plan.at(kBias, position) : nullptr;
  const ptrdiff_t bias_stride = strides[kBias] * static_cast<ptrdiff_t>(size);
  const bool is_bounded = plan.is_bounded();
  const bool skips_input = is_bounded || input_stride != static_cast<ptrdiff_t>(channels * size);
  const ptrdiff_t ahead = skips_input && channels * size <= 4 * kPrefetchBytes ? input_stride : kPrefetchBytes;
  // Terms kept in each row's own output would draw all of it into the cache. The last row's can serve every row.
  RowQueue queue(plan);
  if ((plan.flags & kFlagStream) != 0 && !is_bounded && size == plan.compute->number_size) {
    queue.offer(output + static_cast<ptrdiff_t>(count - 1) * output_stride, channels);
  }
  const size_t longest = longest_direct_row(plan);
  for (size_t r = 0; r < count; ++r) {
    const Range live = is_bounded ? plan.live_range(position, r) : Range{0, channels};
    if (live.length() > longest) {
      run_long_row(plan, position.advanced(strides, r), live, executor);
      continue;
    }
    const auto row = static_cast<ptrdiff_t>(r);
    const std::byte* x = input + row * input_stride + live.begin * size;
    queue.add() = {x,
                   output + row * output_stride + live.begin * size,
                   live.length(),
                   live.begin,
                   channels - live.end,
                   ahead_of(x, ahead),
                   bias != nullptr ? bias + row * bias_stride + live.begin * size : nullptr};
  }
  queue.flush();
}

void run_sequences(const SoftmaxPlan& plan, const Position& position, Range sequences, const smx_executor* executor) {
  const size_t size = type_size(plan.operands[kInput].type);
  const std::byte* input = plan.at(kInput, position);
  std::byte* output = plan.at(kOutput, position);
  RowQueue queue(plan);
  const size_t longest = longest_direct_row(plan);
  for (size_t s = sequences.begin, begin = plan.offset(s), end = 0; s < sequences.end; ++s, begin = end) {
    end = plan.offset(s + 1);
    if (end - begin > longest) {
      run_long_row(plan, position, {begin, end}, executor);
    } else if (end != begin) {
      const std::byte* x = input + begin * size;
      queue.add() = {x, output + begin * size, end - begin, 0, 0, ahead_of(x, kPrefetchBytes), nullptr};
    }
  }
  queue.flush();
}

void run_columns(const SoftmaxPlan& plan, const Position& position, size_t slices, size_t width) {
  alignas(64) std::byte terms[32 << 10];
  const Position &across = plan.rows.innermost().strides, &down = plan.channels.innermost().strides;
  const FloatingPointScope scope;
  plan.kernels->columns[plan.is_log()](
      {plan.at(kInput, position), plan.at(kOutput, position), slices, plan.channels.count(), width, across[kInput],
       across[kOutput], down[kInput], down[kOutput], terms, numbers_in(plan, sizeof(terms))},
      plan.flags);
}

}  // namespace smx
