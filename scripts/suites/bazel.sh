#!/usr/bin/env bash
# Builds everything with Bazel and runs the tests, through MODULE.bazel and through WORKSPACE.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
cd "$root"

grep -oE '\b[0-9a-f]{40}\b' bazel/dependencies.bzl | while read -r commit; do
  grep -q "$commit" cmake/dependencies.cmake || die "Bazel pins $commit, and CMake does not"
done

# Through ccache, the second build reuses the first's objects. The sandbox would keep it from writing its cache.
bazel() {
  scripts/bazel-offline.sh "$1" --jobs="$CMAKE_BUILD_PARALLEL_LEVEL" --noshow_progress --spawn_strategy=local \
    --repo_env=CC=/usr/lib/ccache/gcc --action_env=HOME "${@:2}"
}

isa=scalar
[[ $(uname -m) != x86_64 ]] || isa=sse2
[[ $(uname -m) != aarch64 ]] || isa=neon
bazel test //... --test_arg=--small
bazel test //... --noenable_bzlmod --test_arg=--small --test_arg=--isa=$isa
bazel run //bench:operators-softmax-bench --noenable_bzlmod -- --benchmark_min_time=0 --benchmark_filter=latency
