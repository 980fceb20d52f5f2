#include "src/simd/sse2.h"

#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kSse2Target = make_target<F32, F64, false>("sse2");

}  // namespace smx
