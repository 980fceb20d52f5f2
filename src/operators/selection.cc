#include "src/operators/selection.h"

#include "src/operators/element.h"

namespace smx {

float next_above(float x) {
  if (x == 0) x = 0;
  const auto bits = __builtin_bit_cast(int32_t, x);
  // The CPU must make this comparison, for the compiler does not know whether it flushes.
  const volatile float next = __builtin_bit_cast(float, bits < 0 ? bits - 1 : bits + 1);
  return next == x ? FLT_MIN : next;
}

template <class Body>
void Sequence::for_each_run(Range range, const Body& body) const {
  // A float counts exactly only so far.
  constexpr size_t kLongestRun = size_t{1} << 20;
  const bool is_direct = logits_.type == smx_datatype_fp32 && stride_ == 1;
  const size_t most = is_direct ? kLongestRun : Staging::kBytes / sizeof(float);
  for (size_t length = 0; range.begin < range.end; range.begin += length) {
    length = std::min(most, range.length());
    std::byte* x = logits_.at(static_cast<ptrdiff_t>(range.begin) * stride_);
    if (!is_direct) rows_->compute->load[logits_.type]({staging_->bytes, 1, length, 0}, {x, 0, stride_}, 1, 0);
    if (!body(reinterpret_cast<const float*>(is_direct ? x : staging_->bytes), length, range.begin)) return;
  }
}

float Sequence::at(size_t index) const {
  return static_cast<float>(float_at(logits_, static_cast<ptrdiff_t>(index) * stride_));
}

Interval Sequence::extremes(Interval within) const {
  Interval all = {INFINITY, -INFINITY};
  for_each_run(whole(), [&](const float* x, size_t length, size_t) {
    const Interval own = kernels().extremes(x, length, within);
    all = {std::min(all.low, own.low), own.high <= all.high ? all.high : own.high};
    return !std::isnan(all.high);
  });
  return all;
}

double Sequence::weigh(Range range, Weighting weighting, Interval within) const {
  double total = 0;
  for_each_run(range, [&](const float* x, size_t length, size_t) {
    total += kernels().weigh(x, length, weighting, within);
    return true;
  });
  return total;
}

void Sequence::weigh_nested(Weighting weighting, const float (&lows)[kNested], float high,
                            double (&weights)[kNested]) const {
  std::fill_n(weights, kNested, 0);
  for_each_run(whole(), [&](const float* x, size_t length, size_t) {
    kernels().weigh_nested(x, length, weighting, lows, high, weights);
    return true;
  });
}

bool Sequence::collect(Range range, Interval within, size_t limit, Picks& picks) const {
  for_each_run(range, [&](const float* x, size_t length, size_t first) {
    kernels().collect(x, length, first, within, limit, picks);
    return picks.count < limit;
  });
  return picks.count < limit;
}

// Whenever enough picks have gathered, the best k stay, and later logits must beat the last of those.
void Sequence::leaders(size_t k, const Rank* after, PickBuffer<kSortLength>& picks) const {
  constexpr size_t kFloorSample = 4096;
  const size_t limit = std::max<size_t>(2 * k, 32);
  Interval within = kAnyLogit;
  const auto scan = [&](const float* x, size_t length, size_t first) {
    if (first == 0 && after == nullptr) within.low = kernels().floor_of_top(x, std::min(length, kFloorSample), k);
    for (size_t done = 0; done < length;) {
      done += kernels().collect(x + done, length - done, first + done, within, limit, picks);
      if (picks.count < limit) break;
      kernels().sort(picks, k);
      within.low = next_above(picks.values[k - 1]);
    }
    return true;
  };
  picks.count = 0;
  const size_t split = after != nullptr ? after->index + 1 : 0;
  if (after != nullptr) {
    within.high = next_below(after->value);
    for_each_run({0, split}, scan);
    within.high = after->value;
  }
  for_each_run({split, length_}, scan);
  kernels().sort(picks, k);
}

smx_status check_index_range(const Tensor& logits, const Tensor& indices) {
  const size_t length = logits.dims.empty() ? 1 : logits.dims.back();
  const size_t most = indices.type == smx_datatype_int32 ? INT32_MAX : UINT32_MAX;
  SMX_CHECK(length <= most, smx_status_unsupported_parameter, "logits: a row has %zu elements, but %s of %s allow %zu",
            length, indices.name, type_name(indices.type), most);
  return smx_status_success;
}

}  // namespace smx
