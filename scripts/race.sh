#!/usr/bin/env bash
# scripts/race.sh [OPTION]... [PROBLEM]...    times SMXPACK beside its peers; --help lists the options and problems
# scripts/race.sh full-sweep [OPTION]...      the drawn sets on one and two threads, with and without AVX-512
# scripts/race.sh python|javascript [...]     the race of those bindings
# scripts/race.sh plot CSV SVG                draws the results of the set "curve"
# It installs the peers from packages, and rebuilds only what has changed.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

build=$root/build-race

# build_race ARGUMENT...: builds what a race with those arguments needs.
build_race() {
  local targets=(race race_smxpack race_memcpy)
  install_build_packages
  if [[ ! " $* " =~ \ (--peers[\ =]none|--list|--help|-h)\  ]]; then
    apt_install libxnnpack-dev
    conda_prefix peers onednn=3.13.4 'onnxruntime-cpp=1.24.2=*cpu' 'libtorch=2.14.1=cpu*' 'llama.cpp=9222=cpu*' >/dev/null
    targets=(all)
  fi
  [[ -f $build/CMakeCache.txt ]] ||
    cmake -S "$root/bench/race" -B "$build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DPEERS="$cache_dir/peers"
  cmake --build "$build" --target "${targets[@]}"
}

# print_worst CSV COLUMN SORT_ORDER AWK_CONDITION: SMXPACK's 20 worst lines of the CSV by that column.
print_worst() {
  awk -F, -v column="$2" "\$8 == \"smxpack\" && $4"' { printf "%8.2fx  --isa %-6s %s\n", $column, $4, $1 }' "$1" |
    sort "$3" | sed -n 1,20p
}

# A peer's instruction set is fixed when it loads, so each cap takes a run of its own.
full_sweep() {
  local csv=$build/full-sweep.csv seed=$((RANDOM + 1)) isas=(avx2) isa set status=0
  ! grep -qw avx512f /proc/cpuinfo || isas=(avx512 avx2)
  rm -f "$csv"
  for isa in "${isas[@]}"; do
    for set in random random:threads=2 sweep sweep:threads=2 patterns; do
      printf '\n==== %s, %s ====\n' "$set" "$isa"
      "$build/race" --seed "$seed" --milliseconds 100 --max-elements $((1 << 22)) "$@" --isa "$isa" --csv "$csv" "$set" ||
        status=$?
    done
  done
  printf '\n==== Lowest speed-ups over the best peer ====\n'
  print_worst "$csv" 11 -g "\$11 != \"\""
  printf '\n==== Highest costs of a data pattern, over the usual data ====\n'
  print_worst "$csv" 13 -gr "\$12 == \"usual data\""
  printf '\nEvery result is in %s\n' "$csv"
  return "$status"
}

case ${1-} in
python) exec "$root/scripts/test.sh" python race "${@:2}" ;;
javascript) exec "$root/scripts/test.sh" wasm race "${@:2}" ;;
plot)
  apt_install python3-matplotlib
  exec /usr/bin/python3 "$root/scripts/plot-race.py" "${@:2}"
  ;;
full-sweep)
  build_race "$@" >&2
  full_sweep "${@:2}"
  ;;
*)
  build_race "$@" >&2
  exec "$build/race" "$@"
  ;;
esac
