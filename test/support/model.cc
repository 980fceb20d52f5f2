#include "test/support/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "test/support/accuracy.h"

namespace smx::test {
namespace {

Reals to_reals(const Values& values) { return {values.begin(), values.end()}; }

}  // namespace

Id Model::input(const Tensor& tensor) {
  values_.push_back({tensor, to_reals(tensor.values()), SMX_VALUE_FLAG_EXTERNAL_INPUT, false});
  return values_.size() - 1;
}

Id Model::constant(const Tensor& tensor) {
  values_.push_back({tensor, {}, 0, true});
  return values_.size() - 1;
}

Id Model::output(Id id) {
  values_[id].flags |= SMX_VALUE_FLAG_EXTERNAL_OUTPUT;
  return id;
}

Id Model::result(As as, Id like, const Shape& shape, const Reals& exact) {
  const Storage& storage = tensor(like).storage();
  if (as.type == smx_datatype_invalid) as = {tensor(like).type(), storage.scale, storage.zero_point};
  const Values values(exact.begin(), exact.end());
  values_.push_back({Tensor::of(as.type, shape, values, {.scale = as.scale, .zero_point = as.zero_point}), exact});
  return values_.size() - 1;
}

Id Model::node(Id output, const Define& define) {
  nodes_.emplace_back([=](smx_subgraph_t subgraph) { return define(subgraph, output); });
  return output;
}

Id Model::map(const std::vector<Id>& operands, As as, Id like, const std::function<Real(const Real*)>& function) {
  Shape shape;
  for (const Id id : operands) {
    const Shape& own = tensor(id).shape();
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(),
                   [](size_t a, size_t b) { return a == 1 ? b : a; });
  }
  std::vector<Values> columns;
  columns.reserve(operands.size());
  for (const Id id : operands) columns.push_back(broadcast(tensor(id).values(), tensor(id).shape(), shape));
  Reals exact(element_count(shape));
  for (size_t i = 0; i < exact.size(); ++i) {
    Real arguments[3];
    for (size_t j = 0; j < columns.size(); ++j) arguments[j] = columns[j][i];
    exact[i] = function(arguments);
  }
  return result(as, like, shape, exact);
}

Id Model::arithmetic(smx_node_type type, Id a, Id b, As as, float min, float max) {
  constexpr decltype(&smx_define_add2) kDefine[] = {smx_define_add2, smx_define_subtract, smx_define_multiply2,
                                                    smx_define_divide};
  const size_t which = type - smx_node_type_add;
  const auto function = [=](const Real* x) {
    const Real results[] = {x[0] + x[1], x[0] - x[1], x[0] * x[1], x[0] / x[1]};
    return std::clamp<Real>(results[which], min, max);
  };
  return node(map({a, b}, as, a, function),
              [=](smx_subgraph_t subgraph, Id y) { return kDefine[which](subgraph, min, max, a, b, y, 0); });
}

Id Model::select(Id condition, Id if_true, Id if_false, As as) {
  return node(map({condition, if_true, if_false}, as, if_true, [](const Real* x) { return x[0] != 0 ? x[1] : x[2]; }),
              [=](smx_subgraph_t graph, Id y) { return smx_define_select(graph, condition, if_true, if_false, y, 0); });
}

Id Model::is_nan(Id x) {
  return node(map({x}, {kBool}, x, [](const Real* a) { return std::isnan(*a) ? 1 : 0; }),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_is_nan(subgraph, x, y, 0); });
}

Id Model::tanh(Id x, As as) {
  return node(map({x}, as, x, [](const Real* a) { return std::tanh(*a); }),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_tanh(subgraph, x, y, 0); });
}

Id Model::log(Id x, As as) {
  return node(map({x}, as, x, [](const Real* a) { return std::log(*a); }),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_log(subgraph, x, y, 0); });
}

Id Model::convert(Id x, As as) {
  return node(map({x}, as, x, [](const Real* a) { return *a; }),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_convert(subgraph, x, y, 0); });
}

Id Model::reshape(Id x, const Shape& new_shape) {
  Shape shape = new_shape;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == SMX_SAME_SIZE) shape[i] = tensor(x).shape()[i];
  }
  if (const auto rest = std::find(shape.begin(), shape.end(), SMX_UNKNOWN_SIZE); rest != shape.end()) {
    *rest = 1;
    *rest = tensor(x).size() / std::max<size_t>(element_count(shape), 1);
  }
  return node(result({}, x, shape, to_reals(tensor(x).values())), [=](smx_subgraph_t subgraph, Id y) {
    return smx_define_static_reshape(subgraph, new_shape.size(), new_shape.data(), x, y, 0);
  });
}

