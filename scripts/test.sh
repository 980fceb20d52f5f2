#!/usr/bin/env bash
# scripts/test.sh          builds and runs the tests, on every instruction set that this CPU has
# scripts/test.sh SUITE    runs scripts/suites/SUITE.sh
# Either installs the packages that it needs.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

if (($# == 0)); then
  build_native
  run_tests build
elif [[ -f $root/scripts/suites/$1.sh ]]; then
  exec bash "$root/scripts/suites/$1.sh" "${@:2}"
else
  die "there is no suite '$1'; choose from: $(basename -s .sh "$root"/scripts/suites/*.sh | xargs)"
fi
