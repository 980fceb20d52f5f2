// A block of short, adjacent rows, held as one flat run so that every lane does useful work. Values that belong to a
// whole row are kept one to a lane, in a vector for each group of kLanes rows.
#pragma once

#include "src/math/exp.h"
#include "src/ukernels/kernels.h"
#include "src/ukernels/sum.h"
#include "src/ukernels/sweep.h"

namespace smx {
namespace {

// What PackedBlock::reduce can compute. Each says how to read a number, and how to combine two.
template <class V>
struct RowMax {
  static constexpr bool kRounds = false;
  SMX_INLINE static V identity() { return splat<V>(-kInfinity<LaneOf<V>>); }
  SMX_INLINE static V read(V x) { return x; }
  template <class X>
  SMX_INLINE static X combine(const X& a, const X& b) {
    return max(a, b);
  }
};
template <class V>
struct RowSum {
  static constexpr bool kRounds = true;
  SMX_INLINE static V identity() { return splat<V>(0); }
  SMX_INLINE static V read(V x) { return x; }
  template <class X>
  SMX_INLINE static X combine(const X& a, const X& b) {
    return a + b;
  }
};
template <class V>
struct RowSumOfPositives : RowSum<V> {
  SMX_INLINE static V read(V x) { return max(splat<V>(0), x); }
};
template <class V>
struct RowSumOfNegatives : RowSum<V> {
  static constexpr bool kRounds = false;
  SMX_INLINE static V read(V x) { return min(splat<V>(0), x); }
};

template <class V>
class PackedBlock {
  using T = LaneOf<V>;
  using Word = LaneOf<Bits<V>>;
  static constexpr size_t kLanes = V::kLanes;
  // Adding this leaves a small whole number in the lowest bits.
  static constexpr T kWhole = Word{1} << Format<T>::kFractionBits;
  static constexpr size_t kMaxVectors = 2 * kPackedVectors * kLanes;

 public:
  static constexpr size_t kMaxGroups = 8;

  // The rows' numbers, end to end. A row's last vector reads past it.
  alignas(V) T numbers[(kMaxVectors + 1) * kLanes];

  // For `rows` rows in all, to be taken capacity() at a time.
  SMX_INLINE PackedBlock(size_t rows, size_t channels) : channels_(channels) {  // NOLINT(*-member-init)
    size_t groups = kMaxGroups;
    while (groups > 1 && groups * channels > kPackedVectors * kLanes) groups /= 2;
    capacity_ = groups * kLanes;
    const size_t vectors = (least(rows, capacity_) * channels + kLanes - 1) / kLanes;
    // Positions are so small that a float's quotient, taken at their middle, rounds to the right row.
    const V length = splat<V>(static_cast<int>(channels)), lanes = splat<V>(kLanes), one = splat<V>(1);
    const auto quotient = [](V position, V inverse) {
      return round_to(fma(position + splat<V>(0.5), inverse, splat<V>(-0.5)), 1);
    };
    const V inverse = splat<V>(1 / static_cast<T>(static_cast<int>(channels)));
    const bool is_narrow = channels < kLanes;
    rows_ = is_narrow ? narrow_rows_ : kWideRows.rows;
    V position = iota<V>();
    for (size_t v = 0; is_narrow && v < least(vectors, channels); ++v, position = position + lanes) {
      store_raw(narrow_rows_ + v * kLanes, to_bits(quotient(position, inverse) + splat<V>(kWhole)));
    }
    position = iota<V>() * lanes;
    for (size_t v = 0; v < vectors; v += kLanes, position = position + lanes * lanes) {
      const V row = quotient(position, inverse), group = quotient(row, one / lanes), first = group * lanes;
      // A vector within wider rows holds the end of one, and perhaps the start of the next.
      const V left = min((row + one) * length - position, lanes);
      store(window_of_ + v, is_narrow ? position - first * length : (row + one - first) * lanes - left);
      store(group_of_ + v, group);
    }
  }

  SMX_INLINE size_t capacity() const { return capacity_; }

  // For the vector that starts at numbers[index]: which group its rows are in, and each lane's value of that group's.
  SMX_INLINE size_t group_at(size_t index) const { return group_of_[index / kLanes]; }
  SMX_INLINE V spread(V of_group, size_t index) const {
    return permute(of_group, load_raw<Bits<V>>(rows_ + window_of_[index / kLanes]));
  }

