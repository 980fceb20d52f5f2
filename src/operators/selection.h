// Finding the largest logits of a row without sorting it, and with no memory but the stack.
#pragma once

#include <cfloat>
#include <cmath>

#include "src/operators/logit-rows.h"

namespace smx {

constexpr Interval kAnyLogit = {-INFINITY, INFINITY};

// The nearest float that compares above or below `x` where subnormals may count as zero. Past an infinity it is NaN.
float next_above(float x);
inline float next_below(float x) { return -next_above(-x); }

// A position in the order from the largest logit down, in which equals go by index.
struct Rank {
  float value;
  size_t index;
};

// Room for kCapacity picks.
template <size_t kCapacity>
class PickBuffer : public Picks {
 public:
  PickBuffer() : Picks{values_, indices_, 0} {}  // NOLINT(*-member-init)
  PickBuffer(const PickBuffer&) = delete;
  PickBuffer& operator=(const PickBuffer&) = delete;

 private:
  alignas(64) float values_[kCapacity + kPickSlack];
  alignas(64) uint32_t indices_[kCapacity + kPickSlack];
};

// One row of logits, of any type and stride, or some picks from one. It is read as runs of floats.
class Sequence {
 public:
  // The most that `leaders` finds in one pass.
  static constexpr size_t kMaxLeaders = kSortLength / 2;

  Sequence(const LogitRows& rows, const Place& place, Staging& staging)
      : rows_(&rows),
        logits_{rows.logits.at(place[0]), rows.logits.type},
        stride_(rows.along()[0]),
        length_(rows.channels.count()),
        staging_(&staging) {}

  // The picks as a sequence of their own.
  Sequence of(const Picks& picks) const {
    Sequence result = *this;
    result.logits_ = {reinterpret_cast<std::byte*>(picks.values), smx_datatype_fp32};
    result.stride_ = 1, result.length_ = picks.count;
    return result;
  }

  Range whole() const { return {0, length_}; }
  float at(size_t index) const;

  // As the kernels of these names.
  Interval extremes(Interval within) const;
  double weigh(Range range, Weighting weighting, Interval within) const;
  void weigh_nested(Weighting weighting, const float (&lows)[kNested], float high, double (&weights)[kNested]) const;
  // Returns whether the picks stayed below the limit.
  bool collect(Range range, Interval within, size_t limit, Picks& picks) const;

  // The k logits that come next after a rank, or first if it is null, in order. The row must have that many, and no
  // NaN.
  void leaders(size_t k, const Rank* after, PickBuffer<kSortLength>& picks) const;

 private:
  // Calls body(floats, length, index of the first) until it returns false.
  template <class Body>
  void for_each_run(Range range, const Body& body) const;
  const SelectionKernels& kernels() const { return rows_->fused->selection; }

  const LogitRows* rows_;
  Elements logits_;
  ptrdiff_t stride_;
  size_t length_;
  Staging* staging_;
};

// Checks that the rows of `logits` are short enough for picks, and for `indices` to count.
smx_status check_index_range(const Tensor& logits, const Tensor& indices);

}  // namespace smx
