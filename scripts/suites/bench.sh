#!/usr/bin/env bash
# Builds the Google Benchmark programs in build/bench and runs every benchmark once, to show that they work.
# Then races SMXPACK alone on small problems of every kind, which fails if an output is beyond its error bound.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

install_build_packages
apt_install libbenchmark-dev
mkdir -p "$root/build"
(
  flock 9
  configure build -DCMAKE_BUILD_TYPE=Release -DSMXPACK_BUILD_BENCHMARKS=ON
  cmake --build "$root/build" --target benchmarks
) 9>"$root/build/.lock"
for program in "$root"/build/bench/*-bench; do
  results=$("$program" --benchmark_min_time=0 --benchmark_format=csv 2>"$program.log") || die "$(cat "$program.log")"
  # After the heading, a line whose error_occurred column is set is a failure.
  ! grep ',true,' <<<"$results" || die "${program##*/} reported errors"
  count=$(grep -c '^"' <<<"$results") || die "${program##*/} has no benchmarks"
  echo "${program##*/}: $count benchmarks ran"
done

"$root/scripts/race.sh" --peers none --milliseconds 1 --seed 1 --count 50 --max-elements 100000 sweep >"$root/build/race.log" ||
  die "the race failed: $(grep '[0-9]!' "$root/build/race.log")"
echo "race: every output is within its bound"
