#!/usr/bin/env bash
# Builds the Google Benchmark programs in build/bench and runs every benchmark once, to show that they work.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

install_build_packages
apt_install libbenchmark-dev
configure build -DCMAKE_BUILD_TYPE=Release -DSMXPACK_BUILD_BENCHMARKS=ON
cmake --build "$root/build" --target benchmarks
for program in "$root"/build/bench/*-bench; do
  results=$("$program" --benchmark_min_time=0 --benchmark_format=csv 2>"$program.log") || die "$(cat "$program.log")"
  # After the heading, a line whose error_occurred column is set is a failure.
  ! grep ',true,' <<<"$results" || die "${program##*/} reported errors"
  count=$(grep -c '^"' <<<"$results") || die "${program##*/} has no benchmarks"
  echo "${program##*/}: $count benchmarks ran"
done
