#include "src/subgraph/steps.h"

#include "src/operators/elementwise.h"
#include "src/platform/error.h"

namespace smx::subgraph {
namespace {

// A value as an operator's argument. Descriptors point into it.
class View {
 public:
  // An absent value gives an absent tensor.
  View(const Array<Value>& values, ValueId id) {  // NOLINT(*-member-init): most views need no strides
    if (id == kNone) return;
    value_ = &values[id];
    data_ = values[value_->storage].data;
    shape_ = &value_->shape;
    if (!value_->is_row_major()) compute_strides();
  }

  // The same elements, repeated to fill a shape.
  void broadcast_to(const Shape& shape) {
    if (std::equal(shape.begin(), shape.end(), shape_->begin(), shape_->end())) return;
    const Strides own = compute_strides();
    const size_t added = shape.rank - shape_->rank;
    for (size_t i = 0; i < shape.rank; ++i)
      strides_[i] = i < added || shape_->dims[i - added] == 1 ? 0 : own[i - added];
    shape_ = &shape;
  }

  void transpose_to(const Shape& shape, const Shape& permutation) {
    const Strides own = compute_strides();
    for (size_t i = 0; i < shape.rank; ++i) strides_[i] = own[permutation.dims[i]];
    shape_ = &shape;
  }

  // For a row-major value.
  void reshape_to(const Shape& shape) { shape_ = &shape; }

  smx_input input() const { return describe<smx_input>(); }
  smx_output output() const { return describe<smx_output>(); }

 private:
  using Strides = std::array<ptrdiff_t, SMX_MAX_TENSOR_DIMS>;

  const Strides& compute_strides() {
    strides_ = {};
    size_t stride = 1;
    for (size_t i = shape_->rank; i-- > 0; stride *= shape_->dims[value_->order[i]]) {
      strides_[value_->order[i]] = static_cast<ptrdiff_t>(stride);
    }
    has_strides_ = true;
    return strides_;
  }

  template <class Descriptor>
  Descriptor describe() const {
    if (value_ == nullptr) return {};
    return {value_->datatype, shape_->rank,      shape_->dims, data_, has_strides_ ? strides_.data() : nullptr,
            value_->scale,    value_->zero_point};
  }

  const Value* value_ = nullptr;
  const Shape* shape_ = nullptr;
  void* data_ = nullptr;
  bool has_strides_ = false;
  Strides strides_;
};

smx_softmax_options softmax_options(const Node& node) {
  const SoftmaxParameters& softmax = node.softmax;
  return {.flags = node.flags,
          .scale = softmax.scale,
          .temperature = softmax.temperature,
          .soft_cap = softmax.soft_cap,
          .mask_mode = softmax.mask_mode,
          .mask_value = softmax.mask_value,
          .query_offset = softmax.query_offset,
          .window = softmax.window};
}

smx_cross_entropy_options cross_entropy_options(const Node& node) {
  return {node.flags, node.cross_entropy.reduction, node.cross_entropy.ignore_index,
          node.cross_entropy.label_smoothing};
}

// The arguments of one node's setup.
class Binding {
 public:
  Binding(smx_operator_t op, const Node& node, const Array<Value>& values)
      : op_(op), node_(node), values_(values), first_(input(0)), result_(values, node.outputs[0]) {}

  smx_status setup() {
    switch (node_.type) {
      case smx_node_type_softmax:
        return softmax();
      case smx_node_type_logsumexp: {
        const smx_input x = first_.input();
        const smx_output y = result_.output();
        return smx_setup_logsumexp(op_, &x, &y, node_.axis);
      }
      case smx_node_type_cross_entropy:
        return cross_entropy();
      case smx_node_type_softmax_top_k:
      case smx_node_type_top_k:
        return top_k();
      default:
        return elementwise();
    }
  }

 private:
  View input(size_t slot) const { return {values_, node_.inputs[slot]}; }
  const Shape& result_shape() const { return values_[node_.outputs[0]].shape; }

  smx_status softmax() {
    first_.broadcast_to(result_shape());
    const View views[] = {input(kBias), input(kMask), input(kLengths), input(kOffsets), input(kSinks)};
    smx_softmax_options options = softmax_options(node_);
    smx_input* const tensors[] = {&options.bias, &options.mask, &options.lengths, &options.offsets, &options.sinks};
    for (size_t i = 0; i < std::size(views); ++i) *tensors[i] = views[i].input();
    const smx_input x = first_.input();
    const smx_output y = result_.output();
    return smx_setup_softmax(op_, &x, &y, node_.axis, &options);
  }

