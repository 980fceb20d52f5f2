// The rows of a tensor of logits, as the calls that reduce them take them: in row-major order, a batch at a time.
#pragma once

#include "src/operators/long-row.h"
#include "src/operators/softmax-routes.h"
#include "src/ukernels/fused-kernels.h"

namespace smx {

// Offsets into the logits, at [0], and into up to three tensors that are walked in step with them.
using Place = Offsets<4>;
using DimStrides = ptrdiff_t[SMX_MAX_TENSOR_DIMS];

// Room for logits in the compute type, small enough to stay in L1.
struct Staging {
  static constexpr size_t kBytes = 16 << 10;
  alignas(64) std::byte bytes[kBytes];
};

struct LogitRows {
  Elements logits;
  Loops<4> rows, channels;
  const ComputeKernels* compute;
  const FusedKernels* fused;
  smx_datatype number_type;
  // Whether vectors run across adjacent rows, and not along one.
  bool is_columnar;

  // `others` holds the other tensors' strides along each of the logits' dimensions. A null one is absent.
  void plan(const Tensor& tensor, Axes axes, std::initializer_list<const ptrdiff_t*> others, bool is_f64);

  const Place& down() const { return rows.innermost().strides; }
  const Place& along() const { return channels.innermost().strides; }
  // How many numbers a Staging holds.
  size_t capacity() const { return Staging::kBytes / sizeof(float) >> (number_type == smx_datatype_fp64 ? 1 : 0); }
  // Whether a tensor that is shaped as the logits can serve a kernel as a Panel, where it is.
  bool holds_numbers(const Elements& tensor, size_t operand) const;

  // Tasks must get rows in multiples of this.
  size_t granule() const;
  // The executor if threads should share each row, which leaves none to divide the rows. Otherwise null.
  const smx_executor* within_rows(const smx_executor* executor) const {
    return !is_columnar && channels.count() > kLongRow && shares_rows(executor, rows.count()) ? executor : nullptr;
  }

  // Calls body(place, count) for batches that cover a range of granules. A batch's rows are down() apart.
  template <class Body>
  void for_each_batch(Range granules, const Body& body) const {
    const size_t size = granule(), end = std::min(granules.end * size, rows.count());
    rows.for_each_stretch(granules.begin * size, end, [&](const Place& place, size_t count) {
      for (size_t r = 0; r < count; r += kBatchRows) body(place.advanced(down(), r), std::min(kBatchRows, count - r));
    });
  }
  size_t granules() const { return (rows.count() + granule() - 1) / granule(); }

  // Calls body(place, count, executor for within a row) for every batch, on any thread.
  template <class Body>
  void share_batches(const smx_executor* executor, const Body& body) const {
    const smx_executor* within = within_rows(executor);
    parallel_ranges(within != nullptr ? nullptr : executor, granules(), rows.count() * channels.count(),
                    [&](size_t begin, size_t end) {
                      const FloatingPointScope scope;
                      for_each_batch({begin, end},
                                     [&](const Place& place, size_t count) { body(place, count, within); });
                    });
  }

  // Some channels of `count` rows, which must fit in `staging`: copied there as dense lines, or if they are numbers
  // already, in their place.
  Panel stage(const Place& place, size_t count, Range range, Staging& staging) const;
  Panel view(const Place& place, size_t count, Range range, Staging& staging) const;
  // Writes a panel to a tensor that is shaped as the logits, from the element at `place` on.
  void store(const Panel& panel, const Elements& tensor, size_t operand, const Place& place) const;

  void measure(const Place& place, size_t count, const smx_executor* executor, Measures& measures) const;
  Partial partial(const Place& place, const smx_executor* executor) const;
};

// Checks that `tensor` has the shape of `logits` without the dimensions `axes`, and spreads its strides over theirs.
smx_status read_row_strides(const Tensor& tensor, const Tensor& logits, Axes axes, DimStrides& strides);

// The last dimension, if there is one.
inline Axes last_axis(const Tensor& tensor) {
  return {std::max<size_t>(tensor.dims.size(), 1) - 1, tensor.dims.size()};
}

// Writes values to a float tensor, `stride` apart.
void store_doubles(double* values, size_t count, const Elements& tensor, ptrdiff_t offset, ptrdiff_t stride);

}  // namespace smx
