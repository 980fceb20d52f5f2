#include "src/targets/make-neon-target.h"

namespace smx {

extern constinit const Target kNeonTarget = make_neon_target();

}  // namespace smx
