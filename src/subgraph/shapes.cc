#include "src/subgraph/shapes.h"

#include "src/platform/error.h"
#include "src/subgraph/signatures.h"
#include "src/subgraph/text.h"

namespace smx::subgraph {
namespace {

// So many elements of the widest type still have a byte offset.
constexpr size_t kMaxElements = PTRDIFF_MAX / sizeof(double);

// Leaves out empty dimensions, so that even the strides of an empty tensor fit.
bool is_addressable(const Shape& shape) {
  size_t product = 1;
  for (const size_t dim : shape) {
    if (dim == 0 || dim == kUnknown) continue;
    if (__builtin_mul_overflow(product, dim, &product)) return false;
  }
  return product <= kMaxElements;
}

bool may_be_equal(size_t a, size_t b) { return a == b || a == kUnknown || b == kUnknown; }

bool may_be_equal(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](size_t x, size_t y) { return may_be_equal(x, y); });
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.rank <= to.rank && std::equal(from.begin(), from.end(), to.end() - from.rank,
                                            [](size_t x, size_t y) { return x == 1 || may_be_equal(x, y); });
}

class Inference {
 public:
  Inference(const Node& node, const Array<Value>& values, Shape (&outputs)[kMaxOutputs])
      : node_(node), values_(values), first_(input(0)), output_(outputs[0]), second_output_(outputs[1]) {}

  smx_status run() {
    switch (node_.type) {
      case smx_node_type_softmax:
        return softmax();
      case smx_node_type_logsumexp:
        return reduce(output_);
      case smx_node_type_cross_entropy:
        return cross_entropy();
      case smx_node_type_softmax_top_k:
      case smx_node_type_top_k:
        return top_k();
      case smx_node_type_reshape:
        return reshape();
      case smx_node_type_transpose:
        return transpose();
      default:
        return broadcast();
    }
  }

 private:
  [[nodiscard]] bool has_input(size_t slot) const { return node_.inputs[slot] != kNone; }
  [[nodiscard]] const Shape& input(size_t slot) const { return values_[node_.inputs[slot]].shape; }

  // Such as "add: input2 (value 3) has shape [4], which does not broadcast with [5]".
  [[gnu::cold]] smx_status refuse(size_t slot, const char* fault, const Shape& other) const {
    const Signature& signature = signature_of(node_.type);
    return fail(smx_status_invalid_parameter, "%s: %s (value %u) has shape %s, which %s %s", signature.name,
                signature.inputs[slot].name, unsigned{node_.inputs[slot]}, ShapeText(input(slot)).chars, fault,
                ShapeText(other).chars);
  }

  smx_status refuse(size_t slot, const char* fault, size_t number) const {
    return fail(smx_status_invalid_parameter, "%s: value %u has shape %s, which %s %zu", signature_of(node_.type).name,
                unsigned{node_.inputs[slot]}, ShapeText(input(slot)).chars, fault, number);
  }

  [[nodiscard]] size_t axis() const {
    return node_.axis < 0 ? node_.axis + std::max<size_t>(first_.rank, 1) : node_.axis;
  }

  // The first input's shape without the dimensions that the node normalises.
  smx_status reduce(Shape& rows) const {
    SMX_REQUIRE(axis() < std::max<size_t>(first_.rank, 1), "%s: axis %d is out of range for value %u of shape %s",
                signature_of(node_.type).name, int{node_.axis}, unsigned{node_.inputs[0]}, ShapeText(first_).chars);
    const size_t first = axis(), last = node_.has(SMX_FLAG_FLATTEN_FROM_AXIS) ? first_.rank : first;
    rows.rank = 0;
    for (size_t i = 0; i < first_.rank; ++i) {
      const bool reduced = i >= first && i <= last;
      if (!reduced || node_.has(SMX_FLAG_KEEP_DIMS)) rows.dims[rows.rank++] = reduced ? 1 : first_.dims[i];
    }
    return smx_status_success;
  }

  smx_status softmax() {
    Shape rows;
    SMX_TRY(reduce(rows));
    for (const size_t slot : {kBias, kMask, kLengths, kSinks}) {
      const Shape& whole = slot == kBias || slot == kMask ? first_ : rows;
      if (has_input(slot) && !broadcasts_to(input(slot), whole)) return refuse(slot, "does not broadcast to", whole);
    }
    if (has_input(kOffsets) && input(kOffsets).rank != 1) return refuse(kOffsets, "for offsets should have rank", 1);
    output_ = first_;
    return smx_status_success;
  }

