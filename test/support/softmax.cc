#include "test/support/softmax.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <utility>

#include "test/support/reference.h"

namespace smx::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

// How far, in ULP, a soft cap's result may be from cap * tanh(x / cap).
constexpr double kSoftCapUlp = 5;

Storage logit_storage(smx_datatype type) { return {.scale = 0.125F, .zero_point = type == kQU8 ? 120 : -8}; }

Storage result_storage(smx_datatype type, size_t channels, uint32_t flags) {
  const int32_t lowest = type == kQS8 ? -128 : 0;
  if ((flags & SMX_FLAG_LOG) != 0) return {.scale = 0.125F, .zero_point = lowest + 255};
  return {.scale = 0x1p-8F / std::max(1.0F, static_cast<float>(channels) / 16), .zero_point = lowest};
}

Values spread(const std::optional<Tensor>& tensor, const Shape& shape) {
  return tensor ? broadcast(tensor->values(), tensor->shape(), shape) : Values();
}

// The promises that allow no error at all, for one row. Returns the one that is broken.
const char* broken_promise(const Values& logits, const Values& got, const Reals& exact, bool log, bool logits_exact) {
  // The latest element in each class of logits: enough to meet most pairs of equal ones in linear time.
  std::array<size_t, 64> latest = {};
  double max = -kInf;
  size_t live = 0;
  for (const double x : logits) {
    max = std::max(max, x);
    live += x != -kInf;
  }
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(got[i])) continue;
    if (log && got[i] > 0) return "a log-probability is positive";
    if (!log && (std::signbit(got[i]) || got[i] > 1)) return "a probability is negative or above 1";
    if (!log && logits_exact && logits[i] - max < -1e8 && got[i] != 0) return "a masked element is not exactly 0";
    if (live == 1 && exact[i] == (log ? 0 : 1) && got[i] != exact[i]) return "the only live element is not exact";
    if (!logits_exact || !std::isfinite(logits[i])) continue;
    size_t& other = latest[static_cast<size_t>(std::min(std::abs(logits[i]), 1e6) * 1021) % latest.size()];
    if (logits[other] == logits[i] && got[other] != got[i] && exact[other] == exact[i]) return "equal logits differ";
    other = i;
  }
  return nullptr;
}

// How far each result can move when the logits move anywhere from `low` to `high`.
Values row_slack(const Values& low, const Values& high, const Reals& exact, bool log) {
  Values widths(low.size());
  double sum_width = 0;
  for (size_t i = 0; i < low.size(); ++i) {
    widths[i] = std::isfinite(high[i] - low[i]) ? std::abs(high[i] - low[i]) : 0;
    if (exact[i] > (log ? -800 : 0)) sum_width = std::max(sum_width, widths[i]);
  }
  for (size_t i = 0; i < low.size(); ++i) {
    const double width = widths[i] + sum_width;
    widths[i] = log ? width : static_cast<double>(exact[i]) * std::expm1(std::min(width, 700.0));
  }
  return widths;
}

}  // namespace

Softmax::Softmax(Tensor input_tensor, Tensor output_tensor, uint32_t flags, int32_t along)
    : input(std::move(input_tensor)), output(std::move(output_tensor)), axis(along), input_values_(input.values()) {
  options.flags = flags;
}

Softmax::Softmax(smx_datatype type, const Shape& shape, const Values& logits, uint32_t flags, int32_t along)
    : Softmax(Tensor::of(type, shape, logits, logit_storage(type)),
              Tensor(type, shape, result_storage(type, Rows(shape, along, flags).channels, flags)), flags, along) {}

smx_softmax_options Softmax::all_options() const {
  smx_softmax_options all = options;
  if (bias) all.bias = *bias->input();
  if (mask) all.mask = *mask->input();
  if (lengths) all.lengths = *lengths->input();
  if (offsets) all.offsets = *offsets->input();
  if (sinks) all.sinks = *sinks->input();
  return all;
}

smx_status Softmax::run(const smx_executor* executor) const {
  const smx_softmax_options all = all_options();
  return smx_softmax(input.input(), output.output(), axis, &all, executor);
}

// The logits after each fused step, which rounds to the compute type. Those that are masked out are -inf.
Values Softmax::logits(double tanh_error) const {
  const smx_datatype compute = input.type() == kF64 || output.type() == kF64 ? kF64 : kF32;
  const auto held = [&](double x) { return compute == kF64 ? x : static_cast<float>(x); };
  const double factor =
      held((options.scale != 0 ? options.scale : 1) / (options.temperature != 0 ? options.temperature : 1));
  const double cap = held(options.soft_cap), fill = held(options.mask_value);
  const Values biases = spread(bias, input.shape()), marks = spread(mask, input.shape());
  const bool invert = (options.flags & SMX_FLAG_INVERT_MASK) != 0;
  Values result = input_values_;
  for (size_t i = 0; i < result.size(); ++i) {
    double& x = result[i];
    const bool dropped = mask && (marks[i] != 0) == invert;
    if (factor != 1) x = held(held(x) * factor);
    if (cap != 0) x = cap * std::tanh(x / cap);
    if (cap != 0) x = held(x + tanh_error * ulp(compute, x));
    if (dropped && options.mask_mode == smx_mask_mode_fill_before_bias) x = fill;
    if (bias) x = held(held(x) + held(biases[i]));
    if (dropped && options.mask_mode == smx_mask_mode_ignore) x = -kInf;
    if (dropped && options.mask_mode == smx_mask_mode_fill) x = fill;
    if (dropped && options.mask_mode == smx_mask_mode_add) x = held(held(x) + fill);
  }
  apply_bounds(result);
  return result;
}

