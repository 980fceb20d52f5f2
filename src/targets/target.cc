#include "src/targets/target.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "src/platform/cpu.h"

namespace smx {

extern const Target kScalarTarget, kSse2Target, kAvx2Target, kAvx512Target, kNeonTarget, kNeonFmaTarget,
    kWasmSimdTarget;

namespace {

// Threads that race to fill these in all find the same values.
std::atomic<const Target*> chosen;
std::atomic<size_t> cache_bytes;

}  // namespace

std::span<const Target* const> available_targets() {
#ifdef __x86_64__
  static constexpr const Target* kTargets[] = {&kScalarTarget, &kSse2Target, &kAvx2Target, &kAvx512Target};
  const Cpu cpu = detect_cpu();
  return std::span(kTargets).first(cpu.has_avx512 ? 4 : cpu.has_avx2 ? 3 : 2);
#elif defined(__aarch64__)
  static constexpr const Target* kTargets[] = {&kScalarTarget, &kNeonTarget};
  return kTargets;
#elif __ARM_ARCH_PROFILE == 'A'
  static constexpr const Target* kTargets[] = {&kScalarTarget, &kNeonTarget, &kNeonFmaTarget};
  const Cpu cpu = detect_cpu();
  return std::span(kTargets).first(cpu.has_neon_fma ? 3 : cpu.has_neon ? 2 : 1);
#elif defined(__wasm__)
  // A module that holds SIMD instructions does not load where they are missing.
  static constexpr const Target* kTargets[] = {&kWasmSimdTarget};
  return kTargets;
#else
  static constexpr const Target* kTargets[] = {&kScalarTarget};
  return kTargets;
#endif
}

const Target& chosen_target() {
  const Target* target = chosen.load(std::memory_order_acquire);
  if (target != nullptr) [[likely]] {
    return *target;
  }
  const char* cap = std::getenv("SMX_MAX_ISA");
  const std::span<const Target* const> targets = available_targets();
  target = targets.back();
  // Armv7 has two by the name of "neon", and the later is the better.
  for (const Target* candidate : targets) {
    if (cap != nullptr && std::strcmp(cap, candidate->name) == 0) target = candidate;
  }
  cache_bytes.store(detect_cpu().last_level_cache_bytes, std::memory_order_relaxed);
  chosen.store(target, std::memory_order_release);
  return *target;
}

bool outgrows_cache(size_t output_bytes) {
  chosen_target();
  // A large cache has many cores to serve, so only half of it is counted on.
  constexpr size_t kLargeCache = 16 << 20;
  const size_t cache = cache_bytes.load(std::memory_order_relaxed);
  return output_bytes >= std::clamp(kLargeCache, cache / 2, cache) / 2;
}

}  // namespace smx

const char* smx_isa_name() { return smx::chosen_target().name; }
