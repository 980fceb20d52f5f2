import warnings
from functools import partial

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import models
import smxpack
from smxpack.torch import call_count, cross_entropy, enabled

FUNCTIONS = [torch.softmax, torch.log_softmax]
FLOAT_TYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


def logits(*shape, dtype=torch.float32):
    return torch.from_numpy(models.logits(*shape)).to(dtype)


def overridden(call, expected_calls=1):
    before = call_count()
    with enabled():
        result = call()
    assert call_count() - before == expected_calls
    return result


def test_enable_disable_and_nesting():
    def reaches_library():
        before = call_count()
        torch.ones(3).softmax(0)
        assert smxpack.torch.is_enabled() == (call_count() > before)
        return call_count() > before

    assert not reaches_library()
    smxpack.torch.enable()
    smxpack.torch.enable()
    with enabled():
        with enabled(False):
            assert not reaches_library()
        assert reaches_library()
    assert reaches_library()
    smxpack.torch.disable()
    smxpack.torch.disable()
    with pytest.raises(KeyError), enabled():
        raise KeyError
    assert not reaches_library()


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_values_and_strides_are_pytorchs(function, dtype):
    x = logits(2, 5, 6, 37, dtype=dtype)
    forms = [x, x.transpose(1, 3), x[:, ::2, 1:], x[:, :1].expand_as(x), x.to(memory_format=torch.channels_last)]
    for form in forms:
        for dim in (0, 1, -1):
            result = overridden(partial(function, form, dim))
            assert_close(result, function(form.double(), dim).to(dtype))
            assert result.stride() == function(form, dim).stride()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_special_values_are_pytorchs(function):
    inf, nan = torch.inf, torch.nan
    x = torch.tensor([[0, -inf], [-inf, -inf], [nan, 0], [inf, 0], [inf, inf], [-1e30, -1e30], [3e38, -3e38]])
    for form, dim in ((x, 1), (x.T.contiguous(), 0), (torch.tensor(2.0), 0)):
        assert_close(overridden(partial(function, form, dim)), function(form.double(), dim).float(), equal_nan=True)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_autograd(function):
    x = logits(3, 4, dtype=torch.float64).requires_grad_()
    with enabled():
        assert torch.autograd.gradcheck(function, (x, 1), check_batched_grad=True)
        assert torch.autograd.gradgradcheck(function, (x, 0))
    assert_close(overridden(lambda: torch.vmap(partial(function, dim=0))(x)), function(x, 1))


@pytest.mark.parametrize("x", [logits(*[2] * 9), torch.zeros(0, 3), torch.zeros(3, 0)], ids=["rank 9", "0x3", "3x0"])
def test_the_original_kernel_takes_the_rest(x):
    for function in FUNCTIONS:
        assert_close(overridden(partial(function, x, 1), 0), function(x, 1), rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.ones(2).softmax(1),
        lambda: torch.ones(2).log_softmax(2**32),
        lambda: torch.ones(2, dtype=torch.int64).softmax(0),
        lambda: torch._softmax(torch.ones(2).half(), 0, True),
    ],
)
def test_errors_are_pytorchs(call):
    with pytest.raises((IndexError, RuntimeError)) as expected:
        call()
    with enabled(), pytest.raises(expected.type) as actual:
        call()
    assert str(actual.value) == str(expected.value)


def test_pytorchs_threads_never_change_a_bit():
    x, threads, results = logits(512, 1000), torch.get_num_threads(), []
    for count in (1, 3, threads):
        torch.set_num_threads(count)
        results.append(overridden(lambda: x.softmax(1)))
    assert results[0].equal(results[1])