  // Reduces each of the first `rows` rows, in an order that depends only on the row's length. The lanes past the last
  // row get garbage.
  template <class Op>
  SMX_KERNEL void reduce(size_t rows, V* results) const {
    if (2 * channels_ <= kLanes) return reduce_narrow<Op, 1>(rows, results);
    if constexpr (kLanes > 2 && (std::is_same_v<Op, RowSum<V>> || std::is_same_v<Op, RowMax<V>>)) {
      if (channels_ > kPackedVectors * kLanes) return reduce_in_halves<Op>(rows, results);
    }
    // Four roundings in sequence are within the error budget, and five are not. The more of them a row's vectors take,
    // the fewer are left for its lanes.
    if constexpr (Op::kRounds && kLanes >= 4) {
      constexpr bool kIsSoftmax = std::is_same_v<Op, RowSum<V>> && sizeof(T) == 4;
      if constexpr (kIsSoftmax && kLanes >= 16) {
        if (channels_ > 16 && channels_ <= 2 * kLanes) return reduce_wide<Op, 4>(rows, results);
      }
      if constexpr (kIsSoftmax && kLanes >= 8) {
        if (channels_ > 16 && channels_ <= 4 * kLanes) return reduce_wide<Op, 2>(rows, results);
      }
      if (channels_ > 16) return reduce_wide<Op, 1>(rows, results);
    }
    reduce_wide<Op, kLanes>(rows, results);
  }

 private:
  // As smx::join, for plain vectors too.
  template <class Op, bool kExact>
  SMX_INLINE static auto join(V a, V b) {
    if constexpr (kExact) {
      return Sum<V>::of(evens(a, b), odds(a, b));
    } else {
      return Op::combine(evens(a, b), odds(a, b));
    }
  }
  template <class Op, bool kExact>
  SMX_INLINE static Sum<V> join(const Sum<V>& a, const Sum<V>& b) {
    return smx::join(a, b);
  }

  SMX_INLINE static V value_of(V v) { return v; }
  SMX_INLINE static V value_of(Largest<V> largest) { return largest.value; }
  SMX_INLINE static V value_of(const Sum<V>& sum) { return sum.value(); }

  // Joins leaf(first) to leaf(first + kCount - 1). Joins of more than kPlain leaves are compensated.
  template <class Op, size_t kCount, size_t kPlain = kCount, class Leaf>
  SMX_INLINE static auto tree(const Leaf& leaf, size_t first = 0) {
    if constexpr (kCount == 1) {
      return leaf(first);
    } else {
      const auto left = tree<Op, kCount / 2, kPlain>(leaf, first);
      const auto right = tree<Op, kCount / 2, kPlain>(leaf, first + kCount / 2);
      return join<Op, (kCount > kPlain)>(left, right);
    }
  }

  // Rows of up to half a vector: several are loaded at once and each is padded to kWidth lanes.
  template <class Op, size_t kWidth>
  SMX_INLINE void reduce_narrow(size_t rows, V* results) const {
    if constexpr (2 * kWidth < kLanes) {
      if (channels_ > kWidth) return reduce_narrow<Op, 2 * kWidth>(rows, results);
    }
    const auto column = generate<Mask<V>>([](size_t i) { return i % kWidth; });
    const Mask<V> is_live = less(column, splat<Mask<V>>(channels_));
    const Bits<V> source =
        to_bits(generate<Mask<V>>([](size_t i) { return i / kWidth; }) * splat<Mask<V>>(channels_) + column);
    const size_t step = kLanes / kWidth * channels_;
    for (size_t row = 0; row < rows; row += kLanes) {
      const T* first = numbers + row * channels_;
      *results++ = tree<Op, kWidth>([&](size_t i) {
        return select(is_live, Op::read(permute(load<V>(first + i * step), source)), Op::identity());
      });
    }
  }

