// Caps the instruction set of a library that has no setting for it, by answering its CPUID instructions.
#pragma once

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace smx::race {

// While it lives, CPUID on this thread traps, and reports no AVX-512.
class WithoutAvx512 {
 public:
  WithoutAvx512() {
    struct sigaction action = {};
    action.sa_sigaction = answer;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    works_ = allow_cpuid(false);
  }
  WithoutAvx512(const WithoutAvx512&) = delete;
  WithoutAvx512& operator=(const WithoutAvx512&) = delete;
  ~WithoutAvx512() {
    allow_cpuid(true);
    std::signal(SIGSEGV, SIG_DFL);
  }

  // False if the CPU cannot trap: /proc/cpuinfo then lacks the flag cpuid_fault.
  bool works() const { return works_; }

 private:
  static bool allow_cpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed ? 1L : 0L) == 0; }

  static void answer(int /*signal*/, siginfo_t* /*info*/, void* context) {
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the register holds an address
    if (std::memcmp(reinterpret_cast<const void*>(registers[REG_RIP]), "\x0F\xA2", 2) != 0) {
      // A real fault, which now happens again and ends the process.
      std::signal(SIGSEGV, SIG_DFL);
      return;
    }
    const auto leaf = static_cast<unsigned>(registers[REG_RAX]), subleaf = static_cast<unsigned>(registers[REG_RCX]);
    unsigned a = 0, b = 0, c = 0, d = 0;
    allow_cpuid(true);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(false);
    if (leaf == 7 && subleaf == 0) b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
  }

  bool works_ = false;
};

}  // namespace smx::race