def loss_and_gradient(function, x, *arguments, **options):
    leaf = x.detach().requires_grad_()
    loss = function(leaf, *arguments, **options)
    loss.backward(torch.linspace(2, 3, loss.numel()).reshape(loss.shape).to(loss.dtype))
    return loss, leaf.grad


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("shape", [(7,), (6, 7), (3, 7, 4)])
def test_cross_entropy_is_pytorchs(shape, dtype, reduction):
    x, weight = logits(*shape, dtype=dtype), torch.linspace(0.5, 2, 7).to(dtype)
    target = x.argmin(min(1, x.ndim - 1))
    options = {"reduction": reduction, "label_smoothing": 0.1, "ignore_index": 2}
    loss, gradient = loss_and_gradient(cross_entropy, x, target, weight, **options)
    expected = loss_and_gradient(functional.cross_entropy, x.double(), target, weight.double(), **options)
    assert loss.grad_fn.name() == "_CrossEntropyBackward"
    assert_close(
        (loss, gradient), tuple(part.to(dtype) for part in expected), rtol=8 * torch.finfo(dtype).eps, atol=1e-5
    )
    assert_close(cross_entropy(x, target, weight, **options), loss, rtol=0, atol=0)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("row", [[0, -torch.inf], [-torch.inf] * 2, [torch.nan, 0], [torch.inf, 0], [1, 2]], ids=str)
def test_cross_entropy_of_special_values_is_pytorchs(row, reduction):
    x = torch.tensor([row, [0.5, 1]])
    for target in torch.tensor([[0, 0], [1, 0], [-100, 0], [-100, -100]]):
        loss, gradient = loss_and_gradient(cross_entropy, x, target, reduction=reduction)
        expected_loss, expected_gradient = loss_and_gradient(functional.cross_entropy, x, target, reduction=reduction)
        assert_close(loss, expected_loss, equal_nan=True)
        # PyTorch lets NaN from an ignored row into that row's gradient.
        assert_close(gradient[target >= 0], expected_gradient[target >= 0], equal_nan=True)


def test_cross_entropy_has_every_kind_of_derivative():
    x, target = logits(3, 4, dtype=torch.float64).requires_grad_(), torch.tensor([0, -100, 3])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Forward mode loads deprecated parts of PyTorch.
        assert torch.autograd.gradcheck(cross_entropy, (x, target), check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(cross_entropy, (x, target))
    assert_close(torch.func.grad(cross_entropy)(x, target), torch.func.grad(functional.cross_entropy)(x, target))


def test_cross_entropy_keeps_a_scaled_float16_gradient():
    x, target = torch.zeros(2048, 2048, dtype=torch.float16, requires_grad=True), torch.zeros(2048, dtype=torch.int64)
    x.data[:, 1] = -4
    cross_entropy(x, target).backward(torch.tensor(4096.0).half())
    assert_close(x.grad[0, 1].float(), 2 * x[0].detach().float().softmax(0)[1], rtol=5e-3, atol=0)


def test_cross_entropy_leaves_the_rest_to_pytorch():
    x, target = logits(3, 4), torch.tensor([0, 1, 3])
    assert cross_entropy(x, x.softmax(1)).equal(functional.cross_entropy(x, x.softmax(1)))
    assert cross_entropy(x[:0], target[:0]).isnan()
    assert cross_entropy(x.to("meta"), target.to("meta")).is_meta
    with torch.autocast("cpu"):
        assert_close(cross_entropy(x.bfloat16(), target), functional.cross_entropy(x.bfloat16(), target))
    with pytest.raises(IndexError, match="Target 4 is out of bounds"):
        cross_entropy(x, target + 1)
    with pytest.raises(ValueError, match="batch_size"):
        cross_entropy(x, target[:2])


def test_distilgpt2_gives_the_same_logits_loss_and_gradient():
    model, tokens = models.distilgpt2().requires_grad_(False), models.gpt2_tokens(2, 24)
    mask = (torch.arange(24) < torch.tensor([[24], [15]])).long()
    labels = tokens.masked_fill(mask == 0, -100)
    parameter = model.transformer.h[0].ln_1.weight.requires_grad_()

    def run():
        output = model(tokens, attention_mask=mask, labels=labels)
        return output.logits, output.loss, torch.autograd.grad(output.loss, parameter)[0]

    expected = run()
    # One softmax in each of six layers, and the loss.
    assert_close(overridden(run, 7), expected, rtol=1e-4, atol=1e-4)
    assert_close(cross_entropy(expected[0][:, :-1].transpose(1, 2), labels[:, 1:]), expected[1], rtol=1e-5, atol=0)
