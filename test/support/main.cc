// The main function of every test program. Beside GoogleTest's flags it takes:
//   --isa=NAME         cap dispatch at NAME, and fail unless the library then uses it (skip if an x86 CPU lacks it)
//   --expect-isa=NAME  fail unless the library picks NAME
//   --small            shrink the tests
//   --qemu-avx2        allow for the faults of QEMU's AVX2
// They are flags because WebAssembly programs do not inherit the environment.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "smxpack.h"
#include "test/support/environment.h"

namespace {

constexpr int kSkipped = 77;

// Asks the compiler's runtime, so that a fault in the library's own detection cannot turn into a skip.
bool cpu_lacks([[maybe_unused]] std::string_view isa) {
#ifdef __x86_64__
  if (isa == "avx2") return !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma");
  if (isa == "avx512") return !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl");
#endif
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  std::string_view expected;
  for (int i = 1; i < argc; ++i) {
    const std::string_view flag = argv[i];
    const char* value = argv[i] + (flag.find('=') + 1);
    if (flag == "--small") smx::test::small_run = true;
    if (flag == "--qemu-avx2") smx::test::qemu_avx2 = true;
    if (flag.starts_with("--expect-isa=")) expected = value;
    if (flag.starts_with("--isa=")) {
      if (cpu_lacks(value)) return kSkipped;
      setenv("SMX_MAX_ISA", value, 1);
      expected = value;
    }
  }
  if (!expected.empty() && expected != smx_isa_name()) {
    std::fprintf(stderr, "The library uses %s, not %.*s\n", smx_isa_name(), static_cast<int>(expected.size()),
                 expected.data());
    return EXIT_FAILURE;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
