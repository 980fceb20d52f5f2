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
  const auto& caches = cpuinfo_get_processor(0)->cache;
  if (const cpuinfo_cache* last = caches.l3 != nullptr ? caches.l3 : caches.l2) cpu.last_level_cache_bytes = last->size;
#endif
  return cpu;
}

}  // namespace smx
