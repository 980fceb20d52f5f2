import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

import models
import smxpack
import support
from models import logits, onnx_model, session
from onnx_cases import node_tests
from smxpack.onnxruntime import PROVIDER_NAME, claimed


def claimed_types(ours):
    return [sorted(node.op_type for node in group) for group in claimed(ours)]


def compare(model, feeds, claims, tolerance=1e-5, **settings):
    """Checks what the provider claims, given as groups of operator types, and that the host agrees with its results."""
    ours = session(model, True, **settings)
    assert claimed_types(ours) == [sorted(group.split()) for group in claims]
    for actual, expected in zip(ours.run(None, feeds), session(model, False).run(None, feeds), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


NODE_TESTS = node_tests(Softmax="softmax", LogSoftmax="logsoftmax", ReduceLogSumExp="reduce_log_sum_exp")


def test_the_node_tests_were_found():
    assert len(NODE_TESTS) >= 23


@pytest.mark.parametrize("case", NODE_TESTS, ids=lambda case: case.name)
def test_onnx_node_tests_pass_in_the_provider(case, tmp_path):
    profiling = {"enable_profiling": True, "profile_file_prefix": str(tmp_path / "profile")}
    ours = session(case.model.SerializeToString(), True, claim_all=True, **profiling)
    for inputs, outputs in case.data_sets:
        feeds = {value.name: array for value, array in zip(case.model.graph.input, inputs, strict=True)}
        np.testing.assert_allclose(ours.run(None, feeds)[0], outputs[0], case.rtol, case.atol, strict=True)
    with open(ours.end_profiling()) as profile:
        assert {event["args"]["provider"] for event in json.load(profile) if event["cat"] == "Node"} == {PROVIDER_NAME}


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("opset", [7, 11, 12, 13, 21])
@pytest.mark.parametrize("axis", ["", "<axis = 0>", "<axis = 1>", "<axis = 2>"])
def test_every_opset_has_its_own_axis_rule(op, opset, axis):
    model = onnx_model(f"(float[a, b, c] x) => (float[a, b, c] y) {{ y = {op}{axis}(x) }}", opset)
    compare(model, {"x": logits(2, 3, 4)}, [op])


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "ReduceLogSumExp<axes = [1]>"])
def test_special_values_are_onnxs(op):
    inf, nan = np.inf, np.nan
    x = np.array([[0, -inf], [-inf, -inf], [nan, 0], [inf, 0]], np.float32)
    expected = {
        "Softmax": [[1, 0]] + [[nan, nan]] * 3,
        "LogSoftmax": [[0, -inf]] + [[nan, nan]] * 3,
    }.get(op, [[0], [-inf], [nan], [inf]])
    ours = session(onnx_model(f"(float[n, 2] x) => (float[] y) {{ y = {op}(x) }}", 13), True)
    assert claimed(ours)
    np.testing.assert_array_equal(ours.run(None, {"x": x})[0], expected)


@pytest.mark.parametrize("keepdims", [0, 1])
def test_logsumexp_over_any_axes_given_on_each_run(keepdims):
    graph = (
        f"(float[a, b, c, d] x, int64[n] axes) => (float[] y) {{ y = ReduceLogSumExp<keepdims = {keepdims}>(x, axes) }}"
    )
    ours, x = session(onnx_model(graph), True), logits(2, 3, 4, 5)
    assert claimed(ours)
    for bits in range(16):
        axes = [axis - 4 * (bits % 2) for axis in range(4) if bits >> axis & 1]
        result = ours.run(None, {"x": x, "axes": np.array(axes, np.int64)})[0]
        support.assert_accurate(result, support.logsumexp(x, tuple(axes) or None, keepdims), np.abs(x).max())
    with pytest.raises(Exception, match="axis 4 is out of range"):
        ours.run(None, {"x": x, "axes": np.array([4])})


def test_logsumexp_over_no_axes():
    graph = "(float[n] x) => (float[n] y) { y = ReduceLogSumExp<noop_with_empty_axes = 1>(x) }"
    compare(onnx_model(graph), {"x": logits(5)}, ["ReduceLogSumExp"])


