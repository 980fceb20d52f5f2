// Armv7's NEON again, compiled with FMA and fp16 conversion, which VFPv4 has.
#include "src/targets/make-neon-target.h"

namespace smx {

extern constinit const Target kNeonFmaTarget = make_neon_target();

}  // namespace smx
