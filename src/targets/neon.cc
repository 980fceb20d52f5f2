#include "src/simd/neon.h"

#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kNeonTarget = make_target<F32, F64, kConvertsHalf>("neon");

}  // namespace smx
