"""The models on which the delegates are tested and timed."""

import os
from typing import Any

# ONNX Runtime reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import smxpack

Feeds = dict[str, NDArray[Any]]


def logits(*shape: int, dtype: Any = np.float32, seed: int = 0) -> NDArray[Any]:
    """Draws from N(0, 3²)."""
    return np.asarray(3 * np.random.default_rng(seed).standard_normal(shape, np.float32)).astype(dtype)


def onnx_model(graph: str, opset: int = 18, **constants: Any) -> bytes:
    """Builds a model from a graph in ONNX's text syntax, less its name."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> model {graph}')
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return bytes(model.SerializeToString())


def session(model: bytes | str, provider: bool, threads: int = 1, claim_all: bool = False, **settings: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    for name, value in settings.items():
        setattr(options, name, value)
    if provider:
        smxpack.onnxruntime.enable(options, claim_all=claim_all)
    # Without this, a provider that failed would be replaced by the host's own.
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def segmentation_head(size: int = 512) -> tuple[bytes, Feeds]:
    """SegFormer's classifier for the 150 classes of ADE20K, with random weights."""
    graph = f"""(float[1, 256, {size // 4}, {size // 4}] x) => (float[1, 150, {size}, {size}] y) {{
        coarse = Conv(x, weights)
        fine = Resize<mode = "linear">(coarse, "", scales)
        y = Softmax<axis = 1>(fine)
    }}"""
    model = onnx_model(graph, weights=logits(150, 256, 1, 1) / 48, scales=np.array([1, 1, 4, 4], np.float32))
    return model, {"x": logits(1, 256, size // 4, size // 4, seed=1)}


def yolo_box_head() -> tuple[bytes, Feeds]:
    """YOLOv8's decoding of each side of a box, as the mean of a distribution over 16 bins."""
    graph = """(float[1, 64, 8400] x) => (float[1, 4, 8400] y) {
        sides = Reshape(x, split)
        bins = Transpose<perm = [0, 2, 1, 3]>(sides)
        probabilities = Softmax<axis = 1>(bins)
        means = Conv(probabilities, positions)
        y = Reshape(means, merge)
    }"""
    positions = np.arange(16, dtype=np.float32).reshape(1, 16, 1, 1)
    model = onnx_model(graph, 17, split=[1, 4, 16, 8400], merge=[1, 4, 8400], positions=positions)
    return model, {"x": logits(1, 64, 8400)}


def minilm() -> str:
    return str(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def padded_tokens(batch: int, length: int) -> Feeds:
    """Random sentences for MiniLM, from `length` tokens down to half that, padded to `length`."""
    mask = np.arange(length) < np.linspace(length, length // 2, batch)[:, None]
    tokens = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    return {"input_ids": tokens, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(tokens)}


def distilgpt2() -> Any:
    # Imported here because it takes seconds.
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")


def gpt2_tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(50257, (batch, length), generator=torch.Generator().manual_seed(0))