void Softmax::apply_bounds(Values& logits) const {
  const bool causal = (options.flags & SMX_FLAG_CAUSAL) != 0;
  if (!causal && options.window == 0 && !lengths) return;
  const Rows rows(input.shape(), axis, options.flags);
  const Values row_lengths = spread(lengths, rows.shape);
  const size_t dimension = axis < 0 ? axis + input.shape().size() : axis;
  const size_t queries = causal || options.window != 0 ? input.shape()[dimension - 1] : 1;
  for (size_t row = 0; row < rows.count(); ++row) {
    const Real position = static_cast<Real>(row / rows.inner % queries) + options.query_offset;
    for (size_t key = 0; key < rows.channels; ++key) {
      if ((causal && key > position) || (options.window != 0 && std::abs(position - key) >= options.window) ||
          (lengths && key >= row_lengths[row])) {
        logits[rows.index(row, key)] = -kInf;
      }
    }
  }
}

Reals Softmax::exact_row(Values row, const Values& sink) const {
  const size_t channels = row.size();
  if (!offsets) {
    row.insert(row.end(), sink.begin(), sink.end());
    Reals exact = reference_softmax(row, options.flags, output.type());
    exact.resize(channels);
    return exact;
  }
  Reals exact(channels, (options.flags & SMX_FLAG_LOG) != 0 ? -kInf : 0);
  const Values cuts = offsets->values();
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    const auto begin = static_cast<ptrdiff_t>(cuts[i]), end = static_cast<ptrdiff_t>(cuts[i + 1]);
    const Reals part = reference_softmax(Values(row.begin() + begin, row.begin() + end), options.flags, output.type());
    std::copy(part.begin(), part.end(), exact.begin() + begin);
  }
  return exact;
}

AssertionResult Softmax::verify() const {
  const Rows rows(input.shape(), axis, options.flags);
  const bool log = (options.flags & SMX_FLAG_LOG) != 0, capped = options.soft_cap != 0;
  const Values all = logits(0), got = output.values(), row_sinks = spread(sinks, rows.shape);
  const Values low = capped ? logits(-kSoftCapUlp) : Values(), high = capped ? logits(kSoftCapUlp) : Values();
  Reals exact(all.size());
  Values slack(low.size());
  for (size_t r = 0; r < rows.count() && !all.empty(); ++r) {
    const Values row = rows.gather(all, r);
    const Reals expected = exact_row(row, sinks ? Values{row_sinks[r]} : Values());
    const Values allowed = capped ? row_slack(rows.gather(low, r), rows.gather(high, r), expected, log) : Values();
    for (size_t c = 0, i = rows.index(r, 0); c < rows.channels; ++c, i += rows.inner) {
      exact[i] = expected[c];
      if (capped) slack[i] = allowed[c];
    }
    if (is_quantized(output.type())) continue;
    if (const char* promise = broken_promise(row, rows.gather(got, r), expected, log, !capped && !offsets)) {
      return AssertionFailure() << promise << " in row " << r << " of " << description();
    }
  }
  AssertionResult verdict = within_bounds(output, exact, slack);
  return verdict ? verdict : verdict << "\n  in " << description();
}

AssertionResult Softmax::check(const smx_executor* executor) const {
  AssertionResult ran = succeeded(run(executor));
  return ran ? verify() : ran << "\n  in " << description();
}

Values Softmax::result(const smx_executor* executor) const {
  SMX_EXPECT_OK(run(executor)) << description();
  return output.values();
}

std::string Softmax::description() const {
  std::ostringstream text;
  text << input.description() << " -> " << (input.data() == output.data() ? "itself" : output.description())
       << ", axis " << axis << ", flags 0x" << std::hex << options.flags << std::dec;
  const auto number = [&](const char* name, auto value) {
    if (value != 0) text << ", " << name << " " << value;
  };
  const auto tensor = [&](const char* name, const std::optional<Tensor>& value) {
    if (value) text << ", " << name << " " << value->description();
  };
  number("scale", options.scale);
  number("temperature", options.temperature);
  number("soft cap", options.soft_cap);
  tensor("bias", bias);
  tensor("mask", mask);
  number("mask mode", options.mask_mode);
  number("mask value", options.mask_value);
  number("query offset", options.query_offset);
  number("window", options.window);
  tensor("lengths", lengths);
  tensor("offsets", offsets);
  tensor("sinks", sinks);
  if (input_values_.size() <= 32) text << ", input " << testing::PrintToString(input_values_);
  return text.str();
}

}  // namespace smx::test
