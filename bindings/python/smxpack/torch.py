"""Runs PyTorch's CPU softmax and log-softmax in SMXPACK, and offers a fused cross-entropy with autograd."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import functional

from . import _native
from ._arrays import view
from ._loss import REDUCTIONS

__all__ = ["call_count", "cross_entropy", "disable", "enable", "enabled", "is_enabled"]


def _spend_override_warning() -> None:
    """PyTorch warns of the first kernel that replaces another. From C++ that is printed, where no filter sees it."""
    library = torch.library.Library("smxpack", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define("unused() -> ()")  # type: ignore[no-untyped-call]
    with warnings.catch_warnings(action="ignore"):
        for _ in range(2):
            library.impl("unused", lambda: None, "CPU", allow_override=True)  # type: ignore[no-untyped-call]


_native.load_torch(torch._C.__file__)
_spend_override_warning()
_is_enabled = False


def _set_enabled(state: bool) -> None:
    global _is_enabled
    _native.set_torch_override(state)
    _is_enabled = state


def enable() -> None:
    """Sends softmax and log_softmax on CPU tensors here, in every thread. Call it while no other thread runs them."""
    _set_enabled(True)


def disable() -> None:
    """Restores PyTorch's own kernels."""
    _set_enabled(False)


def is_enabled() -> bool:
    """Says whether the override is in force."""
    return _is_enabled


@contextmanager
def enabled(state: bool = True) -> Iterator[None]:
    """Turns the override on, or off, for a block or a decorated function, and then back to how it was."""
    before = _is_enabled
    _set_enabled(bool(state))
    try:
        yield
    finally:
        _set_enabled(before)


def call_count() -> int:
    """Counts the calls of softmax and log_softmax that the override has computed, in order to see what it reaches."""
    return _native.torch_call_count()


def _run(logits: Tensor, target: Tensor, weight: Tensor | None, gradient: Tensor | None, options: Any) -> Tensor:
    ignore_index, reduction, label_smoothing = options
    loss = logits.new_empty(target.shape if reduction == "none" else ())
    _native.cross_entropy(
        view(logits, "input"),
        view(target, "target"),
        None if weight is None else view(weight, "weight"),
        view(loss, "loss", writable=True),
        None if gradient is None else view(gradient, "gradient", writable=True),
        _class_axis(logits),
        REDUCTIONS[reduction],
        ignore_index,
        label_smoothing,
        True,
    )
    return loss


def _class_axis(logits: Tensor) -> int:
    return min(1, logits.ndim - 1)


def _original(logits: Tensor, target: Tensor, weight: Tensor | None, options: Any) -> Tensor:
    ignore_index, reduction, label_smoothing = options
    return functional.cross_entropy(logits, target, weight, None, ignore_index, None, reduction, label_smoothing)


class _CrossEntropy(torch.autograd.Function):
    """Keeps only the logits between the passes, and works the gradient out from them in the backward one."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor, weight: Tensor | None, options: Any) -> Tensor:
        ctx.save_for_backward(logits, target, weight)
        ctx.options = options
        return _run(logits, target, weight, None, options)

    @staticmethod
    def backward(ctx: Any, grad_loss: Tensor) -> tuple[Tensor, None, None, None]:
        logits, target, weight = ctx.saved_tensors
        if torch.is_grad_enabled() or not _is_plain(grad_loss):
            # Higher derivatives and batched gradients need PyTorch's own graph.
            create_graph = torch.is_grad_enabled()
            with torch.enable_grad():
                loss = _original(logits, target, weight, ctx.options)
            return torch.autograd.grad(loss, logits, grad_loss, create_graph=create_graph)[0], None, None, None

        # A float16 gradient would underflow before a loss scale could lift it.
        source = logits.float() if logits.dtype == torch.float16 else logits
        gradient = torch.empty_like(source)
        _run(source, target, weight, gradient, ctx.options)
        if grad_loss.ndim:
            gradient *= grad_loss.unsqueeze(_class_axis(logits))
        elif grad_loss.item() != 1:
            gradient *= grad_loss
        return gradient.to(logits.dtype), None, None, None


def _is_plain(tensor: Tensor) -> bool:
    """Says whether a tensor is only its memory, with nothing that a transform or a subclass would need to see."""
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and torch._C._has_storage(tensor)
        and forward_ad.unpack_dual(tensor).tangent is None  # type: ignore[no-untyped-call]
    )


def _can_fuse(logits: Tensor, target: Tensor, weight: Tensor | None) -> bool:
    return (
        not (torch.compiler.is_compiling() or torch._C._is_tracing() or torch._C._are_functorch_transforms_active())
        and _is_plain(logits)
        and _is_plain(target)
        and logits.is_floating_point()
        and logits.numel() > 0
        and target.dtype == torch.int64
        and target.ndim == logits.ndim - 1
        and (weight is None or (_is_plain(weight) and weight.dtype == logits.dtype and not weight.requires_grad))
    )


def cross_entropy(
    input: Tensor,  # noqa: A002
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Does what `torch.nn.functional.cross_entropy` does, without storing log-probabilities. It needs no `enable`.

    What the fused loss does not cover, such as class probabilities as targets, goes to PyTorch's own.
    """
    if size_average is None and reduce is None and reduction in REDUCTIONS and _can_fuse(input, target, weight):
        logits, weights = input, weight
        if torch.is_autocast_enabled("cpu") and input.dtype != torch.float64:
            logits, weights = input.float(), None if weight is None else weight.float()
        options = (ignore_index, reduction, label_smoothing)
        # PyTorch's own loss raises the errors that its callers expect, and tells NaN from infinity in its own way.
        with suppress(TypeError, ValueError):
            if logits.requires_grad and torch.is_grad_enabled():
                loss: Tensor = _CrossEntropy.apply(logits, target, weights, options)
            else:
                loss = _run(logits, target, weights, None, options)
            if math.isfinite((loss.detach().mean() if loss.ndim else loss).item()):
                return loss
    return functional.cross_entropy(
        input, target, weight, size_average, ignore_index, reduce, reduction, label_smoothing
    )
