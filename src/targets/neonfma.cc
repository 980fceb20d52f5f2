// Armv7's NEON with FMA and fp16 conversion, which arrived together in VFPv4.
#include "src/simd/neon.h"
#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kNeonFmaTarget = make_target<F32, F64, true>("neon");

}  // namespace smx
