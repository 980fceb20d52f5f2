// What this CPU offers.
#pragma once

#include <cstddef>

namespace smx {

struct Cpu {
  // Each stands for all the features that the instruction set of that name is compiled with.
  bool has_avx2 = false, has_avx512 = false;
#ifdef __ARM_NEON
  bool has_neon = true;
#else
  bool has_neon = false;
#endif
  bool has_neon_fma = false;
  size_t last_level_cache_bytes = size_t{8} << 20;
};

// Asks cpuinfo. What that cannot tell stays at the baseline above.
Cpu detect_cpu();

}  // namespace smx
