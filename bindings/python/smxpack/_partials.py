"""Softmax over rows that come in pieces, such as a vocabulary that is sharded across processes.

The partial result of a row is four float32 values, so an array of them has the logits' shape with a last dimension
of 4. The values are opaque, and may be sent anywhere as they are.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _native
from ._arrays import (
    FLOAT32,
    FLOAT32_ONLY,
    NARROW_FLOATS,
    Array,
    Input,
    SupportsDLPack,
    dtype_name,
    like,
    narrow_floats,
    output,
    view,
)

_FIELDS = 4


def _partials(value: object, rows: tuple[int, ...] | None = None) -> Array:
    array = view(value, "partials")
    if array.dtype != FLOAT32:
        raise TypeError(f"partials must be float32, not {dtype_name(array.dtype)}")
    expected = (*(array.shape[:-1] if rows is None else rows), _FIELDS)
    if array.shape != expected:
        raise ValueError(f"partials must have shape {expected}, not {array.shape}")
    return np.ascontiguousarray(array)


def _deliver(original: object, result: Array, out: object) -> Any:
    """These results are a few floats for each row, so `out` takes a copy and may have any layout."""
    if out is None:
        return like(original, result)
    output(out, "out", result.shape, FLOAT32_ONLY)[...] = result
    return out


def compute_partials(logits: Input, *, out: SupportsDLPack | None = None) -> Any:
    """Returns the partial result of each row (the last axis) of `logits`, which is a piece of a longer row."""
    source = narrow_floats(logits, "logits")
    result = np.empty((*source.shape[:-1], _FIELDS), FLOAT32)
    _native.compute_partials(source, result)
    return _deliver(logits, result, out)


def merge_partials(pieces: Iterable[Input], *, out: SupportsDLPack | None = None) -> Any:
    """Merges the partial results of the pieces of the same rows. The same order gives the same bits."""
    pieces = list(pieces)
    if not pieces:
        raise ValueError("pieces must hold at least one array of partial results")
    result = _partials(pieces[0]).copy()
    for piece in pieces[1:]:
        _native.merge_partials(result, _partials(piece, result.shape[:-1]))
    return _deliver(pieces[0], result, out)


def partials_logsumexp(partials: Input, *, out: SupportsDLPack | None = None) -> Any:
    """Returns the logsumexp that each partial result stands for."""
    source = _partials(partials)
    result = np.empty(source.shape[:-1], FLOAT32)
    _native.partials_logsumexp(source, result)
    return _deliver(partials, result, out)


def normalize(
    logits: Input,
    partials: Input,
    *,
    log: bool = False,
    masked_rows_nan: bool = False,
    nan_rows_zero: bool = False,
    out: SupportsDLPack | None = None,
) -> Any:
    """Returns a piece's share of the softmax, or with `log` of the log-softmax, of whole rows.

    Args:
        logits: each row holds any of the logits that went into its partial result.
        partials: the merged result of each row.
        masked_rows_nan, nan_rows_zero: as in `softmax`.
        out: receives the result and is returned. It may be the logits.
    """
    source = narrow_floats(logits, "logits")
    totals = _partials(partials, source.shape[:-1])
    result = np.empty_like(source) if out is None else output(out, "out", source.shape, NARROW_FLOATS)
    _native.normalize(source, totals, result, bool(log), bool(masked_rows_nan), bool(nan_rows_zero))
    return like(logits, result) if out is None else out
