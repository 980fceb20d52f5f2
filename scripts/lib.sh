# shellcheck shell=bash
# What every script shares. Source it; do not run it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/smxpack
mkdir -p "$cache_dir"

export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$CMAKE_BUILD_PARALLEL_LEVEL}
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache

die() {
  echo "error: $*" >&2
  exit 1
}

# apt_install PACKAGE...: installs the Debian packages that are missing.
apt_install() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  command -v dpkg-query >/dev/null || {
    echo "note: this is not Debian or Ubuntu, so install the likes of these yourself: $*" >&2
    return
  }
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}" >&2
  # Suites may run side by side, and apt does not wait for the lock on its lists.
  (
    flock 9
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
  ) 9>"$cache_dir/apt.lock" >&2
}

# conda_prefix NAME SPEC...: makes a conda-forge environment in the cache, once for these specs, and prints its path.
conda_prefix() {
  local prefix=$cache_dir/$1
  shift
  (
    flock 9
    [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]] || exit 0
    command -v micromamba >/dev/null || die "micromamba is needed to install $*"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 && echo "$*" >"$prefix/.specs"
  ) 9>"$prefix.lock" && echo "$prefix"
}

# Installs what a native build of the library and its tests needs.
install_build_packages() {
  apt_install g++ cmake ninja-build ccache libpthreadpool-dev libcpuinfo-dev libfp16-dev libgtest-dev libonnx-testdata
}

# configure DIRECTORY [CMAKE_ARGUMENT...]: configures the project in $root/DIRECTORY.
configure() {
  cmake -S "$root" -B "$root/$1" --log-level=WARNING "${@:2}"
}

# run_tests DIRECTORY [CTEST_ARGUMENT...]: runs the tests that were built in $root/DIRECTORY.
run_tests() {
  ctest --test-dir "$root/$1" --output-on-failure --no-tests=error "${@:2}"
}

# Builds the library and its tests for this machine in $root/build, which several suites share.
build_native() {
  install_build_packages
  mkdir -p "$root/build"
  (
    flock 9
    configure build -DCMAKE_BUILD_TYPE=Release -DSMXPACK_BUILD_TESTS=ON
    cmake --build "$root/build"
  ) 9>"$root/build/.lock"
}

# doc_examples LANGUAGE EXTENSION DIRECTORY: writes each code block of that language in the docs to a file there.
doc_examples() {
  mkdir -p "$3"
  awk -v fence='```'"$1" -v extension="$2" -v directory="$3" '
    /^```/ { name = FILENAME; sub(".*/", "", name); file = $0 == fence ? directory "/" name "-" FNR "." extension : ""; next }
    file { print >file; found = 1 }
    END { exit !found }' "$root/README.md" "$root"/docs/*.md
}
