#!/usr/bin/env bash
# scripts/race.sh [OPTION]... [PROBLEM]...    times SMXPACK beside its peers; --help lists the options and problems
# It installs the peers from packages, and rebuilds only what has changed.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

build=$root/build-race
install_build_packages
apt_install libxnnpack-dev
peers=$(conda_prefix peers onednn=3.13.4 'onnxruntime-cpp=1.24.2=*cpu' 'libtorch=2.14.1=cpu*' 'llama.cpp=9222=cpu*')
[[ -f $build/build.ninja ]] ||
  cmake -S "$root/bench/race" -B "$build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DPEERS="$peers" >&2
cmake --build "$build" >&2
exec "$build/race" "$@"
