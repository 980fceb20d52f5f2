#include "test/support/accuracy.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "test/support/environment.h"

namespace smx::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

// The error in steps of a quantised output, whose range limits what can be expected of it.
double step_error(const Tensor& output, double got, Real exact) {
  if (std::isnan(exact)) return 0;
  const double scale = output.storage().scale;
  const int lowest = (output.type() == kQS8 ? -128 : 0) - output.storage().zero_point;
  return std::abs(got - std::clamp(static_cast<double>(exact), lowest * scale, (lowest + 255) * scale)) / scale;
}

}  // namespace

double ulp(smx_datatype type, double value) {
  const FloatFormat format = float_format(type);
  return std::ldexp(1.0,
                    std::clamp(std::ilogb(value), format.min_exponent, 1 - format.min_exponent) + 1 - format.precision);
}

double ulp_error(smx_datatype type, double got, Real exact) {
  const auto nearest = static_cast<double>(exact);
  if (std::isnan(got) || std::isnan(nearest)) return std::isnan(got) && std::isnan(nearest) ? 0 : kInf;
  if (std::isinf(got)) {
    // Overflow is rounding to the first power of two past the type's range.
    const double largest = largest_finite(type), toward = got > 0 ? nearest : -nearest;
    return toward > largest ? 0 : (largest - toward) / ulp(type, largest) + 1;
  }
  if (qemu_avx2 && type == kF16 && got == 0 && std::abs(nearest) < 0x1p-14) return 0;
  const double error = std::abs(static_cast<double>(got - exact));
  return error < (type == kF64 ? 0x1p-1016 : 0x1p-120) ? 0 : error / ulp(type, nearest);
}

double max_ulp_error(smx_datatype type) { return element_size(type) >= 4 ? 8 : 1; }

AssertionResult within_bounds(const Tensor& output, const Reals& exact, const Values& slack) {
  const Values got = output.values();
  if (got.size() != exact.size()) return AssertionFailure() << got.size() << " elements, not " << exact.size();
  const smx_datatype type = output.type();
  const double bound = max_ulp_error(type);
  size_t failures = 0, worst = 0;
  double worst_error = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    Real target = exact[i];
    if (!slack.empty() && std::isfinite(target))
      target = std::clamp<Real>(got[i], target - slack[i], target + slack[i]);
    if (std::isnan(got[i])) target = exact[i];
    const double error = is_quantized(type) ? step_error(output, got[i], target) : ulp_error(type, got[i], target);
    if (error <= bound) continue;
    ++failures;
    if (error > worst_error) worst = i;
    worst_error = std::max(worst_error, error);
  }
  if (failures != 0) {
    return AssertionFailure() << output.description() << ": " << failures << " out of bounds; element " << worst
                              << " is " << got[worst] << " for " << static_cast<double>(exact[worst]) << ", off by "
                              << worst_error << (is_quantized(type) ? " steps" : " ULP");
  }
  if (!output.gaps_untouched()) return AssertionFailure() << output.description() << ": wrote outside its elements";
  return AssertionSuccess();
}

AssertionResult same_bits(const Values& a, const Values& b) {
  if (a.size() != b.size()) return AssertionFailure() << a.size() << " elements against " << b.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if ((a[i] == b[i] && std::signbit(a[i]) == std::signbit(b[i])) || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    return AssertionFailure() << "element " << i << " of " << a.size() << " is " << a[i] << " against " << b[i];
  }
  return AssertionSuccess();
}

AssertionResult same_bits(const Tensor& a, const Tensor& b) {
  if (a.type() == b.type() && a.bytes() == b.bytes()) return AssertionSuccess();
  return same_bits(a.values(), b.values()) << " in " << a.description();
}

AssertionResult succeeded(smx_status status) {
  if (status == smx_status_success) return AssertionSuccess();
  return AssertionFailure() << "status " << status << ": " << smx_last_error();
}

AssertionResult refused(smx_status status, std::initializer_list<const char*> words, smx_status expected) {
  if (status == smx_status_success) return AssertionFailure() << "the call succeeded";
  if (status != expected) return succeeded(status) << ", where status " << expected << " was due";
  for (const char* word : words) {
    if (std::strstr(smx_last_error(), word) == nullptr) {
      return AssertionFailure() << "\"" << smx_last_error() << "\" does not mention \"" << word << "\"";
    }
  }
  return AssertionSuccess();
}

}  // namespace smx::test
