#!/usr/bin/env bash
# Cross-compiles for Armv7 and tests under qemu, on cores with FMA, without it, and without NEON.
# shellcheck source=scripts/arm.sh
source "$(dirname "$0")/../arm.sh"
configure_arm armv7
cmake --build "$root/$build"

QEMU_CPU=cortex-a15 run_tests "$build" --exclude-regex '\.scalar$'
prove_neon cortex-a15 'vfma[.]f32 +q'

QEMU_CPU=cortex-a9 run_tests "$build" --tests-regex 'softmax-(accuracy|special|worst-case)-test\.neon'
prove_neon cortex-a9 'vmla[.]f32 +q'

"${qemu[@]}" -cpu cortex-a9,neon=off "$root/$build/test/operators-softmax-special-test" \
  --gtest_brief=1 --small --expect-isa=scalar