CONSTANTS = {
    "eight": np.float32(8),
    "zero": np.float32(0),
    "lowest": np.float32(-np.inf),
    "causal": np.tri(16, dtype=bool),
    "two": [2],
    "step": np.float32(0.1),
    "fine": np.float32(1 / 256),
    "origin": np.uint8(0),
}
CHAINS = {
    "BERT": ("s = Div(x, eight) t = Add(s, bias) y = Softmax(t)", "Div Add Softmax"),
    "GPT-2": (
        "s = Div(x, eight) c = Where(causal, s, lowest) t = Add(c, bias) y = Softmax(t)",
        "Div Where Add Softmax",
    ),
    "boolean mask": (
        "m = Where(keep, zero, lowest) t = Add(x, m) p = Softmax(t) n = IsNaN(p) y = Where(n, zero, p)",
        "Where Add Softmax IsNaN Where",
    ),
    "soft cap": ("s = Div(x, eight) t = Tanh(s) c = Mul(t, eight) y = Softmax(c)", "Div Tanh Mul Softmax"),
    "logarithm": ("p = Softmax(x) y = Log(p)", "Softmax Log"),
    "logits broadcast by the bias": ("t = Add(bias, x) y = Softmax(t)", "Add Softmax"),
    "quantized": (
        "q = QuantizeLinear(x, step, origin) d = DequantizeLinear(q, step, origin) p = Softmax(d) "
        "r = QuantizeLinear(p, fine, origin) y = DequantizeLinear(r, fine, origin)",
        "DequantizeLinear Softmax QuantizeLinear",
    ),
    "transposes that cancel": (
        "t = Transpose<perm = [0, 2, 3, 1]>(x) s = Div(t, eight) p = Softmax(s) y = Transpose<perm = [0, 3, 1, 2]>(p)",
        "Div Softmax",
    ),
    "a transpose of the last dimension": ("p = Softmax(x) y = Transpose<perm = [0, 1, 3, 2]>(p)", "Softmax"),
    "top-k": ("p = Softmax(x) y, i = TopK(p, two)", "Softmax TopK"),
    "a scale that the host folds": ("m = MatMul(x, x) s = Div(m, eight) y = Softmax(s)", "Softmax"),
    "a neighbour that does not fuse": ("t = Mul(x, bias) p = Softmax(t) y = Tanh(p)", "Softmax"),
    "logits with another reader": ("t = Add(x, bias) p = Softmax(t) y = Mul(p, t)", "Softmax"),
    "a guard that a host node feeds": ("p = Softmax(x) a = Neg(p) n = IsNaN(a) y = Where(n, zero, p)", "Softmax"),
}


@pytest.mark.parametrize("name", CHAINS)
def test_neighbours_are_claimed_when_they_fuse(name):
    body, claims = CHAINS[name]
    graph = f"(float[b, 3, 16, 16] x, float[b, 1, 1, 16] bias, bool[b, 1, 16, 16] keep) => (float[] y) {{ {body} }}"
    constants = {key: value for key, value in CONSTANTS.items() if re.search(rf"\b{key}\b", body)}
    keep = logits(2, 1, 16, 16) > 0
    keep[0, 0, 3] = False
    feeds = {"x": logits(2, 3, 16, 16), "bias": logits(2, 1, 1, 16, seed=1), "keep": keep}
    compare(onnx_model(graph, **constants), feeds, [claims], 1.01 / 256 if name == "quantized" else 1e-5)


@pytest.mark.parametrize("dtype", support.FLOAT_TYPES)
def test_every_float_type(dtype):
    # Through float, since ONNX Runtime's Python interface has no bfloat16.
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = f"(float[n, 9] x) => (float[n, 9] y) {{ t = Cast<to = {kind}>(x) p = Softmax(t) y = Cast<to = 1>(p) }}"
    ours, x = session(onnx_model(graph), True), logits(4, 9).astype(dtype).astype(np.float32)
    assert "Softmax" in claimed_types(ours)[0]
    result = ours.run(None, {"x": x})[0]
    support.assert_accurate(result.astype(np.float32 if dtype == np.float64 else dtype), support.softmax(x))


