import ml_dtypes
import numpy as np
import pytest
import scipy.special

import smxpack
import support
from models import logits
from support import FLOAT_TYPES, assert_accurate

FUNCTIONS = ["softmax", "log_softmax", "logsumexp"]


def check(name, x, axis, **options):
    result = getattr(smxpack, name)(x, axis, **options)
    expected = getattr(support, name)(x, axis, **{key: options[key] for key in options.keys() & {"keepdims"}})
    assert_accurate(result, expected, max(1, np.abs(support.wide(x)).max(initial=0)) if name == "logsumexp" else 0)
    return result


def misaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def record_field(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


FORMS = {
    "transposed": lambda x: x.T,
    "strided": lambda x: x[::2, 1:, ::3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "broadcast and read-only": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "misaligned": misaligned,
    "field of records": record_field,
    "other byte order": lambda x: x.astype(x.dtype.newbyteorder()),
    "list": lambda x: x.tolist(),
    "int64": lambda x: x.astype(np.int64),
    "uint16": lambda x: np.abs(x).astype(np.uint16),
    "int8": lambda x: x.astype(np.int8),
    "bool": lambda x: x > 0,
    "memoryview": memoryview,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_every_type_and_axis(name, dtype):
    for axis in (0, 1, -1, np.int64(1), None, (0, 2), (2, 1), (1,), ()):
        assert check(name, logits(4, 5, 37, dtype=dtype), axis).dtype == dtype


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("form", FORMS)
def test_unusual_forms_of_input(name, form):
    x = FORMS[form](logits(4, 5, 37))
    for axis in (0, 1, 2, None, (0, 2)):
        check(name, x, axis)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("x", [[1, 2, 3], [[0.5, 2]], 3.0, np.float32(2), np.array(1.5), logits(2, 3)], ids=repr)
def test_results_have_scipys_type_and_shape(name, x):
    ours, theirs = getattr(smxpack, name)(x, axis=None), getattr(scipy.special, name)(x, axis=None)
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_random_shapes_up_to_rank_ten(name):
    rng = np.random.default_rng(1)
    for seed in range(100):
        rank = int(rng.integers(1, 11))
        x = logits(*rng.integers(1, 4, rank), seed=seed).transpose(rng.permutation(rank))
        axes = tuple(rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist())
        axis = axes[0] if seed % 2 else axes
        options = {"keepdims": seed % 3 == 0} if name == "logsumexp" else {}
        out = np.empty(np.shape(check(name, x, axis, **options)), np.float32, "F")
        assert check(name, x, axis, out=out, **options) is out


def test_empty_and_scalar_inputs():
    for axis in (0, 1, None):
        assert smxpack.softmax(np.zeros((3, 0)), axis).shape == (3, 0)
    assert smxpack.logsumexp(np.zeros((2, 0))).tolist() == [-np.inf, -np.inf]
    assert smxpack.logsumexp([]) == -np.inf
    assert (smxpack.softmax(5.0), smxpack.log_softmax(5.0), smxpack.logsumexp(5.0)) == (1, 0, 5)


def test_special_values():
    x = np.array([[0, -np.inf], [-np.inf, -np.inf], [np.nan, 0], [np.inf, 0]], np.float32)
    nan, inf = np.nan, np.inf
    np.testing.assert_array_equal(smxpack.softmax(x), [[1, 0], [0, 0], [nan, nan], [nan, nan]])
    np.testing.assert_array_equal(smxpack.log_softmax(x), [[0, -inf], [-inf, -inf], [nan, nan], [nan, nan]])
    np.testing.assert_array_equal(smxpack.logsumexp(x), [0, -inf, nan, inf])
    np.testing.assert_array_equal(smxpack.softmax(x, masked_rows_nan=True)[:2], [[1, 0], [nan, nan]])
    np.testing.assert_array_equal(smxpack.softmax(x, nan_rows_zero=True), [[1, 0], [0, 0], [0, 0], [0, 0]])
    assert smxpack.log_softmax(np.float32([0, -23]))[0] == pytest.approx(-1.026188e-10, rel=1e-6, abs=0)


@pytest.mark.parametrize("axis", [-1, 0, None, (0, 2)])
def test_out_may_be_the_input_or_have_gaps(axis):
    x = logits(4, 5, 6)
    expected = support.softmax(x, axis)
    padded = np.full((4, 5, 9), 7.0, np.float32)
    smxpack.softmax(x, axis, out=padded[..., :6])
    assert_accurate(padded[..., :6], expected)
    assert (padded[..., 6:] == 7).all()
    assert smxpack.softmax(x, axis, out=x) is x
    assert_accurate(x, expected)


@pytest.mark.parametrize("dtype", [np.float16, "float64", float, "bfloat16", ml_dtypes.bfloat16])
def test_dtype_converts_the_result(dtype):
    for name in FUNCTIONS:
        assert check(name, logits(3, 9), -1, dtype=dtype).dtype == np.dtype(dtype)


# Multiples of 1/8, so that scaling and adding them is exact.
X, BIAS = np.round(logits(2, 5, 7) * 8) / 8, np.round(logits(5, 7, seed=1) * 8) / 8
MASK = logits(2, 1, 7, seed=2) > -1
QUERY, KEY = np.ogrid[:5, :7]
OUT = -np.inf
OPTIONS = [
    ({"scale": 0.5, "temperature": 0.125}, 4 * X),
    ({"bias": BIAS}, X + BIAS),
    ({"bias": BIAS[0].tolist(), "scale": 2}, 2 * X + BIAS[0]),
    ({"mask": MASK}, np.where(MASK, X, OUT)),
    ({"mask": MASK.astype(np.int64), "invert_mask": True}, np.where(MASK, OUT, X)),
    ({"mask": MASK, "bias": BIAS, "mask_mode": "fill", "mask_value": -2}, np.where(MASK, X + BIAS, -2)),
    ({"mask": MASK, "bias": BIAS, "mask_mode": "fill_before_bias", "mask_value": 0}, np.where(MASK, X, 0) + BIAS),
    ({"mask": MASK, "mask_mode": "add", "mask_value": -2}, np.where(MASK, X, X - 2)),
    ({"causal": True}, np.where(KEY <= QUERY, X, OUT)),
    ({"causal": True, "query_offset": 2}, np.where(KEY <= QUERY + 2, X, OUT)),
    ({"window": 2}, np.where(abs(QUERY - KEY) < 2, X, OUT)),
    ({"lengths": [[3], [0]]}, np.where(np.array([3, 0])[:, None, None] > KEY, X, OUT)),
    ({"causal": False, "mask": None, "temperature": None, "out": None}, X),
]


@pytest.mark.parametrize(("options", "effective"), OPTIONS, ids=["+".join(options) for options, _ in OPTIONS])
def test_options(options, effective):
    assert_accurate(smxpack.softmax(X, **options), support.softmax(effective))
    assert_accurate(smxpack.log_softmax(X, **options), support.log_softmax(effective))


def test_options_over_several_axes():
    expected = support.softmax(np.where(MASK, X + BIAS, OUT), (0, 2))
    assert_accurate(smxpack.softmax(X, (0, 2), bias=BIAS, mask=MASK), expected)
    flat = np.append(X.reshape(2, -1), [[1], [2]], axis=1)
    assert_accurate(smxpack.softmax(X, (1, 2), sinks=[1, 2]), support.softmax(flat)[:, :-1].reshape(X.shape))


def test_soft_cap_sinks_and_offsets():
    np.testing.assert_allclose(smxpack.softmax(X, soft_cap=2), support.softmax(2 * np.tanh(X / 2)), rtol=1e-5)
    sinks = logits(2, 5, seed=3)
    assert_accurate(smxpack.softmax(X, sinks=sinks), support.softmax(np.dstack([X, sinks]))[..., :-1])
    pieces = [support.softmax(X[..., :2]), support.softmax(X[..., 2:6]), np.zeros((2, 5, 1))]
    assert_accurate(smxpack.softmax(X, offsets=[0, 2, 6]), np.dstack(pieces))


def test_quantized():
    x = np.int8([127, -128, -128, -128])
    result = smxpack.softmax(x, quantization=(0.1, 0), out_quantization=(1 / 256, -128))
    assert (result.dtype, result.tolist()) == (np.int8, [127, -128, -128, -128])
    result = smxpack.softmax(np.uint8([1, 9]), quantization=(0.25, 3))
    assert result.dtype == np.float32
    assert_accurate(result, support.softmax([0, 2]))
    assert smxpack.softmax([0, 0, 0, 0], dtype=np.uint8, out_quantization=(1 / 256, 0)).tolist() == [64] * 4


READ_ONLY = np.broadcast_to(X.copy(), X.shape)
MISTAKES = [
    (TypeError, "complex", {"x": X + 1j}),
    (TypeError, "real numbers", {"x": ["a"]}),
    (TypeError, "real numbers", {"x": None}),
    (TypeError, "masked array", {"x": np.ma.array(X)}),
    (ValueError, "inhomogeneous", {"x": [[1], [1, 2]]}),
    (ValueError, "axis.*3", {"axis": 3}),
    (ValueError, "axis", {"axis": 2**40}),
    (ValueError, "repeated axis", {"axis": (0, -3)}),
    (TypeError, "axis must be", {"axis": 1.0}),
    (TypeError, "'temprature' is not an option", {"temprature": None}),
    (TypeError, "temperature must be a number", {"temperature": "hot"}),
    (ValueError, "temperature must not be 0", {"temperature": 0}),
    (ValueError, "temperature", {"temperature": np.nan}),
    (ValueError, "scale must not be 0", {"scale": 0}),
    (ValueError, "window must be from 1", {"window": 0}),
    (TypeError, "window must be an integer", {"window": 1.5}),
    (TypeError, "additive mask is a bias", {"mask": BIAS}),
    (ValueError, "mask", {"mask": [True, False]}),
    (ValueError, "bias.*broadcast", {"bias": [1, 2], "axis": None}),
    (ValueError, "mask_mode must be", {"mask_mode": "zero"}),
    (ValueError, "mask_value", {"mask": MASK, "mask_value": -9}),
    (ValueError, "mask_value", {"mask": MASK, "mask_mode": "fill"}),
    (TypeError, "lengths must hold integers", {"lengths": [1.5]}),
    (ValueError, "lengths", {"lengths": np.uint64(2**63)}),
    (ValueError, "causal needs a single axis", {"causal": True, "axis": None}),
    (TypeError, "x must be int8 or uint8", {"quantization": (1, 0)}),
    (TypeError, "quantization must be", {"x": np.int8([1]), "quantization": 0.5}),
    (TypeError, "dtype must be a float type", {"dtype": np.int8}),
    (TypeError, "dtype must be int8 or uint8", {"out_quantization": (1, 0)}),
    (TypeError, "out must be an array", {"out": []}),
    (TypeError, "out must be .*not int32", {"out": np.zeros(X.shape, np.int32)}),
    (TypeError, "out must be float64", {"out": X.copy(), "dtype": np.float64}),
    (ValueError, r"out must have shape \(2, 5, 7\)", {"out": np.zeros(70)}),
    (ValueError, "out is read-only", {"out": READ_ONLY}),
    (ValueError, "out is read-only", {"out": READ_ONLY, "axis": (0, 2)}),
    (ValueError, "out is not aligned", {"out": misaligned(X)}),
    (ValueError, "overlap", {"out": X[::-1]}),
]


@pytest.mark.parametrize(("error", "message", "arguments"), MISTAKES, ids=[message for _, message, _ in MISTAKES])
def test_mistakes_name_their_cause_and_change_nothing(error, message, arguments):
    before = X.copy()
    with pytest.raises(error, match=message):
        smxpack.softmax(**{"x": X, **arguments})
    np.testing.assert_array_equal(X, before)
