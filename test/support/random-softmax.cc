#include <algorithm>
#include <cfloat>
#include <cmath>

#include "test/support/reference.h"
#include "test/support/softmax.h"

namespace smx::test {
namespace {

// Mostly tiny dimensions, with one or two long enough to fill vectors and blocks.
Shape draw_shape(Random& random, size_t max_elements) {
  Shape shape(random.pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 6, 8}), 1);
  for (size_t& size : shape) size = random.between(1, shape.size() > 4 ? 2 : 4);
  for (int grown = 0; grown < 2 && !shape.empty(); ++grown) {
    size_t& size = shape[random.below(shape.size())];
    const size_t room = std::max<size_t>(max_elements / (element_count(shape) / size), 1);
    size = std::max(size, static_cast<size_t>(std::pow(room, random.one_in(3) ? 1 : random.uniform())));
  }
  if (!shape.empty() && random.one_in(60)) shape[random.below(shape.size())] = 0;
  return shape;
}

// A shape that broadcasts to `shape`.
Shape draw_broadcast(Random& random, const Shape& shape) {
  Shape result(shape.begin() + (random.one_in(3) ? random.below(shape.size() + 1) : 0), shape.end());
  for (size_t& size : result) size = random.one_in(3) ? 1 : size;
  return result;
}

Storage draw_storage(Random& random, smx_datatype type, const Shape& shape, bool may_repeat) {
  Storage storage;
  if (random.one_in(2)) storage.strides = random.strides(shape);
  if (may_repeat && !storage.strides.empty() && random.one_in(5)) storage.strides[random.below(shape.size())] = 0;
  storage.placement.against = random.pick({Placement::kEnd, Placement::kEnd, Placement::kStart});
  if (random.one_in(4)) storage.placement.gap = random.below(64) * element_size(type);
  // With a short significand every dequantised logit is exact in the compute type.
  storage.scale = std::ldexp(static_cast<float>(random.between(1, 255)), random.between(-14, -6));
  storage.zero_point = random.between(0, 255) - (type == kQS8 ? 128 : 0);
  return storage;
}

Tensor draw_input(Random& random, smx_datatype type, const Shape& shape, const Values& values) {
  return Tensor::of(type, shape, values, draw_storage(random, type, shape, true));
}

Values draw_logits(Random& random, smx_datatype type, size_t count) {
  if (is_quantized(type)) return random.normals(count, 0, random.pick({0.1, 1.0, 5.0}));
  const double mean = random.one_in(2) ? 0 : random.pick({-24.0, 40.0, -80.0, 88.0, 210.0, -210.0, 1420.0, -1e4, 1e9});
  Values values = random.normals(count, std::min(mean, type == kF16 ? 3e4 : kInf), random.pick({0.01, 3., 3., 30.}));
  if (random.one_in(8)) std::transform(values.begin(), values.end(), values.begin(), [](double x) { return rint(x); });
  if (random.one_in(8)) std::sort(values.begin(), values.end());
  if (count == 0 || !random.one_in(4)) return values;
  const double special = random.pick({-kInf, -kInf, kInf, kNaN, -1e9, double{-FLT_MAX}, 1e4});
  for (size_t n = special < 0 ? random.below(2 * count) : random.below(3); n != SIZE_MAX; --n) {
    values[random.below(count)] = special;
  }
  return values;
}

Values draw_integers(Random& random, size_t count, size_t highest) {
  Values values(count);
  for (double& value : values) value = static_cast<double>(random.one_in(8) ? highest : random.below(highest + 1));
  return values;
}

