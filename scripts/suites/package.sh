#!/usr/bin/env bash
# Uses the static and the shared library as other projects do, and inspects what they contain.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
install_build_packages
apt_install libxnnpack-dev pkg-config

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

faults=()
# expect_nothing COMPLAINT FINDINGS
expect_nothing() {
  [[ -z $2 ]] || faults+=("$1:"$'\n'"$2")
}

# expect_xnnpack_answers PROGRAM
expect_xnnpack_answers() {
  "$1" >actual.txt
  paste expected.txt actual.txt |
    awk '{ if (NF != 4 || $3 !~ /^[0-9]/ || ($1 - $3) ^ 2 > $2 ^ 2) { print; failed = 1 } } END { exit failed || !NR }' ||
    die "$1 disagrees with XNNPACK"
  echo "$1 gives XNNPACK's answers"
}

# build_consumer DIRECTORY CMAKE_ARGUMENT...
build_consumer() {
  cmake --fresh -S consumer -B "$1" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${@:2}" >/dev/null
  cmake --build "$1"
  expect_xnnpack_answers "$1/program"
}

cc "$root/test/package/xnnpack-program.c" -lXNNPACK -lpthreadpool -o xnnpack-program
./xnnpack-program >expected.txt
cp -r "$root/test/package/consumer" .
sed 's/xnnpack\.h/smxpack.h/; s/xnn_/smx_/g; s/XNN_/SMX_/g' "$root/test/package/xnnpack-program.c" >consumer/program.c

for kind in static shared; do
  configure "build-$kind" -DBUILD_SHARED_LIBS="$([[ $kind == shared ]] && echo ON || echo OFF)" \
    -DCMAKE_INSTALL_LIBDIR=lib
  cmake --build "$root/build-$kind"
  cmake --install "$root/build-$kind" --strip --prefix before-moving >/dev/null
  mv before-moving "$kind"
  read -ra flags <<<"$(PKG_CONFIG_PATH=$work/$kind/lib/pkgconfig pkg-config --cflags --libs smxpack)"
  cc -std=c99 -pedantic -Wall -Wextra -Wstrict-prototypes -Werror consumer/program.c "${flags[@]}" \
    -Wl,-rpath,"$work/$kind/lib" -o "pkg-config-$kind"
  expect_xnnpack_answers "./pkg-config-$kind"
  build_consumer "find-package-$kind" -DCMAKE_PREFIX_PATH="$work/$kind"
done
doc_examples c c docs
for example in docs/*.c; do
  if grep -q 'int main' "$example"; then
    cc -std=c99 -Wall -Werror "$example" "${flags[@]}" -Wl,-rpath,"$work/shared/lib" -o example
    ./example || die "the example at ${example%.c} failed"
  else
    cc -std=c99 -Wall -Werror -fsyntax-only -I"$root/include" "$example"
  fi
done
# Built beside the others, so that ccache can reuse their kernels.
build_consumer "$root/build-subdirectory" -DSMXPACK_CHECKOUT="$root"

library=shared/lib/libsmxpack.so
expect_nothing "the header's calls (<) and the exported symbols (>) differ" "$(diff \
  <(grep -oP '^SMX_API [^(]*\b\Ksmx_\w+(?=\()' "$root/include/smxpack.h" | sort) \
  <(nm -D --defined-only --format=just-symbols $library | sort))"
expect_nothing "the library needs the C++ runtime" "$(readelf -d $library | grep 'c++')"
expect_nothing "the library can abort or print" \
  "$(nm -Du $library | grep -wE 'abort|exit|__assert_fail|(__)?v?f?printf(_chk)?|f?puts|fwrite|perror')"
expect_nothing "the heap is used without the allocator" "$(nm -Au static/lib/libsmxpack.a |
  grep -wE 'malloc|calloc|realloc|posix_memalign|aligned_alloc|mmap|qsort|strdup' | grep -v ':allocator.cc.o:')"
expect_nothing "the library has dynamic initialisers" "$(nm -A static/lib/libsmxpack.a | grep _GLOBAL__sub_I)"
size=$(stat -Lc %s $library)
echo "The stripped shared library has $size bytes"
((size < 1000000)) || faults+=("the stripped shared library must stay under 1 MB")

# Without optimisation every inline function is emitted. If one with wider instructions were weak, the linker could
# pick that copy for callers that run on any CPU.
configure build-debug -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0
cmake --build "$root/build-debug"
nm -AC "$root"/build-debug/CMakeFiles/smxpack_objects.dir/src/targets/*.o >symbols.txt
expect_nothing "code for a wider instruction set can leak" "$(grep -E '/(avx|neon)[^/]*\.o:\w+ [WT] ' symbols.txt)"
expect_nothing "a kernel table has a dynamic initialiser" "$(grep _GLOBAL__sub_I symbols.txt)"

! cmake -S "$root" -B fast-math -DCMAKE_CXX_FLAGS=-ffast-math &>fast-math.txt || die "-ffast-math was accepted"
grep -q 'cannot be built with -ffast-math' fast-math.txt || die "$(cat fast-math.txt)"

((${#faults[@]} == 0)) || die "$(printf '%s\n' "${faults[@]}")"
echo "The package is sound"
