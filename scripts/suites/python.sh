#!/usr/bin/env bash
# The Python package and the delegates: three ways to install, the tests, and the linters.
#   python.sh race [ARGUMENT...]    installs the package and runs bindings/python/bench/race.py
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

apt_install g++ cmake ninja-build ccache git libfp16-dev clang-tidy-19
# conda-forge has a PyTorch without CUDA, and ONNX Runtime's headers. Its ONNX Runtime is the oldest that is supported.
prefix=$(conda_prefix python python=3.13 pip pytorch-cpu=2.14.1)
python=$prefix/bin/python
host=$(conda_prefix onnxruntime 'onnxruntime-cpp=1.24.2=*cpu')
headers=$host/include/onnxruntime/core/session
pip=("$python" -m pip --quiet)
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1 PIP_ROOT_USER_ACTION=ignore
"${pip[@]}" install onnxruntime==1.32.0 onnx==1.24.0 transformers==5.27.1 scipy==1.18.1 ml_dtypes array-api-strict \
  nanobind scikit-build-core pytest ruff==0.17.8 mypy==2.5.0

# Every build runs in <work>/<sources>/build, so ccache sees the same relative paths and compiles the library once.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TMPDIR=$work CCACHE_BASEDIR=$work SKBUILD_BUILD_DIR=build
clone=$work/clone
git init -q "$clone"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -c -C "$root" --null --ignore-failed-read -T - | tar -x -C "$clone"
git -C "$clone" add --all
git -C "$clone" -c user.name=test -c user.email=test@example.invalid commit -q -m "Working tree"
cd "$work"

# headers_from URL: pip's setting for where the build downloads ONNX Runtime's headers.
headers_from() {
  echo "--config-settings=cmake.define.SMXPACK_ONNXRUNTIME_HEADERS_URL=$1"
}

# run_pytest INSTALLATION [ARGUMENT...]
# If PyPI's ONNX Runtime is imported first, it loads the system's C++ runtime, which is too old for this PyTorch.
run_pytest() {
  LD_PRELOAD=$prefix/lib/libstdc++.so.6 PYTHONPATH=$work/$1 "$python" -m pytest -q -p no:cacheprovider "${@:2}"
}

echo "A wheel, with the headers on CMAKE_PREFIX_PATH"
CMAKE_PREFIX_PATH=$host "${pip[@]}" wheel --no-deps --no-build-isolation "$(headers_from "file://$work/none")" \
  --config-settings=cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON "$clone"
"${pip[@]}" install --no-deps --target from-wheel smxpack-*.whl
if [[ ${1:-} == race ]]; then
  PYTHONPATH=$work/from-wheel "$python" "$root/bindings/python/bench/race.py" "${@:2}"
  exit
fi

tests=$root/bindings/python/test
run_pytest from-wheel "$tests"

echo "The provider from C++"
example=("$clone/delegates/onnxruntime/example.cc" -std=c++20 -isystem "$headers")
c++ "${example[@]}" -o example -L"$host/lib" -lonnxruntime -Wl,-rpath,"$host/lib",--allow-shlib-undefined
"$python" -c 'import onnx.parser; onnx.save(onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 13]>
  model (float[1, 3] x) => (float[1, 3] y) { y = LogSoftmax(x) }"""), "model.onnx")'
diff <(./example "$work/from-wheel/smxpack/libsmxpack_onnxruntime.so" model.onnx) - \
  <<<"SmxpackExecutionProvider: -1.026e-10 -23 -46"

echo "The examples in the docs"
doc_examples python py docs
for script in docs/*.py; do PYTHONPATH=$work/from-wheel "$python" "$script"; done

echo "Linters"
(
  cd "$root"
  "$python" -m ruff check .
  "$python" -m ruff format --check bindings/python examples
  "$python" -m mypy
  cd "$clone"
  tidy=(clang-tidy-19 --quiet --header-filter='/(native|delegates)/')
  git ls-files 'bindings/python/*.cc' 'delegates/*.cc' ':!*example.cc' |
    xargs -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" "${tidy[@]}" -p build
  "${tidy[@]}" "${example[0]}" -- "${example[@]:1}"
)

echo "A git URL, with no headers to be had"
"${pip[@]}" install --no-deps --no-build-isolation "$(headers_from "file://$work/none")" --target from-git \
  "git+file://$clone"
SMXPACK_TEST_NO_PROVIDER=1 run_pytest from-git "$tests/test_install.py"

echo "A clone, in an isolated build, with the pinned headers from a local mirror"
rm -r "$clone/build"
"${pip[@]}" install --no-deps "$(headers_from "file://$headers")" --target from-clone "$clone"
run_pytest from-clone "$tests/test_install.py"
