# shellcheck shell=bash
# What the scripts for Arm Linux share, beside lib.sh. Source it; do not run it.
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# arm_sysroot ARCHITECTURE: unpacks Debian's libraries for arm64 or armhf in the cache, once, and prints the folder.
# They are not installed, because that would remove the host's own.
arm_sysroot() {
  local sysroot=$cache_dir/sysroot-$1
  local packages=(libpthreadpool0 libpthreadpool-dev libcpuinfo0 libcpuinfo-dev libfp16-dev libgtest-dev)
  [[ $1 != arm64 ]] || packages+=(libxnnpack0 libxnnpack-dev)
  local apt=(apt-get -qq -o Dir::State::Lists="$sysroot/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$sysroot"
    -o APT::Architecture="$1" -o APT::Architectures::="$1" -o APT::Sandbox::User="$(id -un)")
  (
    flock 9
    [[ $(cat "$sysroot/.packages" 2>/dev/null) != "${packages[*]}" ]] || exit 0
    rm -rf "$sysroot" && mkdir -p "$sysroot/lists/partial" && cd "$sysroot" &&
      "${apt[@]}" update && "${apt[@]}" download "${packages[@]}" &&
      printf '%s\n' ./*.deb | xargs -I{} dpkg -x {} . && rm -r ./*.deb lists && echo "${packages[*]}" >.packages
  ) 9>"$sysroot.lock" >&2 && echo "$sysroot"
}

# configure_arm aarch64|armv7: configures build-aarch64 or build-armv7, and sets $build, $triple, $sysroot and $qemu.
configure_arm() {
  local architecture=arm64
  build=build-$1 triple=aarch64-linux-gnu
  [[ $1 == aarch64 ]] || architecture=armhf triple=arm-linux-gnueabihf
  apt_install cmake ninja-build ccache "g++-$triple" qemu-user libonnx-testdata
  sysroot=$(arm_sysroot $architecture)
  qemu=("qemu-${triple%%-*}" -L "/usr/$triple")
  configure "$build" --toolchain "$root/cmake/arm-linux.cmake" -DSMXPACK_TRIPLE=$triple -DSMXPACK_SYSROOT="$sysroot" \
    -DSMXPACK_BUILD_TESTS=ON
}

# prove_neon CPU INSTRUCTION: lets the library choose its kernels on that CPU, and reads in qemu's log what then ran.
# INSTRUCTION is a pattern for the multiply-add that the kernels on four floats must have executed.
prove_neon() {
  local log=$root/$build/executed.log
  "${qemu[@]}" -cpu "$1" -d in_asm -D "$log" "$root/$build/test/operators-softmax-options-test" \
    --gtest_brief=1 --small --expect-isa=neon
  awk -v cpu="$1" -v instruction="$2" '
    /^IN:/ { name = $2 }
    name ~ /3VecIfL[jm]4E/ && $0 ~ instruction { vector[name] = 1 }
    name ~ /3VecIfL[jm]1E/ { scalar[name] = 1 }
    END {
      printf "%s: %d vector kernels ran %s, and %d scalar kernels ran\n", cpu, length(vector), instruction, length(scalar)
      exit length(vector) == 0 || length(scalar) != 0
    }' "$log"
}
