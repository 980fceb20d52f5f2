// The public sampling call, and the checks on its arguments and rows.
#include "src/operators/element.h"
#include "src/operators/planned-operator.h"
#include "src/operators/sampler.h"

namespace smx {
namespace {

constexpr TypeSet kUniformTypes = {1U << smx_datatype_fp32 | 1U << smx_datatype_fp64, "fp32 or fp64"};
constexpr TypeSet kFp32Type = {1U << smx_datatype_fp32, "fp32"};

smx_status check_settings(double temperature, const smx_sample_options& filters) {
  SMX_REQUIRE(temperature >= 0 && temperature < INFINITY, "temperature is %g, but must be finite and not negative",
              temperature);
  SMX_REQUIRE(filters.top_p >= 0 && filters.top_p <= 1, "options->top_p is %g, but must be from 0 to 1", filters.top_p);
  SMX_REQUIRE(filters.min_p >= 0 && filters.min_p <= 1, "options->min_p is %g, but must be from 0 to 1", filters.min_p);
  return check_reserved(filters.reserved);
}

class Sample {
 public:
  smx_status read(uint32_t /*flags*/, const smx_input* logits_argument, const smx_input* uniforms_argument,
                  const smx_output* tokens_argument, const smx_output* logs_argument, double temperature,
                  const smx_sample_options* options) {
    // A subnormal would be taken for zero while the kernels run.
    temperature_ = temperature > 0 ? std::max(temperature, DBL_MIN) : temperature;
    filters_ = options != nullptr ? *options : smx_sample_options{};
    Tensor logits, uniforms, tokens, logs = {};
    DimStrides uniform_strides, token_strides, log_strides = {};
    SMX_TRY(check_settings(temperature_, filters_));
    SMX_TRY(read_tensor("logits", logits_argument, kNarrowFloatTypes, logits));
    const Axes axes = last_axis(logits);
    SMX_TRY(read_tensor("uniforms", uniforms_argument, kUniformTypes, uniforms));
    SMX_TRY(read_row_strides(uniforms, logits, axes, uniform_strides));
    SMX_TRY(read_tensor("tokens", tokens_argument, kIndexTypes, tokens));
    SMX_TRY(read_row_strides(tokens, logits, axes, token_strides));
    SMX_TRY(check_index_range(logits, tokens));
    if (logs_argument != nullptr) {
      SMX_TRY(read_tensor("log_probabilities", logs_argument, kFp32Type, logs));
      SMX_TRY(read_row_strides(logs, logits, axes, log_strides));
    }
    for (const Tensor* other : {&logits, &uniforms}) SMX_TRY(check_apart(*other, tokens));
    for (const Tensor* other : {&logits, &uniforms, &tokens}) SMX_TRY(check_apart(*other, logs));
    rows_.plan(logits, axes, {uniform_strides, token_strides, log_strides}, false);
    uniforms_ = uniforms, tokens_ = tokens, logs_ = logs;
    return smx_status_success;
  }

  smx_status run(const smx_executor* executor) const {
    SMX_TRY(check_executor(executor));
    float maxima[kSegments];
    SMX_TRY(check_rows(executor, maxima));
    parallel_ranges(executor, rows_.rows.count(), kPasses * elements(), [&](size_t begin, size_t end) {
      const FloatingPointScope scope;
      Staging staging;
      for (size_t r = begin; r < end; ++r) {
        const Place place = rows_.rows.offsets_of(r);
        const Sequence row(rows_, place, staging);
        const float max = r < kSegments ? maxima[r] : row.extremes(kAnyLogit).high;
        const Draw draw = draw_token(row, max, float_at(uniforms_, place[kUniforms]), temperature_, filters_);
        set_index(tokens_, place[kTokens], draw.token);
        if (logs_.is_present()) *reinterpret_cast<float*>(logs_.at(place[kLogs])) = draw.log_probability;
      }
    });
    return smx_status_success;
  }

 private:
  // The tensors that are walked in step with the logits.
  static constexpr size_t kUniforms = 1, kTokens = 2, kLogs = 3;
  static constexpr size_t kSegments = 64;
  // About how many softmaxes a draw costs.
  static constexpr size_t kPasses = 2;

  size_t elements() const { return rows_.rows.count() * rows_.channels.count(); }

  // Finds the first row that cannot be drawn from, and remembers the maxima of the first few.
  smx_status check_rows(const smx_executor* executor, float (&maxima)[kSegments]) const {
    const size_t count = rows_.rows.count(), segments = std::min(count, kSegments);
    struct Last {
      size_t row;
      float max;
      double uniform;

      bool is_uniform() const { return uniform >= 0 && uniform < 1; }
    } lasts[kSegments];
    parallel_ranges(executor, segments, elements(), [&](size_t begin, size_t end) {
      const FloatingPointScope scope;
      Staging staging;
      for (size_t s = begin; s < end; ++s) {
        for (size_t r = part_begin(count, segments, s); r < part_begin(count, segments, s + 1); ++r) {
          const Place place = rows_.rows.offsets_of(r);
          lasts[s] = {r, Sequence(rows_, place, staging).extremes(kAnyLogit).high,
                      float_at(uniforms_, place[kUniforms])};
          if (!std::isfinite(lasts[s].max) || !lasts[s].is_uniform()) break;
          if (r < kSegments) maxima[r] = lasts[s].max;
        }
      }
    });
    for (const Last& last : std::span(lasts, segments)) {
      SMX_REQUIRE(last.is_uniform(), "uniforms: row %zu has %g, outside [0, 1)", last.row, last.uniform);
      SMX_REQUIRE(last.max != -INFINITY, "logits: row %zu has nothing to draw, being empty or all -inf", last.row);
      SMX_REQUIRE(std::isfinite(last.max), "logits: row %zu holds %s", last.row, std::isnan(last.max) ? "NaN" : "+inf");
    }
    return smx_status_success;
  }

  LogitRows rows_;
  Elements uniforms_, tokens_, logs_;
  double temperature_;
  smx_sample_options filters_;
};

}  // namespace
}  // namespace smx

smx_status smx_sample(const smx_input* logits, const smx_input* uniforms, const smx_output* tokens,
                      const smx_output* log_probabilities, double temperature, const smx_sample_options* options,
                      const smx_executor* executor) {
  return smx::plan_and_run<smx::Sample>(executor, 0, logits, uniforms, tokens, log_probabilities, temperature, options);
}
