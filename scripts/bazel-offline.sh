#!/usr/bin/env bash
# scripts/bazel-offline.sh COMMAND ARGUMENT...
# Runs Bazel with no downloads: the system's packages stand in for the pinned dependencies, and a few lines for the rule
# sets that Bazel itself would fetch. It reads MODULE.bazel, or WORKSPACE if given --noenable_bzlmod.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
(($#)) || die "give a Bazel command, such as: test //..."
install_build_packages
apt_install libbenchmark-dev
prefix=$(conda_prefix bazel bazel=7.7.1)
modules=$cache_dir/bazel-modules
mkdir -p "$modules/registry"
overrides=()

# write FILE TEXT: leaves a file that is right already untouched, so that Bazel does not start over.
write() {
  mkdir -p "$(dirname "$modules/$1")"
  [[ -f $modules/$1 && $(<"$modules/$1") == "$2" ]] || echo "$2" >"$modules/$1"
}

# stand_in NAME [BUILD_FILE [MODULE_LINES]]
stand_in() {
  write "$1/MODULE.bazel" "module(name = '$1'); ${3:-}"
  write "$1/WORKSPACE" ""
  write "$1/BUILD" "${2:-}"
  overrides+=("--override_module=$1=$modules/$1" "--override_repository=$1=$modules/$1")
}

# system_library NAME TARGET LINKER_FLAGS
system_library() {
  stand_in "$1" "cc_library(name = '$2', linkopts = '$3'.split(' '), visibility = ['//visibility:public'])"
}

system_library pthreadpool pthreadpool "-lpthreadpool -pthread"
system_library cpuinfo cpuinfo -lcpuinfo
system_library fp16 fp16 -lm
system_library googletest gtest "-lgtest -pthread"
system_library google_benchmark benchmark_main "-lbenchmark_main -lbenchmark"

# Bazel unpacks a copy of @platforms with itself.
stand_in platforms "" "use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')"
ln -sf "$prefix"/share/bazel/install/*/platforms/{cpu,host,os} "$modules/platforms"

# What Bazel's own tools depend on, of which a C++ build uses next to nothing.
for name in apple_support buildozer protobuf rules_{cc,java,license,proto,python} zlib; do stand_in "$name"; done
write rules_cc/cc/BUILD ""
write rules_cc/cc/defs.bzl "$(for rule in cc_{binary,library,test,toolchain,toolchain_suite}; do
  echo "def $rule(**kwargs): native.$rule(**kwargs)"
done)"
# WORKSPACE builds register Java toolchains unasked.
write rules_java/toolchains/BUILD ""
write rules_java/toolchains/local_java_repository.bzl "def local_java_repository(**kwargs): pass"
write rules_java/toolchains/jdk_build_file.bzl "JDK_BUILD_TEMPLATE = ''"
write rules_java/java/BUILD ""
write rules_java/java/repositories.bzl $'def rules_java_dependencies(): pass\ndef rules_java_toolchains(): pass'
overrides+=("--override_repository=rules_java_builtin=$modules/rules_java")

JAVA_HOME=$prefix/lib/jvm exec "$prefix/bin/bazel" --nosystem_rc --max_idle_secs=60 "$1" "${overrides[@]}" \
  --registry="file://$modules/registry" --lockfile_mode=off --experimental_repository_disable_download "${@:2}"
