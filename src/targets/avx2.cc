#include "src/simd/avx2.h"

#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kAvx2Target = make_target<F32, F64, true>("avx2");

}  // namespace smx
