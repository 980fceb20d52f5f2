// Each filter keeps the tokens down to some Rank, so filtering is a search for that rank, in passes that weigh the
// logits on either side of a threshold. Once few logits are still in question, they are copied out and searched alone.
#include "src/operators/sampler.h"

#include <bit>

#include "src/targets/target.h"

namespace smx {
namespace {

constexpr Weighting kCounting = {0, 0};
constexpr size_t kAllEquals = UINT32_MAX;

double log_of(double x) { return chosen_target().fused_f64.log(std::max(x, DBL_MIN)); }

// The tokens down to a rank, and no larger than `high`.
struct Kept {
  Rank last;
  float high;

  // Calls body(range, interval) for the parts of a range, on either side of the last token.
  template <class Body>
  void for_each_side(Range range, const Body& body) const {
    const size_t split = last.index < range.end ? std::max(range.begin, last.index + 1) : range.end;
    body(Range{range.begin, split}, Interval{last.value, high});
    if (split != range.end) body(Range{split, range.end}, Interval{next_above(last.value), high});
  }

  double weigh(const Sequence& row, Range range, Weighting weighting) const {
    double weight = 0;
    for_each_side(range, [&](Range side, Interval within) { weight += row.weigh(side, weighting, within); });
    return weight;
  }

  void cut_at(Rank rank) {
    if (rank.value > last.value || (rank.value == last.value && rank.index < last.index)) last = rank;
  }
};

// The cumulative weight of the kept tokens, in index order, known at the ends of a few parts of the row.
class Cumulative {
 public:
  Cumulative(const Sequence& row, const Kept& kept, Weighting weighting)  // NOLINT(*-member-init)
      : row_(row), kept_(kept), weighting_(weighting) {
    divide(row.whole(), INFINITY);
  }

  double total() const { return ends_[parts_]; }

  // The first token at which it exceeds `goal`, or the last that has any weight. This uses the object up.
  size_t locate(double goal) {
    for (;;) {
      size_t part = 0;
      while (ends_[part + 1] <= goal && ends_[part + 1] < total()) ++part;
      const size_t begin = range_.begin + part * step_;
      if (step_ == 1) return begin;
      goal -= ends_[part];
      divide({begin, begin + std::min(step_, range_.end - begin)}, goal);
    }
  }

 private:
  static constexpr size_t kParts = 16;

  void divide(Range range, double enough) {
    range_ = range;
    step_ = std::bit_ceil((range.length() - 1) / kParts + 1);
    ends_[parts_ = 0] = 0;
    for (size_t length = 0; range.length() != 0 && total() <= enough; range.begin += length, ++parts_) {
      length = std::min(step_, range.length());
      ends_[parts_ + 1] = total() + kept_.weigh(row_, {range.begin, range.begin + length}, weighting_);
    }
  }

  const Sequence& row_;
  const Kept& kept_;
  Weighting weighting_;
  Range range_;
  size_t step_, parts_;
  double ends_[kParts + 1];
};

// A search for the rank at which the weight, from the largest logit down, reaches a goal.
struct Search {
  Weighting weighting;
  // Holds the answer's value, or nothing lower is of interest.
  Interval bracket;
  // What the logits within the bracket still have to supply.
  double goal;

  // Shrinks the bracket to the logits that it holds, and returns whether they are all equal.
  bool tighten(const Sequence& row) {
    bracket = row.extremes(bracket);
    return bracket.low == bracket.high;
  }

  // Cuts a tight bracket into equal parts and keeps the right one.
  void narrow(const Sequence& row) {
    const double step = (static_cast<double>(bracket.high) - bracket.low) / (kNested + 1);
    float lows[kNested];
    double weights[kNested];
    for (size_t i = 0; i < kNested; ++i) {
      const auto low = static_cast<float>(bracket.low + step * static_cast<double>(i + 1));
      lows[i] = std::min(std::max(low, next_above(bracket.low)), bracket.high);
    }
    row.weigh_nested(weighting, lows, bracket.high, weights);
    size_t reached = 0;
    while (reached < kNested && weights[reached] >= goal) ++reached;
    if (reached != 0) bracket.low = lows[reached - 1];
    if (reached != kNested) bracket.high = next_below(lows[reached]), goal -= weights[reached];
  }

