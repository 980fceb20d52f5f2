// The public calls for a softmax with top-k. The logits are ranked, and only the k that win become probabilities.
#include "src/operators/element.h"
#include "src/operators/planned-operator.h"
#include "src/operators/selection.h"

namespace smx {
namespace {

constexpr uint32_t kTopKFlags = SMX_FLAG_RENORMALIZE | SMX_FLAG_MASKED_ROWS_NAN;

class TopK {
 public:
  static constexpr char kMaker[] = "smx_create_softmax_top_k";

  smx_status read(uint32_t flags, const smx_input* logits_argument, const smx_output* probabilities_argument,
                  const smx_output* indices_argument) {
    Tensor logits, probabilities, indices;
    SMX_TRY(check_flags(flags, kTopKFlags));
    SMX_TRY(read_tensor("logits", logits_argument, kNarrowFloatTypes, logits));
    SMX_TRY(read_tensor("probabilities", probabilities_argument, kNarrowFloatTypes, probabilities));
    SMX_TRY(read_tensor("indices", indices_argument, kIndexTypes, indices));
    const Axes axes = last_axis(logits);
    k_ = probabilities.dims.empty() ? 1 : probabilities.dims.back();
    size_t dims[SMX_MAX_TENSOR_DIMS];
    for (size_t d = 0; d < axes.last; ++d) dims[d] = axes.contains(d) ? k_ : logits.dims[d];
    SMX_TRY(check_shape(probabilities, {dims, axes.last}, "logits"));
    SMX_TRY(check_shape(indices, probabilities.dims, "probabilities"));
    SMX_TRY(check_index_range(logits, indices));
    SMX_TRY(check_apart(logits, probabilities));
    SMX_TRY(check_apart(logits, indices));
    SMX_TRY(check_apart(probabilities, indices));
    rows_.plan(logits, axes, {probabilities.strides, indices.strides}, false);
    rows_.is_columnar = false;
    SMX_REQUIRE(k_ <= rows_.channels.count(), "probabilities: k is %zu, but a row has only %zu logits", k_,
                rows_.channels.count());
    probabilities_ = probabilities, indices_ = indices, flags_ = flags;
    return smx_status_success;
  }

  smx_status run(const smx_executor* executor) const {
    SMX_TRY(check_executor(executor));
    if (k_ == 0) return smx_status_success;
    rows_.share_batches(executor, [&](const Place& place, size_t count, const smx_executor* within) {
      Measures measures;
      if (!renormalizes()) rows_.measure(place, count, within, measures);
      selects_across(count) ? run_across(place, count, measures) : run_along(place, count, measures);
    });
    return smx_status_success;
  }

 private:
  // The tensors that are walked in step with the logits.
  static constexpr size_t kProbabilities = 1, kIndices = 2;

  bool renormalizes() const { return (flags_ & SMX_FLAG_RENORMALIZE) != 0; }

  // Both ways give the same bits, so the choice may depend on the number of rows.
  bool selects_across(size_t count) const {
    const size_t lanes = rows_.compute->lanes, channels = rows_.channels.count();
    return rows_.fused->selection.select_across != nullptr && k_ <= kSlots && channels * lanes <= rows_.capacity() &&
           channels * k_ <= 192 * std::min(count, lanes);
  }

  // Settles what a row's largest logit gets. To renormalise takes no sum over the row, and only that logit is known.
  void settle_share(Measures& measures, size_t row, float max) const {
    if (renormalizes()) {
      measures.max[row] = max;
      measures.share[row] = max == -INFINITY ? 0 : max < INFINITY ? 1 : NAN;
    }
    if (measures.share[row] == 0 && (flags_ & SMX_FLAG_MASKED_ROWS_NAN) != 0) measures.share[row] = NAN;
  }

  void store_probabilities(const Block& block, const Place& place) const {
    const Strided to = {probabilities_.at(place[kProbabilities]), rows_.down()[kProbabilities],
                        rows_.along()[kProbabilities]};
    rows_.compute->store[probabilities_.type](block, to, 1, 0);
  }

  // Finishes `count` places of a row from `first` on, whose picks are `pitch` apart, and returns the last probability.
  // No probability may exceed the one before, which exp's rounding alone does not ensure.
  float finish_places(const Place& row, size_t first, const Picks& picks, size_t pitch, double factor, float before,
                      float* probabilities) const {
    const Elements indices = indices_;
    const ptrdiff_t offset = row[kIndices], stride = rows_.along()[kIndices];
    const bool is_nan = std::isnan(picks.values[0]);
    for (size_t i = 0; i < picks.count; ++i) {
      probabilities[i] = before = std::min(static_cast<float>(picks.values[i * pitch] * factor), before);
      set_index(indices, offset + static_cast<ptrdiff_t>(first + i) * stride,
                is_nan ? first + i : picks.indices[i * pitch]);
    }
    return before;
  }

