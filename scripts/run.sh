#!/usr/bin/env bash
# Builds the library and runs examples/quickstart.c, installing the packages that it needs.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_build_packages
configure build -DCMAKE_BUILD_TYPE=Release -DSMXPACK_BUILD_TESTS=ON >&2
cmake --build "$root/build" --target example-quickstart >&2
exec "$root/build/test/example-quickstart"
