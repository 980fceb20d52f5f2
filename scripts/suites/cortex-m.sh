#!/usr/bin/env bash
# Builds the bare-metal library for a Cortex-M4, tests it under qemu, and measures its stack and flash.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
apt_install cmake ninja-build ccache libfp16-dev gcc-arm-none-eabi libnewlib-arm-none-eabi \
  libstdc++-arm-none-eabi-dev qemu-system-arm
cd "$root"

# FP16's headers serve any CPU, but their neighbours in /usr/include do not.
mkdir -p build-cortex-m/fp16
cp -rp /usr/include/fp16{,.h} build-cortex-m/fp16

# link NAME ARGUMENT...: makes a program with the C compiler, so with no C++ runtime.
link() {
  arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -mfp16-format=ieee -O2 -Wall -Wextra \
    -Iinclude --specs=rdimon.specs -Wl,--gc-sections,--undefined=vectors,--section-start=.vectors=0 \
    test/bare-metal/startup.c "${@:2}" "$build/libsmxpack.a" -lm -o "$build/$1"
}
run() {
  timeout 300 qemu-system-arm -M mps2-an386 -nic none -nographic -semihosting -kernel "$build/$1" </dev/null
}
flash() {
  arm-none-eabi-size "$build/$1" | awk 'NR == 2 { print $1 + $2 }'
}

for type in MinSizeRel Release; do
  echo "$type"
  build=build-cortex-m/$type
  configure $build --toolchain "$root/cmake/cortex-m4.cmake" -DCMAKE_BUILD_TYPE=$type \
    -DSMXPACK_fp16_INCLUDE_DIR="$root/build-cortex-m/fp16"
  cmake --build $build

  # It may need the compiler's arithmetic and the functions that copy and compare memory, and nothing else.
  if arm-none-eabi-nm --undefined-only --just-symbols $build/libsmxpack.a |
    grep -vE '^$|^_ZN3smx|^__aeabi_[df]|^mem(cpy|move|set|cmp)$'; then
    die "the library needs the symbols above"
  fi

  link contract test/bare-metal/contract.c
  run contract

  link empty test/bare-metal/smallest.c
  link f32 test/bare-metal/smallest.c -DSOFTMAX=smx_softmax_f32
  link all test/bare-metal/smallest.c '-DSOFTMAX(x, y, axis, flags)=smx_softmax(x, y, axis, NULL, NULL)'
  run f32
  gain=$(($(flash f32) - $(flash empty)))
  echo "flash: $gain bytes for f32, $(($(flash all) - $(flash empty))) for every type"
  ((gain < 8000)) || die "an f32 program must gain under 8 KB"
done
