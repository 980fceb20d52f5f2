// Logits and checks for the calls that reduce or rank rows.
#pragma once

#include "test/support/accuracy.h"
#include "test/support/random.h"

namespace smx::test {

inline constexpr smx_datatype kNarrowTypes[] = {kF32, kF16, kBF16};

// A row length up to `longest`, often one beside a boundary between kernels.
size_t random_length(Random& random, size_t longest);

// A shape of about `elements` at the most, and an axis of it.
struct ShapeAndAxis {
  Shape shape;
  int32_t axis;
};
ShapeAndAxis random_shape(Random& random, size_t elements);

// A row that is usual, flat, peaked, tied, sorted, far from zero or partly masked, with a finite maximum in any type.
Values random_row(Random& random, size_t length);
// Such rows, and if `with_special` some that are all -inf or hold NaN or +inf.
Values random_rows(Random& random, const Rows& rows, bool with_special);

// Dense more often than not, and against an unmapped page on one side or the other.
Storage random_storage(Random& random, const Shape& shape);

// A row's indices from its largest value down, equals in order.
std::vector<size_t> ranking(const Values& row);

// What logsumexp may be off by, beyond the ULP of its result.
double logsumexp_slack(smx_datatype type, const Values& row, Real exact);

}  // namespace smx::test
