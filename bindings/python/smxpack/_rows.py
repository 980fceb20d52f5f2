"""Several axes, or more dimensions than the library takes, regrouped as rows along one last axis."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ._arrays import Array
from ._native import MAX_DIMS

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


def to_axes(axis: Axis, rank: int) -> tuple[int, ...]:
    """Lists the dimensions that `axis` names. Rank 0 counts as one element."""
    if axis is None:
        return tuple(range(rank))
    try:
        axes = [operator.index(each) for each in (axis if isinstance(axis, Sequence) else [axis])]
    except TypeError:
        raise TypeError(f"axis must be an integer, a tuple of integers or None, not {axis!r}") from None
    return () if rank == 0 and axes in ([0], [-1]) else normalize_axis_tuple(axes, rank)


def _broadcast(array: Array, shape: tuple[int, ...], name: str) -> Array:
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} of shape {array.shape} does not broadcast to {shape}") from None


@contextmanager
def reshaped_output(array: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """Yields `array` in another shape to be written, and copies it back if no view has that shape."""
    reshaped = array.reshape(shape)
    is_copy = not np.may_share_memory(reshaped, array)
    if is_copy and not array.flags.writeable:
        raise ValueError("out is read-only")
    yield reshaped
    if is_copy:
        array[...] = reshaped.reshape(array.shape)


class Rows:
    """Regroups the arrays of one call alike. It copies only where the strides allow no view."""

    def __init__(self, array: Array, axes: tuple[int, ...]) -> None:
        kept = [dim for dim in range(array.ndim) if dim not in axes]
        self._full_shape = array.shape
        self.order = kept + sorted(axes, key=lambda dim: -abs(array.strides[dim]))
        self.kept_shape = tuple(array.shape[dim] for dim in kept)
        self.outer_shape = self.kept_shape if len(kept) < MAX_DIMS else (math.prod(self.kept_shape),)
        self.shape = (*self.outer_shape, math.prod(array.shape[dim] for dim in axes))

    def per_element(self, array: Array, name: str) -> Array:
        return _broadcast(array, self._full_shape, name).transpose(self.order).reshape(self.shape)

    def per_row(self, array: Array, name: str) -> Array:
        return _broadcast(array, self.kept_shape, name).reshape(self.outer_shape)
