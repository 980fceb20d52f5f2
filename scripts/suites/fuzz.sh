#!/usr/bin/env bash
# scripts/test.sh fuzz [SECONDS]: fuzzes sequences of subgraph and runtime calls under AddressSanitizer and
# UndefinedBehaviorSanitizer, for 10 seconds by default. The corpus and any finding stay in build-fuzz.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

seconds=${1:-10}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "the duration is a positive number of seconds, not '$seconds'"
install_build_packages
apt_install clang-19 libclang-rt-19-dev llvm-19

# At -Os the kernels are not flattened, so they compile several times faster.
configure build-fuzz -DCMAKE_BUILD_TYPE=Fuzz -DSMXPACK_BUILD_TESTS=ON -DSMXPACK_BUILD_FUZZER=ON \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_CXX_FLAGS="-Os -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all"
cmake --build "$root/build-fuzz" --target subgraph-api-fuzzer

cd "$root/build-fuzz"
mkdir -p corpus
test/subgraph/subgraph-api-fuzzer corpus -max_total_time="$seconds" -max_len=400 -len_control=0 -timeout=20 \
  -verbosity=0 -print_funcs=0 -print_final_stats=1 2>&1 | grep -v '# Uses: \|dictionary'
