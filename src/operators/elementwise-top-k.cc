// A top-k with no softmax before it. Each row's best k so far form a heap in the row's own output, weakest on top, so
// no scratch memory is needed and most elements cost one comparison.
#include <cmath>

#include "src/operators/element.h"
#include "src/operators/elementwise.h"
#include "src/operators/loops.h"
#include "src/operators/operator.h"
#include "src/operators/selection.h"
#include "src/platform/parallel.h"
#include "src/targets/target.h"

namespace smx {
namespace {

enum Role : uint8_t { kSource, kValues, kIndices, kRoleCount };

struct TopK : smx_operator {
  static constexpr char kMaker[] = "a top-k node";
  Elements tensors[kRoleCount];
  Loops<kRoleCount> rows;
  // Along a row.
  Offsets<kRoleCount> strides;
  size_t channels, k;
};

struct Candidate {
  float value;
  size_t index;

  bool beats(const Candidate& other) const {
    if (std::isnan(value) != std::isnan(other.value)) return std::isnan(value);
    return value > other.value || (!(value < other.value) && index < other.index);
  }
};

class RowSelector {
 public:
  RowSelector(const TopK& op, const Offsets<kRoleCount>& row) : op_(op), row_(row) {}

  void run() const {
    for (size_t i = 0; i < op_.k; ++i) put(i, i);
    for (size_t i = op_.k / 2; i-- > 0;) sink(get(i), i, op_.k);
    scan();
    for (size_t size = op_.k; size-- > 1;) {
      const Candidate last = get(size);
      put(size, get(0).index);
      sink(last, 0, size);
    }
    write_values();
  }

 private:
  ptrdiff_t offset(Role role, size_t i) const { return row_[role] + static_cast<ptrdiff_t>(i) * op_.strides[role]; }
  Strided elements(Role role, size_t i) const { return {op_.tensors[role].at(offset(role, i)), 0, op_.strides[role]}; }

  Candidate get(size_t place) const {
    const auto index = static_cast<size_t>(op_.tensors[kIndices].index_at(offset(kIndices, place)));
    return {static_cast<float>(float_at(op_.tensors[kSource], offset(kSource, index))), index};
  }
  void put(size_t place, size_t index) const { set_index(op_.tensors[kIndices], offset(kIndices, place), index); }

  // Puts a candidate at `place` of a heap of `size`, or as far below as it belongs.
  void sink(const Candidate& candidate, size_t place, size_t size) const {
    for (size_t child = 2 * place + 1; child < size; place = child, child = 2 * place + 1) {
      Candidate weaker = get(child);
      if (child + 1 < size) {
        if (const Candidate sibling = get(child + 1); weaker.beats(sibling)) weaker = sibling, ++child;
      }
      if (weaker.beats(candidate)) break;
      put(place, weaker.index);
    }
    put(place, candidate.index);
  }

  void scan() const {
    constexpr size_t kPiece = 256;
    float numbers[kPiece];
    Candidate weakest = get(0);
    for (size_t first = op_.k; first < op_.channels; first += kPiece) {
      const size_t count = std::min(kPiece, op_.channels - first);
      kernels_.load[op_.tensors[kSource].type]({numbers, 1, count, 0}, elements(kSource, first), 1, 0);
      for (size_t i = 0; i < count; ++i) {
        if (numbers[i] <= weakest.value || std::isnan(weakest.value)) continue;
        sink({numbers[i], first + i}, 0, op_.k);
        weakest = get(0);
      }
    }
  }

  void write_values() const {
    double sum = 0;
    for (size_t i = 0; i < op_.k && (op_.flags & SMX_FLAG_RENORMALIZE) != 0; ++i) sum += get(i).value;
    for (size_t i = 0; i < op_.k; ++i) {
      auto value = static_cast<float>(get(i).value / (sum != 0 ? sum : 1));
      kernels_.store[op_.tensors[kValues].type]({&value, 1, 1, 0}, elements(kValues, i), 1, 0);
    }
  }

  const TopK& op_;
  Offsets<kRoleCount> row_;
  const ComputeKernels& kernels_ = chosen_target().f32;
};

smx_status run_top_k(const smx_operator& base, const smx_executor* executor) {
  const auto& op = static_cast<const TopK&>(base);
  if (op.k == 0) return smx_status_success;
  parallel_ranges(executor, op.rows.count(), op.rows.count() * op.channels, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) RowSelector(op, op.rows.offsets_of(row)).run();
  });
  return smx_status_success;
}

}  // namespace

smx_status create_top_k(uint32_t flags, smx_operator_t* op_out) {
  return create_operator<TopK>(flags, SMX_FLAG_RENORMALIZE, op_out);
}

smx_status setup_top_k(smx_operator_t handle, const smx_input& input, const smx_output& values,
                       const smx_output& indices) {
  Tensor tensors[kRoleCount];
  SMX_TRY(read_tensor("input", &input, kNarrowFloatTypes, tensors[kSource]));
  SMX_TRY(read_tensor("values", &values, kNarrowFloatTypes, tensors[kValues]));
  SMX_TRY(read_tensor("indices", &indices, kIndexTypes, tensors[kIndices]));
  SMX_TRY(check_apart(tensors[kSource], tensors[kValues]));
  SMX_TRY(check_apart(tensors[kSource], tensors[kIndices]));
  SMX_TRY(check_index_range(tensors[kSource], tensors[kIndices]));
  const size_t last = input.num_dims - 1;

  auto& op = *static_cast<TopK*>(handle);
  const auto strides_of = [&](size_t d) -> Offsets<kRoleCount> {
    return {{tensors[kSource].strides[d], tensors[kValues].strides[d], tensors[kIndices].strides[d]}};
  };
  std::copy_n(tensors, kRoleCount, op.tensors);
  op.strides = strides_of(last);
  op.channels = input.dims[last];
  op.k = tensors[kValues].count != 0 ? values.dims[last] : 0;
  op.rows.clear();
  for (size_t d = last; d-- > 0 && op.k != 0;) op.rows.wrap({input.dims[d], strides_of(d)});
  op.run = run_top_k;
  return smx_status_success;
}

}  // namespace smx
