"""Top-k and sampling, along the last axis."""

import operator
from typing import Any

import numpy as np

from . import _native
from ._arrays import (
    FLOAT32_ONLY,
    INDICES,
    INT64,
    NARROW_FLOATS,
    Input,
    SupportsDLPack,
    floats,
    like,
    narrow_floats,
    output,
)


def softmax_top_k(
    logits: Input,
    k: int,
    *,
    renormalize: bool = False,
    masked_rows_nan: bool = False,
    out: tuple[SupportsDLPack, SupportsDLPack] | None = None,
) -> tuple[Any, Any]:
    """Returns the k largest probabilities of each row, largest first, and their indices. Ties go to the lower index.

    Args:
        renormalize: divides the k probabilities by their sum.
        masked_rows_nan: a row of -inf gives NaN, not zeros.
        out: (probabilities, indices), which receive the results and are returned.
    """
    source = narrow_floats(logits, "logits")
    if not hasattr(k, "__index__"):
        raise TypeError(f"k must be an integer, not {type(k).__name__}")
    if not 0 <= k <= source.shape[-1]:
        raise ValueError(f"k must be from 0 to the {source.shape[-1]} logits of a row, not {k}")
    shape = (*source.shape[:-1], operator.index(k))
    if out is None:
        values, positions = np.empty(shape, source.dtype), np.empty(shape, INT64)
    elif isinstance(out, tuple | list) and len(out) == 2:
        values, positions = output(out[0], "out[0]", shape, NARROW_FLOATS), output(out[1], "out[1]", shape, INDICES)
    else:
        raise TypeError("out must be a pair: (probabilities, indices)")
    _native.softmax_top_k(source, values, positions, bool(renormalize), bool(masked_rows_nan))
    return (like(logits, values), like(logits, positions)) if out is None else (out[0], out[1])


def sample(
    logits: Input,
    *,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float | None = None,
    min_p: float | None = None,
    rng: np.random.Generator | int | None = None,
    uniforms: Input | None = None,
    log_probabilities: SupportsDLPack | None = None,
    out: SupportsDLPack | None = None,
) -> Any:
    """Draws the index of a token from each row. Each filter sees the renormalised result of the one before.

    Args:
        temperature: divides the logits; 0 takes the likeliest token.
        top_k: keeps the k likeliest tokens; 0 keeps all.
        top_p: keeps the fewest likeliest tokens whose probabilities reach this sum.
        min_p: keeps tokens at least this many times as likely as the likeliest.
        rng: a generator or a seed. By default each call seeds itself from the system.
        uniforms: in place of `rng`, a number in [0, 1) for each row. The token drawn is the first, in index order, at
            which the kept tokens' cumulative probability exceeds it.
        log_probabilities: a float32 array that receives each token's log-probability after the filters.
        out: receives the tokens and is returned.
    """
    source = narrow_floats(logits, "logits")
    shape = source.shape[:-1]
    if uniforms is None:
        draws = np.random.default_rng(rng).random(shape)
    elif rng is None:
        draws = floats(uniforms, "uniforms")
    else:
        raise ValueError("rng and uniforms cannot both be given")
    tokens = np.empty(shape, INT64) if out is None else output(out, "out", shape, INDICES)
    scores = None if log_probabilities is None else output(log_probabilities, "log_probabilities", shape, FLOAT32_ONLY)
    _native.sample(source, draws, tokens, scores, temperature, top_k, top_p, min_p)
    return like(logits, tokens) if out is None else out