  // For a bracket of equal logits.
  Rank break_ties(const Sequence& row) const {
    const Kept equals = {{bracket.low, kAllEquals}, bracket.low};
    float value = bracket.low;
    const double each = equals.weigh(row.of({&value, nullptr, 1}), {0, 1}, weighting);
    // The last one needed is the first at which their count reaches the quotient, and so exceeds a little less.
    return {value, Cumulative(row, equals, kCounting).locate(goal / each * (1 - 0x1p-40))};
  }

  [[gnu::noinline]] Rank finish(const Sequence& row) {
    constexpr size_t kFew = 2048;
    PickBuffer<kFew> picks;
    for (; !row.collect(row.whole(), bracket, kFew, picks); picks.count = 0) {
      if (tighten(row)) return break_ties(row);
      narrow(row);
    }
    const Sequence few = row.of(picks);
    while (!tighten(few)) narrow(few);
    const Rank rank = break_ties(few);
    return {rank.value, picks.indices[rank.index]};
  }
};

// The least float that weighs at least `weight`, held within the finite ones up to the maximum.
float least_logit(double weight, Weighting weighting) {
  const double exact = std::clamp<double>(weighting.max + log_of(weight) / weighting.slope, -FLT_MAX, weighting.max);
  const auto nearest = static_cast<float>(exact);
  return nearest < exact ? next_above(nearest) : nearest;
}

// Applies the filters after top-k, and draws.
Draw draw_from(const Sequence& row, Kept kept, Weighting weighting, double uniform, const smx_sample_options& filters) {
  if (filters.top_p != 0 && filters.top_p != 1) {
    const double total = kept.weigh(row, row.whole(), weighting);
    // Tokens that are lighter than this cannot make up what the filter drops, even all together.
    const double lightest = (1 - filters.top_p) * total / static_cast<double>(row.whole().end);
    const Interval bracket = {std::max(kept.last.value, least_logit(lightest, weighting)), kept.high};
    kept.cut_at(Search{weighting, bracket, std::max(filters.top_p * total, 0.5)}.finish(row));
  }
  if (filters.min_p != 0) kept.cut_at({least_logit(filters.min_p, weighting), kAllEquals});
  Cumulative cumulative(row, kept, weighting);
  const double total = cumulative.total();
  const size_t token = cumulative.locate(uniform * total);
  return {token, (row.at(token) - weighting.max) * weighting.slope - log_of(std::max(total, 1.0))};
}

[[gnu::noinline]] Rank last_leader(const Sequence& row, size_t k) {
  PickBuffer<kSortLength> picks;
  row.leaders(k, nullptr, picks);
  return {picks.values[k - 1], picks.indices[k - 1]};
}

}  // namespace

Draw draw_token(const Sequence& row, float max, double uniform, double temperature, const smx_sample_options& filters) {
  PickBuffer<Sequence::kMaxLeaders> picks;
  if (temperature == 0) {
    row.collect(row.whole(), {max, max}, 1, picks);
    return {picks.indices[0], 0};
  }
  const Weighting weighting = {max, std::clamp<double>(1 / temperature, DBL_MIN, FLT_MAX / 2)};
  const Kept live = {{-FLT_MAX, kAllEquals}, max};
  Kept kept = live;
  const size_t k = filters.top_k;
  if (k == 0 || k >= row.whole().end) return draw_from(row, kept, weighting, uniform, filters);
  if (k > Sequence::kMaxLeaders) {
    kept.cut_at(Search{kCounting, {-FLT_MAX, max}, static_cast<double>(k)}.finish(row));
    return draw_from(row, kept, weighting, uniform, filters);
  }
  kept.cut_at(last_leader(row, k));
  kept.for_each_side(row.whole(), [&](Range side, Interval within) { row.collect(side, within, k, picks); });
  const Draw draw = draw_from(row.of(picks), live, weighting, uniform, filters);
  return {picks.indices[draw.token], draw.log_probability};
}

}  // namespace smx
