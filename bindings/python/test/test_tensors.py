"""Arrays of other libraries, through DLPack."""

import sys
import tracemalloc

import array_api_strict
import numpy as np
import pytest
import torch

import smxpack
import support
from models import logits


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_tensor_gives_a_tensor(dtype):
    x = torch.from_numpy(logits(5, 6, 7)).to(dtype).permute(2, 0, 1)[1:]
    for axis in (0, -1, (0, 2)):
        torch.testing.assert_close(
            smxpack.softmax(x, axis), torch.tensor(np.float64(support.softmax(x.double(), axis))).to(dtype)
        )
        torch.testing.assert_close(smxpack.logsumexp(x, axis), x.double().logsumexp(axis).to(dtype))


def test_tensors_as_options_and_in_unusual_forms():
    x = torch.from_numpy(logits(3, 4))
    torch.testing.assert_close(smxpack.softmax(x, mask=x > -9, bias=x, lengths=torch.tensor(4)), (2 * x).softmax(-1))
    assert smxpack.softmax(x, dtype=torch.bfloat16).dtype == torch.bfloat16
    assert smxpack.softmax(torch.tensor([1, 1])).tolist() == [0.5, 0.5]
    assert smxpack.softmax(torch.zeros(0, 3)).shape == (0, 3)
    assert smxpack.softmax(torch.tensor(2.0)).equal(torch.tensor(1.0))
    negated = torch.complex(x, x).conj().imag
    torch.testing.assert_close(smxpack.softmax(negated), (-x).softmax(-1))
    with torch.no_grad():
        torch.testing.assert_close(smxpack.softmax(torch.nn.Parameter(x)), x.softmax(-1))
    with torch.inference_mode():
        fresh = x.clone()
        torch.testing.assert_close(smxpack.softmax(fresh, out=fresh), x.softmax(-1))


def test_autograd_notices_that_out_changed():
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    total = (weight * x).sum()
    assert smxpack.softmax(x, out=x) is x
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, array_api_strict.asarray])
def test_nothing_is_copied_or_kept(convert):
    data = logits(500, 500).T
    expected = support.softmax(data)
    x = convert(data)
    references = sys.getrefcount(x), sys.getrefcount(data)
    tracemalloc.start()
    smxpack.softmax(x, out=x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.nbytes / 10
    support.assert_accurate(data, expected)
    assert type(smxpack.softmax(x)) is type(x)
    assert (sys.getrefcount(x), sys.getrefcount(data)) == references


def test_a_read_only_producer_is_read_and_not_written():
    x = array_api_strict.asarray(np.broadcast_to(np.zeros(2), (2,)))
    assert np.from_dlpack(smxpack.softmax(x)).tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="out cannot be written"):
        smxpack.softmax(x, out=x)


@pytest.mark.parametrize(
    ("error", "message", "tensor"),
    [
        (ValueError, "requires grad", torch.ones(2, requires_grad=True)),
        (ValueError, "on the CPU, not on meta", torch.ones(2, device="meta")),
        (ValueError, "no memory", torch._efficientzerotensor(2)),
        (TypeError, "dense", torch.ones(2).to_sparse()),
        (TypeError, "complex64", torch.ones(2, dtype=torch.complex64)),
        (TypeError, "element type", torch.ones(2, dtype=torch.float8_e4m3fn)),
    ],
)
def test_mistakes_name_their_cause(error, message, tensor):
    with pytest.raises(error, match=message):
        smxpack.softmax(tensor)
