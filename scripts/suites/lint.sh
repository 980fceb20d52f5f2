#!/usr/bin/env bash
# Checks formatting and runs the linters. The python and wasm suites lint what needs their headers and tools.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"
install_build_packages
apt_install git clang-format-19 clang-tidy-19 shellcheck python3-venv libbenchmark-dev libxnnpack-dev
cd "$root"

tools=$cache_dir/lint
[[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

# on_files PATTERNS COMMAND...: runs the command on the project's files that match any of the patterns.
on_files() {
  local patterns
  read -ra patterns <<<"$1"
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 -r "${@:2}"
}

on_files "*.c *.cc *.h" clang-format-19 --dry-run --Werror
on_files "*.sh .ci/run" shellcheck --external-sources
"$tools/bin/ruff" check
"$tools/bin/ruff" format --check
on_files "scripts/*.py bench/*.py" "$tools/bin/mypy" --strict --ignore-missing-imports

# Release builds have flags that only GCC knows.
configure build-lint -DCMAKE_BUILD_TYPE=RelWithDebInfo -DSMXPACK_BUILD_TESTS=ON -DSMXPACK_BUILD_BENCHMARKS=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
cmake -S bench/race -B build-lint-race --log-level=WARNING
# The peers that these contenders wrap come to 3 GB.
scripts/tidy.py build-lint build-lint-race --stamps "$cache_dir/tidy" --jobs "$CMAKE_BUILD_PARALLEL_LEVEL" \
  --skip=contenders/{llama,onednn,onnxruntime,pytorch}.cc