  static double add_up(const Picks& picks, size_t pitch, double sum) {
    for (size_t i = 0; i < picks.count; ++i) sum += picks.values[i * pitch];
    return sum;
  }
  static double inverse_of(double sum) { return sum != 0 ? 1 / sum : 0; }

  // Short rows, one to a lane.
  [[gnu::noinline]] void run_across(Place place, size_t count, Measures& measures) const {
    constexpr size_t kPitch = 64;
    const size_t channels = rows_.channels.count();
    const size_t most = std::min(kPitch, rows_.capacity() / channels & (0 - rows_.compute->lanes));
    Staging staging;
    PickBuffer<kSlots * kPitch> picks;
    float probabilities[kSlots * kPitch];
    for (size_t first = 0; first < count; first += most) {
      const size_t rows = std::min(most, count - first);
      rows_.fused->selection.select_across(rows_.view(place, rows, {0, channels}, staging), k_, picks, kPitch);
      for (size_t r = 0; flags_ != 0 && r < rows; ++r) settle_share(measures, first + r, picks.values[r]);
      rows_.fused->rescale({{picks.values, k_, rows, kPitch}, true}, {measures.max + first, measures.share + first},
                           picks.values, kPitch);
      const Place start = place;
      for (size_t r = 0; r < rows; ++r, place = place.advanced(rows_.down())) {
        const Picks own = {picks.values + r, picks.indices + r, k_};
        const double factor = renormalizes() ? inverse_of(add_up(own, kPitch, 0)) : 1;
        finish_places(place, 0, own, kPitch, factor, 1, probabilities + r * k_);
      }
      store_probabilities({probabilities, rows, k_, static_cast<ptrdiff_t>(k_)}, start);
    }
  }

  // Calls body(first place) each time `picks` holds the next of a row's k places, as multiples of its share.
  template <class Body>
  void for_each_round(const Sequence& row, const Rescaling& rescaling, PickBuffer<kSortLength>& picks,
                      const Body& body) const {
    Rank last = {};
    for (size_t first = 0; first < k_; first += Sequence::kMaxLeaders) {
      const size_t count = std::min(Sequence::kMaxLeaders, k_ - first);
      if (std::isnan(*rescaling.scale)) {
        std::fill_n(picks.values, picks.count = count, NAN);
      } else {
        row.leaders(count, first != 0 ? &last : nullptr, picks);
        last = {picks.values[count - 1], picks.indices[count - 1]};
        rows_.fused->rescale({{picks.values, 1, count, 0}, false}, rescaling, picks.values, 0);
      }
      body(first);
    }
  }

  // Any rows, one at a time.
  [[gnu::noinline]] void run_along(Place place, size_t count, Measures& measures) const {
    Staging staging;
    PickBuffer<kSortLength> picks;
    for (size_t r = 0; r < count; ++r, place = place.advanced(rows_.down())) {
      const Sequence row(rows_, place, staging);
      settle_share(measures, r, renormalizes() ? row.extremes(kAnyLogit).high : 0);
      const Rescaling rescaling = {measures.max + r, measures.share + r};
      const bool is_one_round = k_ <= Sequence::kMaxLeaders;
      double sum = renormalizes() ? 0 : 1;
      const auto add_round = [&](size_t) { sum = add_up(picks, 1, sum); };
      if (renormalizes() && !is_one_round) for_each_round(row, rescaling, picks, add_round);
      float before = 1;
      for_each_round(row, rescaling, picks, [&](size_t first) {
        if (renormalizes() && is_one_round) add_round(first);
        before = finish_places(place, first, picks, 1, inverse_of(sum), before, picks.values);
        store_probabilities({picks.values, 1, picks.count, 0}, place.advanced(rows_.along(), first));
      });
    }
  }

  LogitRows rows_;
  Elements probabilities_, indices_;
  size_t k_;
  uint32_t flags_;
};

}  // namespace
}  // namespace smx

smx_status smx_softmax_top_k(const smx_input* logits, const smx_output* probabilities, const smx_output* indices,
                             uint32_t flags, const smx_executor* executor) {
  return smx::plan_and_run<smx::TopK>(executor, flags, logits, probabilities, indices);
}

smx_status smx_create_softmax_top_k(uint32_t flags, smx_operator_t* op_out) {
  return smx::create_operator<smx::PlannedOperator<smx::TopK>>(flags, smx::kTopKFlags, op_out);
}

smx_status smx_setup_softmax_top_k(smx_operator_t op, const smx_input* logits, const smx_output* probabilities,
                                   const smx_output* indices) {
  return smx::set_up_plan<smx::TopK>(op, logits, probabilities, indices);
}
