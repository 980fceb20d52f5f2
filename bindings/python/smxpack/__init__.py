"""The softmax family for CPUs, on NumPy arrays and on CPU tensors.

`smxpack.torch` and `smxpack.onnxruntime` speed up unmodified models. Each loads its framework at first use.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._loss import cross_entropy
from ._native import __version__, isa_name
from ._partials import compute_partials, merge_partials, normalize, partials_logsumexp
from ._sampling import sample, softmax_top_k
from ._softmax import SoftmaxOptions, log_softmax, logsumexp, softmax
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "SoftmaxOptions",
    "__version__",
    "compute_partials",
    "cross_entropy",
    "get_num_threads",
    "isa_name",
    "log_softmax",
    "logsumexp",
    "merge_partials",
    "normalize",
    "partials_logsumexp",
    "sample",
    "set_num_threads",
    "softmax",
    "softmax_top_k",
]

if TYPE_CHECKING:
    from . import onnxruntime as onnxruntime
    from . import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("onnxruntime", "torch"):
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


set_num_threads(None)
