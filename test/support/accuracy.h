// The contract's error bounds, as GoogleTest predicates: EXPECT_TRUE(within_bounds(output, exact)).
#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "smxpack.h"
#include "test/support/reference.h"
#include "test/support/tensor.h"

namespace smx::test {

// The spacing of a float type's numbers around `value`.
double ulp(smx_datatype type, double value);

// |got - exact| in ULP of `exact`. It is 0 for matching infinities or NaNs, and for an absolute error that the contract
// always allows; it is infinite for a mismatch of those.
double ulp_error(smx_datatype type, double got, Real exact);

// The contract's bound for a float type: 8, or 1 for the 16-bit types.
double max_ulp_error(smx_datatype type);

// Whether each element is within its type's bound (one step, saturating, if quantised; NaN then allows any value) and
// nothing around the elements was written. `slack`, if given, is a further absolute error allowed for each element.
testing::AssertionResult within_bounds(const Tensor& output, const Reals& exact, const Values& slack = {});

// Whether two tensors' elements are the same bit for bit, counting all NaNs as one.
testing::AssertionResult same_bits(const Tensor& a, const Tensor& b);
testing::AssertionResult same_bits(const Values& a, const Values& b);

// Whether a call succeeded; if not, the failure shows smx_last_error().
testing::AssertionResult succeeded(smx_status status);

// Whether a call failed with `expected` and left a message that holds each of `words`.
testing::AssertionResult refused(smx_status status, std::initializer_list<const char*> words,
                                 smx_status expected = smx_status_invalid_parameter);

}  // namespace smx::test

#define SMX_ASSERT_OK(call) ASSERT_TRUE(::smx::test::succeeded(call))
#define SMX_EXPECT_OK(call) EXPECT_TRUE(::smx::test::succeeded(call))