def test_casts_around_a_softmax():
    graph = "(float16[n, 9] x) => (float16[n, 9] y) { w = Cast<to = 1>(x) p = Softmax(w) y = Cast<to = 10>(p) }"
    compare(onnx_model(graph), {"x": logits(4, 9, dtype=np.float16)}, ["Cast Softmax Cast"], 1e-3)


def test_a_value_that_a_branch_reads_stays_visible():
    graph = """(float[n, 9] x, bool flag) => (float[n, 9] y, float[n, 9] z) {
        t = Add(x, x)
        y = Softmax(t)
        z = If(flag) <then_branch = a () => (float[n, 9] r) { s = Mul(t, eight) r = LogSoftmax(s) },
                      else_branch = b () => (float[n, 9] r) { r = Neg(t) }>
    }"""
    model = onnx_model(graph, eight=np.float32(8))
    ours, theirs = session(model, True), session(model, False)
    assert sorted(claimed_types(ours)) == [["LogSoftmax", "Mul"], ["Softmax"]]
    for flag in (True, False):
        feeds = {"x": logits(4, 9), "flag": np.array(flag)}
        np.testing.assert_allclose(ours.run(None, feeds), theirs.run(None, feeds), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("shape", [[1, 10], [2] * 9], ids=["too small", "rank 9"])
def test_the_host_keeps_what_would_not_gain(shape):
    compare(onnx_model(f"(float{shape} x) => (float[] y) {{ y = Softmax(x) }}"), {"x": logits(*shape)}, [])


def test_concurrent_runs_with_changing_shapes_and_ranks():
    model = onnx_model("(float[] x, float[] bias) => (float[] y) { t = Add(x, bias) y = Softmax(t) }")
    ours = session(model, True, threads=2)
    assert claimed_types(ours) == [["Add", "Softmax"]]
    shapes = [(3,), (300, 700), (2, 5, 9), (0, 4), (4, 0), (1, 100_000), (7, 9)]

    def run(index):
        shape = shapes[index % len(shapes)]
        x, bias = logits(*shape, seed=index), logits(shape[-1], seed=index + 1)
        support.assert_accurate(ours.run(None, {"x": x, "bias": bias})[0], support.softmax(x + bias))

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(run, range(42)))
    with pytest.raises(Exception, match=r"SMXPACK.*broadcast"):
        ours.run(None, {"x": logits(2, 3), "bias": logits(4)})
    run(0)


def test_minilm_on_padded_batches():
    ours, theirs = session(models.minilm(), True), session(models.minilm(), False)
    assert claimed_types(ours) == [["Add", "Softmax"]] * 6
    for feeds in (models.padded_tokens(3, 20), models.padded_tokens(2, 131)):
        np.testing.assert_allclose(ours.run(None, feeds), theirs.run(None, feeds), atol=2e-5)


def test_the_host_keeps_an_attention_that_it_fuses(tmp_path):
    model = onnx.load(models.minilm())
    # With each bias second, as early exporters wrote it, the host recognises the attention.
    weights = {initializer.name for initializer in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Add" and node.input[0] in weights:
            node.input.reverse()
    optimized = str(tmp_path / "optimized.onnx")
    assert claimed(session(model.SerializeToString(), True, optimized_model_filepath=optimized)) == []
    assert [node.op_type for node in onnx.load(optimized).graph.node].count("Attention") == 6


def test_the_heads(capfd):
    compare(*models.segmentation_head(64), ["Softmax"])
    compare(*models.yolo_box_head(), ["Transpose Softmax"])
    assert capfd.readouterr().err == ""


def test_mistakes_name_their_cause():
    with pytest.raises(TypeError, match="SessionOptions"):
        smxpack.onnxruntime.enable(None)
    model = onnx_model("(float[n] x) => (float[n] y) { y = Softmax(x) }")
    assert claimed(session(model, False)) == []
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("ep.smxpackexecutionprovider.num_threads", "many")
    smxpack.onnxruntime.enable(onnxruntime.SessionOptions())
    options.add_provider_for_devices([d for d in onnxruntime.get_ep_devices() if d.ep_name == PROVIDER_NAME], {})
    with pytest.raises(Exception, match="num_threads must be a whole number"):
        onnxruntime.InferenceSession(model, options, enable_fallback=False)