Id Model::transpose(Id x, const Shape& perm) {
  const Strides source_strides = dense_strides(tensor(x).shape());
  Shape shape;
  Strides strides;
  for (const size_t dim : perm) {
    shape.push_back(tensor(x).shape()[dim]);
    strides.push_back(source_strides[dim]);
  }
  const Values source = tensor(x).values();
  Reals exact;
  for (const ptrdiff_t offset : element_offsets(shape, strides)) exact.push_back(source[offset]);
  return node(result({}, x, shape, exact), [=](smx_subgraph_t subgraph, Id y) {
    return smx_define_static_transpose(subgraph, perm.size(), perm.data(), x, y, 0);
  });
}

Id Model::softmax(Id x, int32_t axis, uint32_t flags, As as) {
  const Shape shape = tensor(x).shape();
  return node(result(as, x, shape, reference_softmax(tensor(x).values(), shape, axis, flags)),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_softmax_nd(subgraph, axis, x, y, flags); });
}

Id Model::softmax(Id x, int32_t axis, smx_softmax_options options, SoftmaxOperands operands) {
  const auto describe = [&](Id id) { return id == kAbsent ? smx_input{} : *tensor(id).input(); };
  smx_softmax_options whole = options;
  whole.bias = describe(operands.bias);
  whole.mask = describe(operands.mask);
  whole.lengths = describe(operands.lengths);
  whole.offsets = describe(operands.offsets);
  whole.sinks = describe(operands.sinks);
  const Tensor expected(tensor(x).type(), tensor(x).shape());
  SMX_EXPECT_OK(smx_softmax(tensor(x).input(), expected.output(), axis, &whole, nullptr));
  return node(result({}, x, expected.shape(), to_reals(expected.values())), [=](smx_subgraph_t subgraph, Id y) {
    return smx_define_softmax_with_options(subgraph, axis, &options, x, operands.bias, operands.mask, operands.lengths,
                                           operands.offsets, operands.sinks, y, 0);
  });
}

Id Model::logsumexp(Id x, int32_t axis, uint32_t flags) {
  const Rows rows(tensor(x).shape(), axis, flags);
  const Values logits = tensor(x).values();
  Reals exact;
  for (size_t row = 0; row < rows.count(); ++row) exact.push_back(reference_logsumexp(rows.gather(logits, row)));
  Shape shape = rows.shape;
  if (const size_t rank = tensor(x).shape().size(); (flags & SMX_FLAG_KEEP_DIMS) != 0 && rank != 0) {
    shape.insert(shape.begin() + (axis + rank) % rank, rank - shape.size(), 1);
  }
  return node(result({}, x, shape, exact),
              [=](smx_subgraph_t subgraph, Id y) { return smx_define_logsumexp(subgraph, axis, x, y, flags); });
}

Id Model::top_k(Id x, size_t k, uint32_t flags, smx_datatype index_type) {
  const Rows rows(tensor(x).shape(), -1);
  const Values elements = tensor(x).values();
  Reals largest, indices;
  for (size_t index = 0; index < rows.count(); ++index) {
    const Values row = rows.gather(elements, index);
    std::vector<size_t> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    const auto rank = [&](size_t i) { return std::tuple(!std::isnan(row[i]), std::isnan(row[i]) ? 0 : -row[i], i); };
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
    Real sum = 0;
    for (size_t i = 0; i < k; ++i) sum += row[order[i]];
    for (size_t i = 0; i < k; ++i) {
      largest.push_back(row[order[i]] / (flags != 0 && sum != 0 ? sum : 1));
      indices.push_back(order[i]);
    }
  }
  Shape shape = rows.shape;
  shape.push_back(k);
  const Id values = result({}, x, shape, largest);
  result({index_type}, x, shape, indices);
  return node(values, [=](smx_subgraph_t graph, Id y) { return smx_define_top_k(graph, k, x, y, y + 1, flags); });
}

Id Model::cross_entropy(Id logits, Id targets, Id weights, int32_t axis, smx_cross_entropy_options options,
                        bool with_gradient) {
  smx_cross_entropy_options whole = options;
  if (weights != kAbsent) whole.weights = *tensor(weights).input();
  const Tensor loss(tensor(logits).type(), options.reduction == smx_reduction_none ? tensor(targets).shape() : Shape{});
  const Tensor gradient(tensor(logits).type(), tensor(logits).shape());
  SMX_EXPECT_OK(smx_cross_entropy(tensor(logits).input(), tensor(targets).input(), loss.output(),
                                  with_gradient ? gradient.output() : nullptr, axis, &whole, nullptr));
  const Id first = result({}, logits, loss.shape(), to_reals(loss.values()));
  const Id second = with_gradient ? result({}, logits, gradient.shape(), to_reals(gradient.values())) : kAbsent;
  return node(first, [=](smx_subgraph_t subgraph, Id y) {
    return smx_define_cross_entropy(subgraph, axis, &options, logits, targets, weights, y, second, 0);
  });
}

std::vector<Id> Model::externals(uint32_t flag) const {
  std::vector<Id> ids;
  for (Id id = 0; id < values_.size(); ++id) {
    if ((values_[id].flags & flag) != 0) ids.push_back(id);
  }
  return ids;
}

