"""Whatever the caller passes as a NumPy view of the same memory, and results back in the caller's array type."""

import sys
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import BFLOAT16, view_dlpack


class SupportsDLPack(Protocol):
    """A NumPy array, a PyTorch tensor or the like."""

    def __dlpack__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Input: TypeAlias = SupportsDLPack | ArrayLike
ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)

FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
INT64: DType = np.dtype(np.int64)
FLOAT32_ONLY = frozenset((FLOAT32,))
NARROW_FLOATS = frozenset[DType]((FLOAT32, np.dtype(np.float16), BFLOAT16))
FLOATS = NARROW_FLOATS | {FLOAT64}
INDICES = frozenset[DType]((np.dtype(np.int32), INT64))
BYTES = frozenset[DType]((np.dtype(np.int8), np.dtype(np.uint8)))

_ndarray = np.ndarray


def dtype_name(dtype: DType) -> str:
    return "bfloat16" if dtype == BFLOAT16 else str(dtype)


def to_dtype(dtype: object) -> DType:
    """Reads a dtype of NumPy or PyTorch, or the name of one."""
    name = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype
    if isinstance(name, str) and name == "bfloat16":
        return BFLOAT16
    found: DType = np.dtype(name)  # type: ignore[call-overload]
    return BFLOAT16 if found.type.__name__ == "bfloat16" else found


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _export_tensor(tensor: Any, name: str, writable: bool) -> object:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise ValueError(f"{name} must be on the CPU, not on {tensor.device}")
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{name} must be a dense tensor, not a sparse, nested or quantized one")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} requires grad, which this call would lose: detach it, or use smxpack.torch")
    if tensor.is_neg():
        if writable:
            raise ValueError(f"{name} is a lazily negated view, which cannot be written")
        tensor = tensor.resolve_neg()
    if writable:
        torch.autograd.graph.increment_version(tensor)
    # Several times quicker than Tensor.__dlpack__.
    return torch.utils.dlpack.to_dlpack(tensor)


def view(value: object, name: str, writable: bool = False) -> Array:
    """Views an array or tensor; anything else is converted, unless it is to be written."""
    if isinstance(value, _ndarray):
        if hasattr(value, "mask"):
            raise TypeError(f"{name} must not be a masked array: pass its data, and its mask as an option")
        array = np.asarray(value)
    elif _is_tensor(value):
        return view_dlpack(_export_tensor(value, name, writable), name, writable)
    elif hasattr(value, "__dlpack__"):
        return view_dlpack(value, name, writable)
    elif writable:
        raise TypeError(f"{name} must be an array or a tensor, not {type(value).__name__}")
    else:
        array = np.asarray(value)
    return array.view(BFLOAT16) if array.dtype.type.__name__ == "bfloat16" else array


def floats(value: object, name: str) -> Array:
    """Views logits. Integers become float64, as in SciPy."""
    if type(value) is _ndarray and value.dtype in FLOATS:
        return value
    array = view(value, name)
    dtype = array.dtype
    if dtype in FLOATS:
        return array
    if dtype.kind in "biu":
        return array.astype(FLOAT64)
    if dtype.kind == "f" and dtype.newbyteorder() in FLOATS:
        return array.astype(dtype.newbyteorder())
    raise TypeError(f"{name} must hold real numbers of at most 64 bits, not {dtype}")


def narrow_floats(value: object, name: str) -> Array:
    """Views logits for the calls that have no float64 form, and rounds float64 ones to float32."""
    array = floats(value, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must have at least one dimension")
    return array if array.dtype in NARROW_FLOATS else array.astype(FLOAT32)


def indices(value: object, name: str) -> Array:
    if type(value) is _ndarray and value.dtype in INDICES:
        return value
    array = view(value, name)
    if array.dtype in INDICES:
        return array
    # An empty list becomes a float array.
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must hold integers, not {dtype_name(array.dtype)}")
    if array.dtype.kind == "u" and array.size and int(array.max()) >= 2**63:
        raise ValueError(f"{name} holds {array.max()}, which is out of range")
    return array.astype(INT64)


def booleans(value: object, name: str) -> Array:
    """Views a mask. Floats are refused, since an additive mask would be read backwards."""
    array = view(value, name)
    if array.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold booleans, not {dtype_name(array.dtype)}; an additive mask is a bias")
    return array.astype(np.bool_, copy=False)


def output(out: object, name: str, shape: tuple[int, ...], dtypes: frozenset[DType]) -> Array:
    """Views a buffer that the caller gave for a result."""
    array = out if type(out) is _ndarray and out.dtype in dtypes else view(out, name, writable=True)
    if array.dtype not in dtypes:
        expected = " or ".join(sorted(map(dtype_name, dtypes)))
        raise TypeError(f"{name} must be {expected}, not {dtype_name(array.dtype)}")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def like(original: Any, result: Array) -> Any:
    """Returns a result in the array type of `original`, without a copy. NumPy's rank 0 is a scalar, as in SciPy."""
    is_bfloat16 = result.dtype is BFLOAT16
    is_foreign = type(original) is not _ndarray
    if is_foreign and _is_tensor(original):
        torch = sys.modules["torch"]
        return torch.from_numpy(result.view(np.int16)).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(result)
    if is_bfloat16:
        if "ml_dtypes" not in sys.modules:
            raise TypeError("NumPy has no bfloat16 until ml_dtypes is imported")
        result = result.view("bfloat16")
    if is_foreign and not isinstance(original, _ndarray | np.generic) and hasattr(original, "__array_namespace__"):
        library = original.__array_namespace__()
        return library.asarray(result) if is_bfloat16 else library.from_dlpack(result)
    return result if result.ndim else result[()]
