#include "src/simd/scalar.h"

#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kScalarTarget = make_target<F32, F64, false>("scalar");

}  // namespace smx
