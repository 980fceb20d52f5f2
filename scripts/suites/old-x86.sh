#!/usr/bin/env bash
# Runs the native build on emulated older CPUs: each must get the right kernels and meet no instruction that it lacks.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
[[ $(uname -m) == x86_64 ]] || die "this suite needs an x86-64 machine"
apt_install qemu-user
build_native

# The random problems reach every kind of kernel. Sandy Bridge has AVX but no AVX2, and qemu64 reports no caches.
for pair in qemu64:sse2 Nehalem:sse2 SandyBridge:sse2 Haswell:avx2; do
  echo "${pair%:*} must use ${pair#*:}"
  qemu-x86_64 -cpu "${pair%:*},check=off" "$root/build/test/operators-softmax-options-test" \
    --gtest_brief=1 --small --expect-isa="${pair#*:}"
done
