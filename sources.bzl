"""The library's sources and compiler flags, for CMake and Bazel alike.

CMake reads this file with cmake/sources.cmake, so it holds only `NAME = ["string", ...]` lists and comments.
"""

# Compiled everywhere, less the files of the kernel targets below.
LIBRARY_SRCS = ["src/**/*.cc"]
LIBRARY_HDRS = ["src/**/*.h"]
LIBRARY_COPTS = [
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-psabi",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-ffunction-sections",
    "-fdata-sections",
]

# Kernel targets: <architecture>_<name>_SRCS is compiled on that architecture alone, with <architecture>_<name>_COPTS
# and these. Nothing unwinds through a kernel, and their tables would be a twentieth of the library.
KERNEL_COPTS = ["-fno-asynchronous-unwind-tables"]
ANY_SCALAR_SRCS = ["src/targets/scalar.cc"]

X86_64_SSE2_SRCS = ["src/targets/sse2.cc"]
X86_64_AVX2_SRCS = ["src/targets/avx2.cc"]
X86_64_AVX2_COPTS = ["-mavx2", "-mfma", "-mf16c"]
X86_64_AVX512_SRCS = ["src/targets/avx512.cc"]
X86_64_AVX512_COPTS = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma", "-mf16c", "-mbmi2"]

AARCH64_NEON_SRCS = ["src/targets/neon.cc"]

ARMV7_NEON_SRCS = ["src/targets/neon.cc"]
ARMV7_NEON_COPTS = ["-mfpu=neon"]
ARMV7_NEONFMA_SRCS = ["src/targets/neonfma.cc"]
ARMV7_NEONFMA_COPTS = ["-mfpu=neon-vfpv4", "-mfp16-format=ieee"]

WASM_SIMD_SRCS = ["src/targets/wasmsimd.cc"]
WASM_SIMD_COPTS = ["-msimd128"]

# A bare-metal build compiles these in place of all the above.
BARE_METAL_SRCS = ["src/bare-metal/*.cc"]
BARE_METAL_BORROWS = ["src/operators/tensor.cc"]
BARE_METAL_COPTS = ["-DSMX_NO_MESSAGES"]
