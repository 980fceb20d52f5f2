#!/usr/bin/env bash
# scripts/measure-error.sh [ISA...]
# Prints the worst error of each math function over every f32 argument, and the worst that hill climbing finds in a
# whole row. It takes a minute or two for each instruction set; the default is those of x86-64.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
(($#)) || set -- scalar sse2 avx2 avx512
build_native >&2

for isa; do
  echo "$isa"
  for program in "math/math-$isa-test" operators-softmax-worst-case-test; do
    # Status 77 means that this CPU lacks the instruction set.
    "$root/build/test/$program" --isa="$isa" --gtest_brief=1 --gtest_also_run_disabled_tests \
      --gtest_filter='*DISABLED_*' | sed '/^\[/d; /^Note/d; s/^/  /' || (($? == 77))
  done
done
