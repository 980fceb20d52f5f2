#!/usr/bin/env bash
# Runs the native build on emulated older CPUs: each must get the right kernels and meet no instruction that it lacks.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
[[ $(uname -m) == x86_64 ]] || die "this suite needs an x86-64 machine"
apt_install qemu-user
build_native

# run_on CPU ISA [FLAG...]: the random problems of these programs reach every kind of kernel.
run_on() {
  echo "$1 must use $2"
  for program in "$root"/build/test/{operators-softmax-options,subgraph-random-graph}-test; do
    qemu-x86_64 -cpu "$1,check=off" "$program" --gtest_brief=1 --small --expect-isa="$2" "${@:3}"
  done
}

# qemu64 reports no caches, and Sandy Bridge has AVX without AVX2.
run_on qemu64 sse2
run_on Nehalem sse2
run_on SandyBridge sse2
run_on Haswell avx2 --qemu-avx2