  smx_status cross_entropy() const {
    const View targets_view = input(kTargets), weights_view = input(kWeights);
    const View gradient_view(values_, node_.outputs[kGradient]);
    smx_cross_entropy_options options = cross_entropy_options(node_);
    options.weights = weights_view.input();
    const smx_input logits = first_.input(), targets = targets_view.input();
    const smx_output loss = result_.output(), gradient = gradient_view.output();
    return smx_setup_cross_entropy(op_, &logits, &targets, &loss,
                                   node_.outputs[kGradient] != kNone ? &gradient : nullptr, node_.axis, &options);
  }

  smx_status top_k() const {
    const View indices_view(values_, node_.outputs[kIndices]);
    const smx_input x = first_.input();
    const smx_output largest = result_.output(), indices = indices_view.output();
    return node_.type == smx_node_type_top_k ? setup_top_k(op_, x, largest, indices)
                                             : smx_setup_softmax_top_k(op_, &x, &largest, &indices);
  }

  smx_status elementwise() {
    if (node_.type == smx_node_type_transpose) first_.transpose_to(result_shape(), node_.shape);
    if (node_.type == smx_node_type_reshape) result_.reshape_to(values_[node_.inputs[0]].shape);
    const View second = input(1), third = input(2);
    const smx_input inputs[] = {first_.input(), second.input(), third.input()};
    const size_t count = std::find(node_.inputs.begin(), node_.inputs.end(), kNone) - node_.inputs.begin();
    return setup_elementwise(op_, {inputs, count}, result_.output());
  }

  smx_operator_t op_;
  const Node& node_;
  const Array<Value>& values_;
  View first_, result_;
};

}  // namespace

// Running the stateless call on no rows applies the operator's own checks.
smx_status check_parameters(const Node& node, const Array<Value>& values) {
  static constexpr size_t kNoRows[] = {0, 1};
  const Value &from = values[node.inputs[0]], &to = values[node.outputs[0]];
  const smx_input logits = {from.datatype, 2, kNoRows, nullptr, nullptr, from.scale, from.zero_point};
  int64_t element = 0;
  if (node.type == smx_node_type_softmax) {
    smx_softmax_options options = softmax_options(node);
    if (node.inputs[kOffsets] != kNone) options.offsets = {smx_datatype_int64, 1, kNoRows + 1, &element};
    const smx_output output = {to.datatype, 2, kNoRows, nullptr, nullptr, to.scale, to.zero_point};
    return smx_softmax(&logits, &output, 1, &options, nullptr);
  }
  if (node.type == smx_node_type_cross_entropy) {
    const smx_cross_entropy_options options = cross_entropy_options(node);
    const smx_input targets = {smx_datatype_int64, 1, kNoRows};
    const smx_output loss = {to.datatype, options.reduction == smx_reduction_none ? 1U : 0U, kNoRows, &element};
    return smx_cross_entropy(&logits, &targets, &loss, nullptr, 1, &options, nullptr);
  }
  return smx_status_success;
}

smx_status create_operator(const Node& node, const Array<Value>& values, smx_operator_t* op_out) {
  switch (node.type) {
    case smx_node_type_softmax:
      return smx_create_softmax_nd(values[node.inputs[kLogits]].datatype, values[node.outputs[0]].datatype, 0, op_out);
    case smx_node_type_logsumexp:
      return smx_create_logsumexp(node.flags & ~SMX_FLAG_KEEP_DIMS, op_out);
    case smx_node_type_cross_entropy:
      return smx_create_cross_entropy(0, op_out);
    case smx_node_type_softmax_top_k:
      return smx_create_softmax_top_k(node.flags, op_out);
    case smx_node_type_top_k:
      return create_top_k(node.flags, op_out);
    default:
      const Clamp clamp = node.is_arithmetic() ? node.clamp : Clamp{-INFINITY, INFINITY};
      return create_elementwise(node.moves_elements() ? smx_node_type_convert : node.type, clamp.min, clamp.max,
                                op_out);
  }
}

smx_status setup_operator(smx_operator_t op, const Node& node, const Array<Value>& values) {
  return Binding(op, node, values).setup();
}

}  // namespace smx::subgraph
