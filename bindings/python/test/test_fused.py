"""Cross-entropy, top-k, sampling and partial results."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import smxpack
import support
from models import logits
from onnx_cases import node_tests
from support import assert_accurate


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("shape", [(7,), (6, 7), (3, 7, 2, 4)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_cross_entropy_has_pytorchs_meaning(shape, reduction, dtype, tolerance):
    x = logits(*shape, dtype=dtype)
    for weight, smoothing, ignored in itertools.product([None, np.linspace(0.5, 2, 7)], [0, 0.1], [-100, 3]):
        target = np.random.default_rng(0).integers(7, size=shape[:1] + shape[2:] if len(shape) > 1 else ())
        if target.ndim:
            target.flat[1] = ignored
        options = {"reduction": reduction, "label_smoothing": smoothing, "ignore_index": ignored}
        gradient = np.empty_like(x)
        loss = smxpack.cross_entropy(x, target, weight, gradient=gradient, **options)

        leaf = torch.tensor(x, dtype=torch.float64, requires_grad=True)
        weights = None if weight is None else torch.tensor(weight)
        expected = torch.nn.functional.cross_entropy(leaf, torch.tensor(target), weights, **options)
        expected.sum().backward()
        assert (loss.dtype, loss.shape) == (dtype, expected.shape)
        np.testing.assert_allclose(loss, expected.detach(), rtol=tolerance, atol=tolerance)
        np.testing.assert_allclose(gradient, leaf.grad, rtol=0, atol=tolerance)


def test_cross_entropy_forms():
    x, target = logits(2, 3, 5), np.uint8([[0, 4, 2], [1, 1, 3]])
    expected = -np.take_along_axis(support.log_softmax(x), target[..., None], -1)[..., 0]
    out = np.empty((2, 3), np.float32)
    assert smxpack.cross_entropy(x, target, axis=-1, reduction="none", out=out) is out
    assert_accurate(out, expected)
    assert smxpack.cross_entropy([[0, 0]], [1]) == pytest.approx(np.log(2))
    assert smxpack.cross_entropy(torch.zeros(1, 1), torch.tensor([0])).equal(torch.tensor(0.0))
    in_place = np.zeros((1, 2))
    smxpack.cross_entropy(in_place, [1], gradient=in_place)
    assert in_place.tolist() == [[0.5, -0.5]]


def test_top_k():
    x = logits(3, 4, 50).transpose(1, 0, 2)
    order = np.argsort(-x, stable=True)[..., :5]
    expected = np.take_along_axis(support.softmax(x), order, -1)
    probabilities, indices = smxpack.softmax_top_k(x, 5)
    assert_accurate(probabilities, expected)
    np.testing.assert_array_equal(indices, order, strict=True)
    out = np.empty((4, 3, 5), np.float16), np.empty((4, 3, 5), np.int32)
    assert smxpack.softmax_top_k(x, 5, renormalize=True, out=out)[1] is out[1]
    assert_accurate(out[0], expected / expected.sum(-1, keepdims=True))
    assert [part.tolist() for part in smxpack.softmax_top_k([1, 1], 1)] == [[0.5], [0]]
    assert np.isnan(smxpack.softmax_top_k([-np.inf], 1, masked_rows_nan=True)[0])
    assert smxpack.softmax_top_k(torch.tensor([1.0, 2.0]), 1)[1].equal(torch.tensor([1]))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"top_k": 3}, [0, 4, 2, 3]),
        ({"top_p": 0.6}, [0, 4, 0, 3]),
        ({"min_p": 0.4}, [0, 4, 2, 3]),
    ],
)
def test_sampling_follows_the_filtered_distribution(options, kept):
    expected = np.array(kept) / sum(kept)
    uniforms = (np.arange(97) + 0.3) / 97
    scores = np.empty(97, np.float32)
    x = np.broadcast_to(np.log([1, 4, 2, 3]), (97, 4))
    tokens = smxpack.sample(x, uniforms=uniforms, log_probabilities=scores, **options)
    np.testing.assert_array_equal(tokens, np.searchsorted(np.cumsum(expected), uniforms, side="right"))
    np.testing.assert_allclose(scores, np.log(expected[tokens]), atol=1e-6)


def test_sampling_is_seeded_on_request():
    x = np.zeros((50, 1000), np.float32)
    np.testing.assert_array_equal(smxpack.sample(x, rng=7), smxpack.sample(x, rng=np.random.default_rng(7)))
    assert not np.array_equal(smxpack.sample(x), smxpack.sample(x))
    assert smxpack.sample([-np.inf, 0]) == 1


def test_partials_give_the_softmax_of_whole_rows():
    x = logits(2, 3, 100)
    pieces = np.split(x, [0, 30, 31], axis=-1)
    totals = smxpack.merge_partials(smxpack.compute_partials(piece) for piece in pieces)
    assert totals.shape == (2, 3, 4)
    assert_accurate(smxpack.partials_logsumexp(totals), support.logsumexp(x), 1)
    assert_accurate(np.dstack([smxpack.normalize(piece, totals) for piece in pieces]), support.softmax(x))
    expected = support.log_softmax(x)
    assert smxpack.normalize(x, np.asfortranarray(totals), log=True, out=x) is x
    assert_accurate(x, expected)


def test_partials_of_masked_rows_and_with_out():
    x, out = np.full((2, 3), -np.inf, np.float32), np.empty((4, 2), np.float32).T
    assert smxpack.compute_partials(x, out=out) is out
    assert (smxpack.normalize(x, out) == 0).all()
    assert np.isnan(smxpack.normalize(x, out, masked_rows_nan=True)).all()
    assert (smxpack.normalize(x, out, masked_rows_nan=True, nan_rows_zero=True) == 0).all()


X = logits(2, 5)
MISTAKES = [
    (ValueError, "target.*5", lambda: smxpack.cross_entropy(X, [0, 5])),
    (ValueError, "target.*-100", lambda: smxpack.cross_entropy(X, [0, -100], ignore_index=None)),
    (ValueError, "target", lambda: smxpack.cross_entropy(X, [0])),
    (TypeError, "target must hold integers", lambda: smxpack.cross_entropy(X, X)),
    (ValueError, "reduction must be", lambda: smxpack.cross_entropy(X, [0, 1], reduction="max")),
    (ValueError, "label_smoothing", lambda: smxpack.cross_entropy(X, [0, 1], label_smoothing=2)),
    (TypeError, "gradient must be float32", lambda: smxpack.cross_entropy(X, [0, 1], gradient=np.zeros((2, 5)))),
    (ValueError, "k must be from 0 to the 5", lambda: smxpack.softmax_top_k(X, 6)),
    (TypeError, "k must be an integer", lambda: smxpack.softmax_top_k(X, 2.0)),
    (ValueError, "at least one dimension", lambda: smxpack.sample(1.0)),
    (ValueError, "top_p must not be 0", lambda: smxpack.sample(X, top_p=0)),
    (ValueError, "top_k must be from 0", lambda: smxpack.sample(X, top_k=-1)),
    (ValueError, "uniforms", lambda: smxpack.sample(X, uniforms=[0.5, 1])),
    (ValueError, "cannot both", lambda: smxpack.sample(X, rng=1, uniforms=[0, 0])),
    (ValueError, "NaN", lambda: smxpack.sample([0, np.nan])),
    (ValueError, r"partials must have shape \(2, 4\)", lambda: smxpack.normalize(X, X[:1, :4])),
    (TypeError, "partials must be float32", lambda: smxpack.partials_logsumexp(np.zeros(4))),
    (ValueError, "at least one array", lambda: smxpack.merge_partials([])),
]


@pytest.mark.parametrize(("error", "message", "call"), MISTAKES, ids=[message for _, message, _ in MISTAKES])
def test_mistakes_name_their_cause(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_the_sharded_example_matches_the_unsharded_loss():
    example = Path(__file__).parents[3] / "examples" / "sharded_cross_entropy.py"
    printed = subprocess.run([sys.executable, example], stdout=subprocess.PIPE, text=True, timeout=180, check=True)
    # Each rank asserts its loss and gradient before it prints.
    assert printed.stdout.count("unsharded") == 2


def test_onnx_cross_entropy_cases_pass():
    cases = node_tests(SoftmaxCrossEntropyLoss="softmax_cross_entropy_loss")
    assert len(cases) >= 30
    for case in cases:
        options = {given.name: onnx.helper.get_attribute_value(given) for given in case.model.graph.node[0].attribute}
        reduction = options.get("reduction", b"mean").decode()
        for inputs, (loss, *log_probabilities) in case.data_sets:
            actual = smxpack.cross_entropy(*inputs, reduction=reduction, ignore_index=options.get("ignore_index"))
            np.testing.assert_allclose(actual, loss, case.rtol, case.atol, err_msg=case.name)
            for expected in log_probabilities:
                np.testing.assert_allclose(smxpack.log_softmax(inputs[0], axis=1), expected, case.rtol, case.atol)
