#include "src/platform/cpu.h"

#ifndef SMX_NO_CPUINFO
#include <cpuinfo.h>
#endif

namespace smx {

Cpu detect_cpu() {
  Cpu cpu;
#ifndef SMX_NO_CPUINFO
  if (!cpuinfo_initialize()) return cpu;
  cpu.has_avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c();
  cpu.has_avx512 = cpu.has_avx2 && cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512bw() &&
                   cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_bmi2();
  cpu.has_neon |= cpuinfo_has_arm_neon();
  cpu.has_neon_fma = cpuinfo_has_arm_neon_fma() && cpuinfo_has_arm_neon_fp16();
  const auto& caches = cpuinfo_get_processor(0)->cache;
  if (const cpuinfo_cache* last = caches.l3 != nullptr ? caches.l3 : caches.l2) cpu.last_level_cache_bytes = last->size;
#elif defined(__x86_64__)
  // For the Python package, which shares its process with PyTorch's own copy of cpuinfo.
  __builtin_cpu_init();
  cpu.has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  cpu.has_avx512 = cpu.has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                   __builtin_cpu_supports("bmi2");
  if (cpu.has_avx2) cpu.last_level_cache_bytes = size_t{32} << 20;  // Usual for such a CPU.
#endif
  return cpu;
}

}  // namespace smx
