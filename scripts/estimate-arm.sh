#!/usr/bin/env bash
# Prints llvm-mca's estimate of the cycles per element on two Arm cores, beside that for Debian's arm64 XNNPACK.
# shellcheck source=scripts/arm.sh
source "$(dirname "$0")/arm.sh"
apt_install llvm-19 python3
configure_arm aarch64
cmake --build "$root/$build" --target smxpack >&2

# Symbols are bound at the start, so that the dynamic linker stays out of the traces.
libraries=$sysroot/usr/lib/$triple
"$triple-gcc" -O2 -Wall -Wextra -I"$root/include" -isystem "$sysroot/usr/include" "$root/bench/arm/trace.c" \
  "$root/$build/libsmxpack.a" -L"$libraries" -lXNNPACK -lpthreadpool -lcpuinfo -lm -Wl,-rpath,"$libraries" \
  -o "$root/$build/trace"
python3 "$root/scripts/estimate-arm.py" "${qemu[@]}" -cpu neoverse-n1 -E LD_BIND_NOW=1 "$root/$build/trace"
