"""What every way of installing must give. SMXPACK_TEST_NO_PROVIDER says that the build had no ONNX Runtime headers."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

import smxpack
from support import run_python

PACKAGE = Path(smxpack._native.__file__).parent
HAS_PROVIDER = "SMXPACK_TEST_NO_PROVIDER" not in os.environ


def test_the_package_is_installed_and_typed():
    assert importlib.metadata.version("smxpack") == smxpack.__version__
    assert {"py.typed", "_native.pyi"} <= {path.name for path in PACKAGE.iterdir()}
    assert run_python("import sys, smxpack; print({'torch', 'onnxruntime'} & set(sys.modules))") == "set()"


@pytest.mark.parametrize("imports", ["smxpack, torch, onnxruntime", "onnxruntime, torch, smxpack"])
def test_any_order_of_imports(imports):
    printed = run_python(f"""
        import {imports}
        x = torch.zeros(1024, 1024)
        with smxpack.torch.enabled():
            print(smxpack.softmax(x).equal(x.softmax(1)), smxpack.torch.call_count())
        try:
            smxpack.onnxruntime.enable(options := onnxruntime.SessionOptions())
            print(options.has_providers())
        except RuntimeError as error:
            print(error)
    """)
    first, second = printed.splitlines()
    assert first == "True 1"
    assert second == "True" if HAS_PROVIDER else "headers of ONNX Runtime" in second


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")
def test_only_entry_points_are_exported():
    def symbols(selection):
        command = ["nm", "--dynamic", "--just-symbols", selection, *PACKAGE.glob("*.so")]
        return set(subprocess.check_output(command, text=True).split())

    plugin = {"CreateEpFactories", "ReleaseEpFactory"} if HAS_PROVIDER else set()
    assert symbols("--defined-only") == {"PyInit__native", *plugin}
    assert not [name for name in symbols("--undefined-only") if name.startswith(("pthreadpool", "cpuinfo", "smx"))]
