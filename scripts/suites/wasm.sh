#!/usr/bin/env bash
# scripts/test.sh wasm               the C++ tests under Node, then the JavaScript package's linters and tests
# scripts/test.sh wasm build         only builds the package, into bindings/js/dist
# scripts/test.sh wasm race [...]    times the package beside its peers
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

package=$root/bindings/js
sysroot=$cache_dir/wasm

# configure_wasm SOURCE BUILD [CMAKE_ARGUMENT...]
configure_wasm() {
  cmake -S "$1" -B "$2" --log-level=WARNING --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release \
    --toolchain "$(em-config EMSCRIPTEN_ROOT)/cmake/Modules/Platform/Emscripten.cmake" \
    -DCMAKE_FIND_ROOT_PATH="$sysroot" -DSMXPACK_fp16_INCLUDE_DIR="$sysroot/include" "${@:3}"
}

build_package() {
  apt_install emscripten cmake ninja-build ccache libfp16-dev
  command -v npm >/dev/null || die "Node.js 20.19 or later is needed, with npm"
  # Debian's Emscripten keeps its own JavaScript dependencies here.
  export NODE_PATH=/usr/share/nodejs
  # All of /usr/include would hide Emscripten's C library.
  mkdir -p "$sysroot/include"
  ln -sf /usr/include/fp16.h /usr/include/fp16 "$sysroot/include"
  [[ $package/node_modules/.package-lock.json -nt $package/package-lock.json ]] ||
    npm --prefix "$package" ci --ignore-scripts --no-audit --no-fund
  configure_wasm "$package" "$root/build-js"
  cmake --build "$root/build-js"
  "$package/node_modules/.bin/tsc" -p "$package"
}

test_library() {
  apt_install googletest
  configure_wasm /usr/src/googletest "$root/build-wasm/googletest" -DBUILD_GMOCK=OFF -Dgtest_disable_pthreads=ON \
    -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DCMAKE_INSTALL_PREFIX="$sysroot" -DCMAKE_INSTALL_MESSAGE=NEVER
  cmake --build "$root/build-wasm/googletest" --target install
  # -O0 and WASM_BIGINT spare each link a rewrite of the program. Emscripten's loader mistakes Node's fetch for a page's.
  configure_wasm "$root" "$root/build-wasm" -DSMXPACK_BUILD_TESTS=ON -DSMXPACK_TEST_ISAS=wasmsimd \
    -DSMXPACK_USE_PTHREADPOOL=OFF -DSMXPACK_USE_CPUINFO=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=OFF \
    -DGTest_DIR="$sysroot/lib/cmake/GTest" -DCMAKE_CROSSCOMPILING_EMULATOR="$(command -v node);--no-experimental-fetch" \
    -DCMAKE_EXE_LINKER_FLAGS="-O0 -sWASM_BIGINT -sASSERTIONS=0 -sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME"
  cmake --build "$root/build-wasm"
  run_tests build-wasm
}

test_package() {
  apt_install chromium
  cd "$package"
  node_modules/.bin/eslint --max-warnings 0
  node_modules/.bin/tsc -p test
  node --test --test-reporter=spec test/*.test.mjs
  # Within the package's folder, an example can import it by name.
  local example
  rm -rf build && doc_examples js mjs build
  for example in build/*.mjs; do node "$example"; done
  rm -r build
}

case ${1-} in
"")
  build_package
  test_library
  test_package
  ;;
build) build_package >&2 ;;
race)
  build_package >&2
  exec node "$package/bench/race.mjs" "${@:2}"
  ;;
*) die "the wasm suite takes build, race or nothing, not '$1'" ;;
esac
