"""Softmax, log-softmax and logsumexp."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import (
    BYTES,
    FLOAT32,
    FLOATS,
    Array,
    ArrayT,
    DType,
    Input,
    booleans,
    dtype_name,
    floats,
    indices,
    like,
    output,
    to_dtype,
    view,
)
from ._native import MAX_DIMS
from ._rows import Axis, Rows, reshaped_output, to_axes


class SoftmaxOptions(TypedDict, total=False):
    """The keyword arguments of `softmax` and `log_softmax`. The steps apply in this order; None turns one off.

    Attributes:
        quantization: (scale, zero_point) of an int8 or uint8 input.
        scale, temperature: the logits are multiplied by scale / temperature.
        soft_cap: x becomes soft_cap * tanh(x / soft_cap).
        bias: is added to the logits, and broadcasts to their shape.
        mask: is true for the elements to keep, and broadcasts likewise.
        invert_mask: the mask is true for the elements to drop.
        mask_mode: dropped elements are left out whatever they hold ("ignore", the default), become mask_value after
            or before the bias is added ("fill", "fill_before_bias"), or have mask_value added ("add").
        causal: key k is dropped when k > q + query_offset, where q indexes the dimension before the axis.
        window: key k is dropped unless |q + query_offset - k| < window.
        lengths: each row is dropped from its length on. It broadcasts to the shape without the axis.
        offsets: cuts the axis into sequences [offsets[i], offsets[i + 1]), each normalised alone.
        sinks: one more logit for each row, which joins the sum and has no output.
        masked_rows_nan: a row with nothing left gives NaN, not zeros (log-softmax: not -inf).
        nan_rows_zero: every row that would be NaN gives zeros.
        dtype: the result's type, by default the input's (float32 for a quantized input).
        out_quantization: (scale, zero_point) of an int8 or uint8 result.
        out: receives the result and is returned. It may be the input itself.
    """

    quantization: tuple[float, int] | None
    scale: float | None
    temperature: float | None
    soft_cap: float | None
    bias: Input | None
    mask: Input | None
    invert_mask: bool
    mask_mode: Literal["ignore", "fill", "fill_before_bias", "add"]
    mask_value: float | None
    causal: bool
    query_offset: int
    window: int | None
    lengths: Input | None
    offsets: Input | None
    sinks: Input | None
    masked_rows_nan: bool
    nan_rows_zero: bool
    dtype: object
    out_quantization: tuple[float, int] | None
    out: Any


_ARRAY_OPTIONS: dict[str, Callable[[object, str], Array]] = {
    "bias": floats,
    "mask": booleans,
    "lengths": indices,
    "offsets": indices,
    "sinks": floats,
}
_OPTION_NAMES = SoftmaxOptions.__optional_keys__


def _quantized(x: object) -> Array:
    array = view(x, "x")
    if array.dtype not in BYTES:
        raise TypeError(f"with quantization, x must be int8 or uint8, not {dtype_name(array.dtype)}")
    return array


def _result_dtype(requested: object, default: DType, allowed: frozenset[DType]) -> DType:
    dtype = default if requested is None else to_dtype(requested)
    if dtype not in allowed:
        expected = "int8 or uint8 with out_quantization" if allowed is BYTES else "a float type"
        raise TypeError(f"dtype must be {expected}, not {dtype_name(dtype)}")
    return dtype


def _take_arrays(x: object, options: dict[str, Any]) -> tuple[Array, Array, object]:
    """Returns views of the input and the result, and `out`. It leaves in `options` what the native call takes."""
    out = options.pop("out", None)
    dtype = options.pop("dtype", None)
    for name, value in options.items():
        if name not in _OPTION_NAMES:
            raise TypeError(f"{name!r} is not an option of softmax")
        if name in _ARRAY_OPTIONS and value is not None:
            options[name] = _ARRAY_OPTIONS[name](value, name)
    source = floats(x, "x") if options.get("quantization") is None else _quantized(x)
    allowed = FLOATS if options.get("out_quantization") is None else BYTES
    if out is not None:
        if dtype is not None:
            allowed = frozenset((_result_dtype(dtype, FLOAT32, allowed),))
        return source, output(out, "out", source.shape, allowed), out
    default = source.dtype if source.dtype in allowed else FLOAT32
    return source, np.empty_like(source, _result_dtype(dtype, default, allowed)), None


def _normalize_axes(source: Array, result: Array, axis: Axis, log: bool, options: dict[str, Any]) -> None:
    axes = to_axes(axis, source.ndim)
    if len(axes) == 1 and source.ndim <= MAX_DIMS:
        _native.softmax(source, result, axes[0], log, options)
        return
    rows = Rows(source, axes)
    for name, value in options.items():
        if value is None or value is False:
            continue
        if name in ("bias", "mask"):
            options[name] = rows.per_element(value, name)
        elif name == "sinks" or (name == "lengths" and len(axes) == 1):
            options[name] = rows.per_row(value, name)
        elif name in ("causal", "window", "lengths", "offsets"):
            raise ValueError(f"{name} needs a single axis, and at most {MAX_DIMS} dimensions")
    with reshaped_output(result.transpose(rows.order), rows.shape) as regrouped:
        _native.softmax(rows.per_element(source, "x"), regrouped, -1, log, options)


def _normalize(x: object, axis: Axis, log: bool, options: Any) -> Any:
    if options:
        source, result, out = _take_arrays(x, options)
    else:
        source, out = floats(x, "x"), None
        result = np.empty_like(source)
    if type(axis) is int and source.ndim <= MAX_DIMS:
        _native.softmax(source, result, axis, log, options)
    else:
        _normalize_axes(source, result, axis, log, options)
    return like(x, result) if out is None else out


@overload
def softmax(x: ArrayT, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> ArrayT: ...
@overload
def softmax(x: ArrayLike, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> Array: ...
def softmax(x: Input, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> Any:
    """Returns exp(x) / sum(exp(x)) along `axis`, which may be a tuple, or None for all axes.

    `SoftmaxOptions` describes the options, among them `out`, `dtype`, `temperature`, `mask` and `causal`.
    """
    return _normalize(x, axis, False, options)


@overload
def log_softmax(x: ArrayT, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> ArrayT: ...
@overload
def log_softmax(x: ArrayLike, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> Array: ...
def log_softmax(x: Input, axis: Axis = -1, **options: Unpack[SoftmaxOptions]) -> Any:
    """Returns the logarithm of `softmax`, accurate for the likeliest class too. It takes the same arguments."""
    return _normalize(x, axis, True, options)


@overload
def logsumexp(x: ArrayT, axis: Axis = -1, *, keepdims: bool = ..., dtype: object = ..., out: Any = ...) -> ArrayT: ...
@overload
def logsumexp(x: ArrayLike, axis: Axis = -1, *, keepdims: bool = ..., dtype: object = ..., out: Any = ...) -> Array: ...
def logsumexp(x: Input, axis: Axis = -1, *, keepdims: bool = False, dtype: object = None, out: Any = None) -> Any:
    """Returns log(sum(exp(x))) along `axis`, which may be a tuple, or None for all axes. An empty row gives -inf.

    Args:
        keepdims: leaves each reduced dimension in place, with size 1.
        dtype: the result's type, by default the input's.
        out: receives the result and is returned.
    """
    source = floats(x, "x")
    full, rank = source.shape, source.ndim
    if type(axis) is int and -rank <= axis < rank <= MAX_DIMS:
        rows, dim = None, axis % rank
        shape = full[:dim] + (1,) * bool(keepdims) + full[dim + 1 :]
    else:
        axes = to_axes(axis, rank)
        rows, dim = Rows(source, axes), -1
        shape = tuple(1 if i in axes else size for i, size in enumerate(full)) if keepdims else rows.kept_shape
    result_dtype = source.dtype if dtype is None else _result_dtype(dtype, FLOAT32, FLOATS)
    if out is None:
        result = np.empty(shape, result_dtype)
    else:
        result = output(out, "out", shape, FLOATS if dtype is None else frozenset((result_dtype,)))
    if rows is None:
        _native.logsumexp(source, result, dim)
    else:
        with reshaped_output(result, rows.outer_shape) as regrouped:
            _native.logsumexp(rows.per_element(source, "x"), regrouped, dim)
    return like(x, result) if out is None else out
