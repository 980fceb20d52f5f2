"""Cross-entropy."""

from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import FLOATS, Input, SupportsDLPack, floats, indices, like, output
from ._rows import to_axes

Reduction: TypeAlias = Literal["mean", "sum", "none"]

# The values of smx_reduction.
REDUCTIONS = {"mean": 0, "sum": 1, "none": 2}


def cross_entropy(
    logits: Input,
    target: Input,
    weight: Input | None = None,
    *,
    ignore_index: int | None = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    axis: int | None = None,
    gradient: SupportsDLPack | None = None,
    out: SupportsDLPack | None = None,
) -> Any:
    """Returns the cross-entropy of logits against class indices, with PyTorch's meanings and defaults.

    Args:
        target: class indices, in the logits' shape without the class axis.
        weight: one weight for each class.
        ignore_index: rows with this target are left out.
        reduction: "mean" divides the sum by that of the counted targets' weights; "none" gives each row's loss.
        label_smoothing: the share of each target that is spread evenly over all classes.
        axis: where the classes lie. The default is 1, or 0 for a single row.
        gradient: receives the derivative of the loss. It has the logits' shape and type, and may be the logits.
        out: receives the loss and is returned.
    """
    source = floats(logits, "logits")
    targets = indices(target, "target")
    if reduction not in REDUCTIONS:
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if source.ndim == 0:
        raise ValueError("logits must have at least one dimension")
    if axis is None:
        axis = 1 if source.ndim > 1 else 0
    elif len(axes := to_axes(axis, source.ndim)) == 1:
        axis = axes[0]
    else:
        raise ValueError(f"axis must name one dimension, not {axis!r}")
    shape = targets.shape if reduction == "none" else ()
    loss = np.empty(shape, source.dtype) if out is None else output(out, "out", shape, FLOATS)
    _native.cross_entropy(
        source,
        targets,
        None if weight is None else floats(weight, "weight"),
        loss,
        None if gradient is None else output(gradient, "gradient", source.shape, frozenset((source.dtype,))),
        axis,
        REDUCTIONS[reduction],
        ignore_index,
        label_smoothing,
        False,
    )
    return like(logits, loss) if out is None else out
