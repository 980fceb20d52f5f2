"""References in extended precision, and other helpers of the tests."""

import subprocess
import sys
import textwrap

import ml_dtypes
import numpy as np

FLOAT_TYPES = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]


def wide(x):
    return np.asarray(x).astype(np.float64).astype(np.longdouble)


def _split(x, axis):
    """Returns the maximum, and the logarithm of the sum of exp(x - maximum) without losing the small terms."""
    top = x.max(axis, keepdims=True, initial=-np.inf)
    is_top = x == top
    with np.errstate(invalid="ignore", divide="ignore"):
        rest = np.where(is_top, 0, np.exp(x - top)).sum(axis, keepdims=True)
        return top, np.log1p(rest + (is_top.sum(axis, keepdims=True) - 1))


def log_softmax(x, axis=-1):
    x = wide(x)
    top, log_sum = _split(x, axis)
    with np.errstate(invalid="ignore"):
        return np.where(top == -np.inf, -np.inf, x - top - log_sum)


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def logsumexp(x, axis=-1, keepdims=False):
    total = np.add(*_split(wide(x), axis))
    return total if keepdims else total.squeeze(tuple(range(total.ndim)) if axis is None else axis)


def assert_accurate(actual, expected, at_least=0.0):
    """Checks the promised bound: 8 ULP, or 1 for 16-bit types, of the result or of `at_least` if that is larger."""
    actual = np.asarray(actual)
    info = ml_dtypes.finfo(actual.dtype)
    assert actual.shape == np.shape(expected)
    actual, expected = wide(actual), np.asarray(expected, np.longdouble)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    size = np.maximum(np.abs(expected[finite]), max(at_least, float(info.smallest_normal)))
    bound = (1 if info.bits == 16 else 8) * np.exp2(np.floor(np.log2(size))) * float(info.eps)
    floor = 2.0**-1016 if info.bits == 64 else 2.0**-120
    assert np.all(np.abs(actual[finite] - expected[finite]) <= np.maximum(bound, floor))


def run_python(code):
    """Runs code in a fresh interpreter, and returns what it printed. It must print nothing to standard error."""
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
