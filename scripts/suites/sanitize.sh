#!/usr/bin/env bash
# Runs the tests under AddressSanitizer and UndefinedBehaviorSanitizer. It takes clang's, which checks masked loads.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
install_build_packages
apt_install clang-19 libclang-rt-19-dev llvm-19

flags="-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all"
configure build-sanitize -DCMAKE_BUILD_TYPE=Sanitize -DSMXPACK_BUILD_TESTS=ON -DSMXPACK_TEST_SMALL=ON \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags"
cmake --build "$root/build-sanitize"
run_tests build-sanitize
