#include "src/simd/avx512.h"

#include "src/targets/make-target.h"

namespace smx {

extern constinit const Target kAvx512Target = make_target<F32, F64, true>("avx512");

}  // namespace smx
