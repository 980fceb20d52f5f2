#!/usr/bin/env bash
# Runs the tests under Clang's sanitizers; GCC's address sanitizer misses masked loads.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
install_build_packages
apt_install clang-19 libclang-rt-19-dev llvm-19

# configure_sanitized DIRECTORY FLAGS
configure_sanitized() {
  local flags="$2 -gline-tables-only -fno-sanitize-recover=all"
  configure "$1" -DCMAKE_BUILD_TYPE=Sanitize -DSMXPACK_BUILD_TESTS=ON -DSMXPACK_TEST_SMALL=ON \
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags"
}

configure_sanitized build-sanitize "-O1 -fsanitize=address,undefined"
cmake --build "$root/build-sanitize"
run_tests build-sanitize

# The tests with "Thread" in their names, but for those on pthreadpool, whose locks the sanitizer cannot see.
configure_sanitized build-threads "-O0 -fsanitize=thread"
mapfile -t programs < <(cd "$root/test" && grep -lE '^TEST.*\(.*Thread' -- */*-test.cc | sed 's|/|-|; s|\.cc$||')
cmake --build "$root/build-threads" --target "${programs[@]}"
for program in "${programs[@]}"; do
  "$root/build-threads/test/$program" --small --gtest_brief=1 --gtest_filter='*Thread*:-*Pool*'
done