smx_status Model::define(Subgraph& subgraph, bool dynamic) const {
  smx_subgraph_t graph = nullptr;
  smx_status status = smx_create_subgraph(0, 0, &graph);
  subgraph.reset(graph);
  for (const auto& [tensor, exact, flags, is_static] : values_) {
    if (status != smx_status_success) break;
    const bool is_unknown = dynamic && !is_static;
    const Shape dims = is_unknown ? Shape(tensor.shape().size(), SMX_UNKNOWN_SIZE) : tensor.shape();
    const size_t rank = is_unknown && (flags & SMX_VALUE_FLAG_EXTERNAL_INPUT) == 0 ? SMX_UNKNOWN_SIZE : dims.size();
    const void* data = is_static ? tensor.data() : nullptr;
    Id id = 0;
    status =
        is_quantized(tensor.type())
            ? smx_define_quantized_tensor_value(graph, tensor.type(), tensor.storage().zero_point,
                                                tensor.storage().scale, rank, dims.data(), data, kAbsent, flags, &id)
            : smx_define_tensor_value(graph, tensor.type(), rank, dims.data(), data, kAbsent, flags, &id);
  }
  for (auto node = nodes_.rbegin(); node != nodes_.rend() && status == smx_status_success; ++node) {
    status = (*node)(graph);
  }
  return status;
}

Runner::Runner(const Model& model, uint32_t flags, bool dynamic) { SMX_EXPECT_OK(create(model, flags, dynamic)); }

smx_status Runner::create(const Model& model, uint32_t flags, bool dynamic) {
  Subgraph subgraph(nullptr, smx_delete_subgraph);
  smx_runtime_t runtime = nullptr;
  smx_status status = model.define(subgraph, dynamic);
  if (status == smx_status_success) status = smx_create_runtime_v2(subgraph.get(), nullptr, flags, &runtime);
  runtime_.reset(runtime);
  source_ = model;
  return status;
}

smx_status Runner::prepare(const Model& model) {
  std::vector<smx_external_value> buffers;
  for (const Id id : model.externals(SMX_VALUE_FLAG_EXTERNAL_INPUT)) {
    const Tensor& input = model.tensor(id);
    SMX_EXPECT_OK(smx_reshape_external_value(get(), id, input.shape().size(), input.shape().data()));
    buffers.push_back({id, input.data()});
  }
  if (const smx_status status = smx_reshape_runtime(get()); status != smx_status_success) return status;
  outputs_.clear();
  for (const Id id : model.externals(SMX_VALUE_FLAG_EXTERNAL_OUTPUT)) {
    const Tensor& expected = model.tensor(id);
    size_t rank = 0, dims[SMX_MAX_TENSOR_DIMS];
    SMX_EXPECT_OK(smx_get_external_value_shape(get(), id, &rank, dims));
    EXPECT_EQ(Shape(dims, dims + rank), expected.shape());
    outputs_.emplace(id, Tensor(expected.type(), Shape(dims, dims + rank), expected.storage()));
    buffers.push_back({id, output(id).data()});
  }
  return smx_setup_runtime(get(), buffers.size(), buffers.data());
}

smx_status Runner::run(const Model& model, const smx_executor* executor) {
  const smx_status status = prepare(model);
  return status == smx_status_success ? smx_invoke_runtime_with_executor(get(), executor) : status;
}

std::string Runner::dump() const {
  size_t length = 0;
  SMX_EXPECT_OK(smx_dump_runtime(get(), nullptr, 0, &length));
  std::string text(length, '?');
  SMX_EXPECT_OK(smx_dump_runtime(get(), text.data(), length + 1, nullptr));
  return text;
}

std::string Runner::outline() const {
  const std::string text = dump();
  std::string outline;
  for (size_t line = 0; line < text.size(); line = text.find('\n', line) + 1) {
    const size_t name = text.find(" = ", line) + 3, open = text.find('(', line), close = text.find(')', line);
    outline += (line != 0 ? "; " : "") + text.substr(name, open - name);
    std::string operands;
    for (const char* operand : {"bias", "mask", "lengths", "offsets", "sinks"}) {
      if (text.find(std::string(operand) + "=%", open) < close) (operands += operands.empty() ? "(" : ",") += operand;
    }
    if (!operands.empty()) outline += operands + ")";
    outline += text.substr(close + 1, text.find('\n', line) - close - 1);
  }
  return outline;
}

testing::AssertionResult agree(const Tensor& got, const Reals& expected, double tolerance) {
  Values slack(expected.size());
  for (size_t i = 0; i < slack.size(); ++i) slack[i] = tolerance * std::max<double>(1, std::abs(expected[i]));
  if (got.type() == kBool || got.type() == kI32 || got.type() == kI64) {
    return same_bits(got.values(), Values(expected.begin(), expected.end()));
  }
  return within_bounds(got, expected, slack);
}

}  // namespace smx::test