void draw_arithmetic(Random& random, Softmax& softmax) {
  const Shape& shape = softmax.input.shape();
  if (random.one_in(3)) softmax.options.scale = random.pick({0.125, 0.08838834764831845, -1.0, 3.0});
  if (random.one_in(5)) softmax.options.temperature = random.pick({0.7, 2.0, 0.05});
  if (random.one_in(5)) softmax.options.soft_cap = random.pick({1.0, 30.0, 50.0});
  if (random.one_in(3)) {
    const smx_datatype type = random.pick(kFloatTypes);
    const Shape own = draw_broadcast(random, shape);
    softmax.bias = draw_input(random, type, own, draw_logits(random, type, element_count(own)));
  }
  if (random.one_in(3)) {
    const Shape own = draw_broadcast(random, shape);
    Values marks = draw_integers(random, element_count(own), 255);
    const size_t rarity = random.pick({1, 2, 2, 10});
    for (double& mark : marks) mark = random.one_in(rarity) ? 0 : mark;
    softmax.mask = draw_input(random, kBool, own, marks);
    softmax.options.mask_mode = static_cast<smx_mask_mode>(random.below(4));
    softmax.options.mask_value = random.pick({-1e4, -1e9, double{-FLT_MAX}, -kInf, 0.0, -2.3});
    if (random.one_in(2)) softmax.options.flags |= SMX_FLAG_INVERT_MASK;
  }
}

void draw_bounds(Random& random, Softmax& softmax) {
  const Shape& shape = softmax.input.shape();
  const Rows rows(shape, softmax.axis, softmax.options.flags);
  const smx_datatype index_type = random.pick({kI32, kI64});
  if (random.one_in(6)) {
    Values cuts = draw_integers(random, 1 + random.below(rows.channels / random.pick({1, 8, 100}) + 3), rows.channels);
    std::sort(cuts.begin(), cuts.end());
    const Shape own = {cuts.size()};
    softmax.offsets = Tensor::of(index_type, own, cuts, draw_storage(random, index_type, own, false));
    return;
  }
  if (softmax.axis > 0 || (softmax.axis < 0 && softmax.axis + static_cast<int>(shape.size()) > 0)) {
    if (random.one_in(3)) softmax.options.flags |= SMX_FLAG_CAUSAL;
    if (random.one_in(4)) softmax.options.window = 1 + random.below(rows.channels + 2);
    if (random.one_in(2)) softmax.options.query_offset = random.between(-4, static_cast<int>(rows.channels) + 2);
  }
  if (random.one_in(4)) {
    const Shape own = draw_broadcast(random, rows.shape);
    softmax.lengths = draw_input(random, index_type, own, draw_integers(random, element_count(own), rows.channels));
  }
  if (random.one_in(4)) {
    const Shape own = draw_broadcast(random, rows.shape);
    const Values sinks = Tensor::of(kF32, own, draw_logits(random, kF32, element_count(own))).values();
    softmax.sinks = draw_input(random, random.pick(kFloatTypes), own, sinks);
  }
}

}  // namespace

Softmax random_softmax(Random& random, size_t max_elements) {
  const Shape shape = draw_shape(random, max_elements);
  const smx_datatype input_type = random.one_in(3) ? kF32 : random.pick(kSoftmaxTypes);
  const smx_datatype output_type = random.one_in(2) ? input_type : random.pick(kSoftmaxTypes);
  const int rank = std::max<int>(shape.size(), 1);
  const int32_t axis = random.one_in(3) ? -1 : random.between(-rank, rank - 1);
  uint32_t flags = 0;
  for (const uint32_t flag :
       {SMX_FLAG_LOG, SMX_FLAG_FLATTEN_FROM_AXIS, SMX_FLAG_MASKED_ROWS_NAN, SMX_FLAG_NAN_ROWS_ZERO}) {
    if (random.one_in(flag == SMX_FLAG_LOG ? 3 : 6)) flags |= flag;
  }

  const bool in_place = input_type == output_type && random.one_in(4);
  const Values logits = draw_logits(random, input_type, element_count(shape));
  const Tensor input = Tensor::of(input_type, shape, logits, draw_storage(random, input_type, shape, !in_place));
  Softmax softmax(input, in_place ? input : Tensor(output_type, shape, draw_storage(random, output_type, shape, false)),
                  flags, axis);
  if (random.one_in(2)) draw_arithmetic(random, softmax);
  if (random.one_in(2)) draw_bounds(random, softmax);
  return softmax;
}

}  // namespace smx::test