  // Reduces a row's vectors to one, as a tree. each(f) applies f to the start of one row, or of four.
  template <class Op, class Each>
  SMX_INLINE static auto reduce_vectors(size_t length, const Each& each) {
    const size_t whole = (length - 1) / kLanes, tail = length - whole * kLanes;
    const auto vector = [&](size_t i) {
      return each([&](const T* row) { return Op::read(load<V>(row + i * kLanes)); });
    };
    const auto pair = [&](size_t i) { return Op::combine(vector(i), vector(i + 1)); };
    auto result =
        each([&](const T* row) { return keep_first(Op::read(load<V>(row + whole * kLanes)), tail, Op::identity()); });
    if ((whole & 1) != 0) result = Op::combine(result, vector(whole - 1));
    if ((whole & 2) != 0) result = Op::combine(result, pair(whole & 4));
    if ((whole & 4) != 0) result = Op::combine(result, Op::combine(pair(0), pair(2)));
    static_assert(kPackedVectors == 8);
    return result;
  }

  template <class Op>
  SMX_INLINE V reduce_one_row(size_t row) const {
    return reduce_vectors<Op>(channels_, [&](auto f) { return f(numbers + row * channels_); });
  }
  template <class Op>
  SMX_INLINE Quad<V> reduce_four_rows(size_t row) const {
    const T* first = numbers + row * channels_;
    return reduce_vectors<Op>(channels_,
                              [&](auto f) { return make_quad([&](size_t i) { return f(first + i * channels_); }); });
  }

  // Rows of more than kPackedVectors, of which a block holds one group. Their two halves are added exactly.
  template <class Op>
  SMX_INLINE void reduce_in_halves(size_t rows, V* results) const {
    constexpr size_t kHalf = kPackedVectors * kLanes;
    using Total = std::conditional_t<Op::kRounds, Sum<V>, Largest<V>>;
    Total totals[kLanes];

#pragma GCC unroll 1
    for (size_t row = 0; row < rows; row += 4) {
      Quad<V> head = {}, tail = {};
#pragma GCC unroll 1
      for (size_t start = 0; start < channels_; start += kHalf) {
        const T* first = numbers + row * channels_ + start;
        head = tail;
        tail = reduce_vectors<Op>(least(kHalf, channels_ - start), [&](auto f) {
          return make_quad([&](size_t i) { return f(first + i * channels_); });
        });
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        if constexpr (Op::kRounds) {
          totals[row + i] = Total::of(head.part[i], tail.part[i]);
        } else {
          totals[row + i] = {max(head.part[i], tail.part[i])};
        }
      }
    }
    *results = value_of(fold_rows<V>(totals, rows));
  }

  template <class Op, size_t kPlain>
  SMX_INLINE void reduce_wide(size_t rows, V* results) const {
    if constexpr (kLanes < 4) {
      for (size_t row = 0; row < rows; row += kLanes) {
        *results++ = tree<Op, kLanes>([&](size_t r) { return reduce_one_row<Op>(r); }, row);
      }
    } else if (rows == 1) {
      // The same steps as among other rows; the compiler merges the identical branches.
      *results = value_of(tree<Op, kLanes, kPlain>([only = reduce_one_row<Op>(0)](size_t) { return only; }));
    } else {
      for (size_t row = 0; row < rows; row += kLanes) {
        std::conditional_t<(kPlain < 4), Sum<V>, V> fours[kLanes / 4];
#pragma GCC unroll 1
        for (size_t q = 0; q < kLanes / 4; ++q) {
          fours[q] = tree<Op, 4, kPlain>([four = reduce_four_rows<Op>(row + 4 * q)](size_t i) { return four.part[i]; });
        }
        *results++ = value_of(tree<Op, kLanes / 4, kPlain / 4>([&](size_t q) { return fours[q]; }));
      }
    }
  }

  // The rows that a vector's lanes are in are a window of `rows_`.
  struct WideRows {
    alignas(V) Word rows[kLanes * kLanes];
  };
  static constexpr WideRows kWideRows = [] {
    WideRows table{};
    for (size_t i = 0; i < kLanes * kLanes; ++i) table.rows[i] = i / kLanes;
    return table;
  }();
  alignas(V) Word narrow_rows_[kLanes * kLanes];
  const Word* rows_;
  uint8_t window_of_[kMaxVectors], group_of_[kMaxVectors];
  size_t channels_, capacity_;
};

}  // namespace
}  // namespace smx
