#!/usr/bin/env bash
# Builds everything with Bazel and runs the tests, through MODULE.bazel and through WORKSPACE.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
cd "$root"

grep -oE '\b[0-9a-f]{40}\b' bazel/dependencies.bzl | while read -r commit; do
  grep -q "$commit" cmake/dependencies.cmake || die "Bazel pins $commit, and CMake does not"
done

bazel() {
  scripts/bazel-offline.sh "$1" --jobs="$CMAKE_BUILD_PARALLEL_LEVEL" --noshow_progress "${@:2}"
}

bazel test //... --test_arg=--small
bazel run //bench:operators-softmax-bench -- --benchmark_min_time=0 --benchmark_filter=latency
bazel test //test:operators-softmax-options-test --noenable_bzlmod --test_arg=--small
