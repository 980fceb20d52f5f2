#include "src/operators/logit-rows.h"

#include <cmath>

#include "src/targets/target.h"

namespace smx {
namespace {

// Dense lines of the given shape.
Panel dense_panel(void* data, size_t count, size_t channels, bool is_columnar) {
  const size_t length = is_columnar ? count : channels;
  return {{data, is_columnar ? channels : count, length, static_cast<ptrdiff_t>(length)}, is_columnar};
}

Strided panel_elements(const LogitRows& plan, const Elements& tensor, size_t operand, const Place& place) {
  const ptrdiff_t down = plan.down()[operand], along = plan.along()[operand];
  return {tensor.at(place[operand]), plan.is_columnar ? along : down, plan.is_columnar ? down : along};
}

bool has_adjacent_channels(const LogitRows& plan) {
  return plan.channels.count() == 1 || (plan.channels.depth() == 1 && plan.along()[0] == 1);
}

// The kernel for rows of this length, or null if they are taken in pieces. The layout has no say, lest it change a bit.
FusedKernels::Measure row_kernel(const LogitRows& plan) {
  const FusedKernels& kernels = *plan.fused;
  const size_t length = plan.channels.count(), lanes = plan.compute->lanes;
  if (length > plan.capacity()) return nullptr;
  if (length > kPackedVectors * lanes) return kernels.measure_rows;
  return 2 * length > lanes && kernels.measure_across != nullptr ? kernels.measure_across : kernels.measure_packed;
}

// Measures as many rows at a time as fit in a Staging.
[[gnu::noinline]] void measure_staged(const LogitRows& plan, const Place& place, size_t count, Measures& measures) {
  const size_t channels = plan.channels.count(), lanes = plan.compute->lanes, fitting = plan.capacity() / channels;
  const size_t most = fitting < lanes ? fitting : fitting & (0 - lanes);
  Staging staging;
  for (size_t r = 0; r < count; r += most) {
    const Panel panel = plan.stage(place.advanced(plan.down(), r), std::min(most, count - r), {0, channels}, staging);
    plan.is_columnar ? plan.fused->measure_columns(panel, 0, measures, r) : row_kernel(plan)(panel, measures, r);
  }
}

[[gnu::noinline]] Partial staged_partial(const LogitRows& plan, const Place& place, Range range) {
  Staging staging;
  return plan.compute->softmax[plan.number_type].rpartial(plan.stage(place, 1, range, staging).data, range.length());
}

}  // namespace

void LogitRows::plan(const Tensor& tensor, Axes axes, std::initializer_list<const ptrdiff_t*> others, bool is_f64) {
  const Target& target = chosen_target();
  logits = tensor;
  compute = is_f64 ? &target.f64 : &target.f32;
  fused = is_f64 ? &target.fused_f64 : &target.fused_f32;
  number_type = is_f64 ? smx_datatype_fp64 : smx_datatype_fp32;
  rows.clear();
  channels.clear();
  for (size_t d = tensor.dims.size(); d-- > 0;) {
    Loops<4>::Loop loop = {tensor.dims[d], {{tensor.strides[d]}}};
    size_t operand = 0;
    for (const ptrdiff_t* strides : others) loop.strides[++operand] = strides != nullptr ? strides[d] : 0;
    (axes.contains(d) ? channels : rows).wrap(loop);
  }
  is_columnar = !has_adjacent_channels(*this) && channels.depth() == 1 && down()[0] == 1 &&
                (logits.type == number_type || channels.count() * compute->lanes <= capacity());
}

bool LogitRows::holds_numbers(const Elements& tensor, size_t operand) const {
  return tensor.type == number_type && channels.depth() == 1 && (is_columnar ? down() : along())[operand] == 1;
}

size_t LogitRows::granule() const {
  constexpr size_t kStrip = 128;
  if (is_columnar) return std::min(rows.innermost().size, kStrip);
  return channels.count() <= kPackedVectors * compute->lanes ? kMaxLanes : 1;
}

Panel LogitRows::stage(const Place& place, size_t count, Range range, Staging& staging) const {
  const Panel panel = dense_panel(staging.bytes, count, range.length(), is_columnar);
  Block part = panel;
  channels.for_each_stretch(range.begin, range.end, [&](const Place& channel, size_t length) {
    if (!is_columnar) part.length = length;
    compute->load[logits.type](part, panel_elements(*this, logits, 0, place.advanced(channel)), 1, 0);
    part.data = static_cast<std::byte*>(part.data) + length * compute->number_size;
  });
  return panel;
}

Panel LogitRows::view(const Place& place, size_t count, Range range, Staging& staging) const {
  if (!holds_numbers(logits, 0)) return stage(place, count, range, staging);
  const Strided elements = panel_elements(*this, logits, 0, place.advanced(along(), range.begin));
  Panel panel = dense_panel(elements.data, count, range.length(), is_columnar);
  panel.row_stride = elements.row_stride;
  return panel;
}

void LogitRows::store(const Panel& panel, const Elements& tensor, size_t operand, const Place& place) const {
  compute->store[tensor.type](panel, panel_elements(*this, tensor, operand, place), 1, 0);
}

void LogitRows::measure(const Place& place, size_t count, const smx_executor* executor, Measures& measures) const {
  const size_t length = channels.count();
  std::byte* input = logits.at(place[0]);
  if (length == 0) {
    for (size_t r = 0; r < count; ++r) measures.max[r] = -INFINITY, measures.log[r] = measures.share[r] = 0;
  } else if (is_columnar) {
    if (!holds_numbers(logits, 0)) return measure_staged(*this, place, count, measures);
    const size_t width = rows.innermost().size;
    const bool folds = 2 * width <= compute->lanes && along()[0] == static_cast<ptrdiff_t>(width);
    fused->measure_columns({input, length, count, along()[0]}, folds ? kFlagFold : 0, measures, 0);
  } else if (const FusedKernels::Measure kernel = row_kernel(*this); kernel != nullptr) {
    const bool has_gaps = count > 1 && down()[0] != static_cast<ptrdiff_t>(length);
    if (!holds_numbers(logits, 0) || (has_gaps && kernel == fused->measure_packed)) {
      return measure_staged(*this, place, count, measures);
    }
    kernel({input, count, length, down()[0]}, measures, 0);
  } else {
    for (size_t r = 0; r < count; ++r)
      fused->measure_partial(partial(place.advanced(down(), r), executor), measures, r);
  }
}

Partial LogitRows::partial(const Place& place, const smx_executor* executor) const {
  const size_t length = channels.count();
  if (length == 0) return {-INFINITY, 0, 0, 0};
  const auto kernel = has_adjacent_channels(*this) ? compute->softmax[logits.type].rpartial : nullptr;
  const size_t piece = kernel != nullptr ? kPartialLength : capacity();
  const auto measure_piece = [&](size_t first, size_t count) {
    return kernel != nullptr ? kernel(logits.at(place[0] + static_cast<ptrdiff_t>(first)), count)
                             : staged_partial(*this, place, {first, first + count});
  };
  return length <= piece ? measure_piece(0, length)
                         : reduce_in_pieces(length, piece, executor, measure_piece, compute->merge);
}

smx_status read_row_strides(const Tensor& tensor, const Tensor& logits, Axes axes, DimStrides& strides) {
  size_t dims[SMX_MAX_TENSOR_DIMS], rank = 0;
  for (size_t d = 0; d < logits.dims.size(); ++d) {
    if (!axes.contains(d)) dims[rank++] = logits.dims[d];
  }
  SMX_TRY(check_shape(tensor, {dims, rank}, "the shape that is left without the axis"));
  return broadcast(tensor, logits, axes, strides);
}

void store_doubles(double* values, size_t count, const Elements& tensor, ptrdiff_t offset, ptrdiff_t stride) {
  chosen_target().f64.store[tensor.type]({values, 1, count, 0}, {tensor.at(offset), 0, stride}, 1, 0);
}

}  // namespace smx