  smx_status cross_entropy() {
    SMX_TRY(reduce(output_));
    if (!may_be_equal(input(kTargets), output_)) return refuse(kTargets, "should be", output_);
    const Shape classes = {1, {first_.rank == 0 ? 1 : first_.dims[axis()]}};
    if (has_input(kWeights) && !may_be_equal(input(kWeights), classes)) return refuse(kWeights, "should be", classes);
    if (node_.cross_entropy.reduction != smx_reduction_none) output_.rank = 0;
    second_output_ = first_;
    return smx_status_success;
  }

  smx_status top_k() {
    if (first_.rank == 0 || first_.end()[-1] < node_.k)
      return refuse(0, "has no last dimension of at least k =", node_.k);
    output_ = first_;
    output_.dims[first_.rank - 1] = node_.k;
    second_output_ = output_;
    return check_size();
  }

  smx_status reshape() {
    output_ = node_.shape;
    size_t* rest = nullptr;
    for (size_t i = 0; i < output_.rank; ++i) {
      size_t& dim = output_.dims[i];
      if (dim == kUnknown) {
        rest = &dim;
      } else if (dim == SMX_SAME_SIZE) {
        if (i >= first_.rank) return refuse(0, "lacks a dimension to copy into", node_.shape);
        dim = first_.dims[i];
      }
    }
    SMX_TRY(check_size());
    if (!first_.known()) return smx_status_success;
    if (rest != nullptr) {
      *rest = 1;
      *rest = first_.elements() / std::max<size_t>(output_.elements(), 1);
    }
    return output_.elements() == first_.elements() ? smx_status_success : refuse(0, "does not fit", node_.shape);
  }

  smx_status transpose() {
    if (first_.rank != node_.shape.rank) return refuse(0, "does not fit the permutation", node_.shape);
    output_.rank = first_.rank;
    for (size_t i = 0; i < first_.rank; ++i) output_.dims[i] = first_.dims[node_.shape.dims[i]];
    return smx_status_success;
  }

  smx_status broadcast() {
    output_ = first_;
    for (size_t slot = 1; has_input(slot); ++slot) {
      const Shape earlier = output_;
      const bool longer = input(slot).rank > earlier.rank;
      const Shape& shorter = longer ? earlier : input(slot);
      if (longer) output_ = input(slot);
      size_t* dim = output_.dims + (output_.rank - shorter.rank);
      for (const size_t other : shorter) {
        if (*dim == 1 || (*dim == kUnknown && other != 1)) *dim = other;
        if (other != 1 && !may_be_equal(*dim, other)) return refuse(slot, "does not broadcast with", earlier);
        ++dim;
      }
    }
    return check_size();
  }

  smx_status check_size() const {
    SMX_REQUIRE(is_addressable(output_), "%s: value %u would have shape %s, which has too many elements",
                signature_of(node_.type).name, unsigned{node_.outputs[0]}, ShapeText(output_).chars);
    return smx_status_success;
  }

  const Node& node_;
  const Array<Value>& values_;
  const Shape& first_;
  Shape &output_, &second_output_;
};

}  // namespace

smx_status read_shape(size_t num_dims, const size_t* dims, Shape& shape) {
  SMX_CHECK(num_dims <= SMX_MAX_TENSOR_DIMS, smx_status_unsupported_parameter, "num_dims is %zu, above %d", num_dims,
            SMX_MAX_TENSOR_DIMS);
  SMX_REQUIRE(dims || num_dims == 0, "dims is NULL but num_dims is %zu", num_dims);
  shape = {num_dims};
  for (size_t i = 0; i < num_dims; ++i) shape.dims[i] = dims[i];
  return smx_status_success;
}

smx_status read_value_shape(size_t num_dims, const size_t* dims, Shape& shape) {
  SMX_TRY(read_shape(num_dims, dims, shape));
  SMX_REQUIRE(is_addressable(shape), "shape %s has too many elements", ShapeText(shape).chars);
  return smx_status_success;
}

smx_status infer_shapes(const Node& node, const Array<Value>& values, Shape (&outputs)[kMaxOutputs]) {
  return Inference(node, values, outputs).run();
}

smx_status check_declared_shapes(const Node& node, const Array<Value>& values, const Shape (&inferred)[kMaxOutputs]) {
  const Signature& signature = signature_of(node.type);
  for (size_t i = 0; i < kMaxOutputs && node.outputs[i] != kNone; ++i) {
    const Shape& declared = values[node.outputs[i]].shape;
    SMX_REQUIRE(declared.rank == kUnknown || may_be_equal(declared, inferred[i]),
                "%s: %s (value %u) has shape %s, but the inputs give it shape %s", signature.name,
                signature.outputs[i].name, unsigned{node.outputs[i]}, ShapeText(declared).chars,
                ShapeText(inferred[i]).chars);
  }
  return smx_status_success;
}

}  // namespace smx::subgraph
