#!/usr/bin/env bash
# Cross-compiles for AArch64 and tests under qemu, on an Armv8.0 core and an Armv8.2 one.
# shellcheck source=scripts/arm.sh
source "$(dirname "$0")/../arm.sh"
configure_arm aarch64
cmake --build "$root/$build"

QEMU_CPU=cortex-a53 run_tests "$build" --exclude-regex '\.scalar$'
prove_neon neoverse-n1 'fmla +v[0-9]+[.]4s'

# This fails if the inner loop spills.
"$root/scripts/estimate-arm.sh"
