"""Races the Python package and the delegates against SciPy, PyTorch and ONNX Runtime.

The two sides of a race run in alternating batches on the same inputs, after their outputs have been compared, and each
is given its fastest batch. Every table has its worst ratio first.
"""

import argparse
import math
import random
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import scipy.special
import torch

import models
import smxpack
from models import logits

Call = Callable[[], Any]
Setting = Callable[[], AbstractContextManager[object]]
# outer, channels, inner
Shape = tuple[int, int, int]

NAMED_SHAPES: dict[str, Shape] = {
    "tiny": (1, 10, 1),
    "binary": (65536, 2, 1),
    "moe-router": (4096, 8, 1),
    "digits": (4096, 10, 1),
    "coco": (8732, 81, 1),
    "bert-128": (1536, 128, 1),
    "bert-512": (6144, 512, 1),
    "imagenet-1": (1, 1000, 1),
    "vocab-152k": (1, 151936, 1),
    "vocab-batch": (128, 50257, 1),
    "voc-nchw": (1, 21, 66049),
    "narrow-inner": (512, 256, 3),
}


@dataclass
class Race:
    name: str
    theirs: Call
    ours: Call
    # What our side runs inside.
    setting: Setting = nullcontext
    tolerance: float = 1e-4


def draw_shapes(seed: int, per_family: int) -> dict[str, Shape]:
    """Draws shapes of 30,000 to 3,000,000 elements from each family."""
    rng = random.Random(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    shapes = {}
    families = {"short": (2, 127), "attention": (128, 9999), "vocabulary": (10000, 300000), "inner": (2, 300)}
    for family, bounds in families.items():
        for index in range(per_family):
            channels, inner = between(*bounds), between(2, 10000) if family == "inner" else 1
            shapes[f"{family}-{index}"] = (max(1, between(30000, 3000000) // (channels * inner)), channels, inner)
    return shapes


def inputs(shapes: dict[str, Shape]) -> Iterator[tuple[str, Any]]:
    """Yields logits whose channels are axis 1."""
    for name, shape in shapes.items():
        x = logits(*(shape if shape[2] > 1 else shape[:2]))
        yield f"{name} {'x'.join(map(str, x.shape))}", x


def scipy_races(shapes: dict[str, Shape], threads: int) -> Iterator[Race]:
    for name, x in inputs(shapes):
        for function in ("softmax", "log_softmax", "logsumexp"):
            theirs, ours = getattr(scipy.special, function), getattr(smxpack, function)
            yield Race(f"{function} {name}", partial(theirs, x, axis=1), partial(ours, x, axis=1))


def torch_races(shapes: dict[str, Shape], threads: int) -> Iterator[Race]:
    def override(name: str, call: Call, tolerance: float = 1e-4) -> Race:
        return Race(name, call, call, smxpack.torch.enabled, tolerance)

    for name, x in inputs(shapes):
        yield override(f"softmax {name}", partial(torch.softmax, torch.from_numpy(x), 1))
        yield override(f"log_softmax {name}", partial(torch.log_softmax, torch.from_numpy(x), 1))
    scores = torch.from_numpy(logits(1536, 128))
    yield override("softmax bfloat16 1536x128", partial(torch.softmax, scores.bfloat16(), 1), 1e-2)
    yield override("softmax float64 1536x128", partial(torch.softmax, scores.double(), 1))
    yield override("softmax transposed 128x1536", partial(torch.softmax, scores.T, 1))
    yield override("softmax every other column 1536x64", partial(torch.softmax, scores[:, ::2], 1))
    image = torch.from_numpy(logits(1, 21, 257, 257)).contiguous(memory_format=torch.channels_last)
    yield override("softmax channels_last 1x21x257x257", partial(torch.softmax, image, 1))


def loss_races(shapes: dict[str, Shape], threads: int) -> Iterator[Race]:
    def gradient(loss: Callable[..., torch.Tensor], x: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return torch.autograd.grad(loss(x, target), x)[0]

    theirs, ours = torch.nn.functional.cross_entropy, smxpack.torch.cross_entropy
    for name, array in inputs(shapes):
        x, leaf = torch.from_numpy(array), torch.from_numpy(array).requires_grad_()
        target = torch.randint(x.shape[1], x[:, 0].shape)
        yield Race(f"forward {name}", partial(theirs, x, target), partial(ours, x, target))
        yield Race(
            f"and backward {name}", partial(gradient, theirs, leaf, target), partial(gradient, ours, leaf, target)
        )


def provider_race(name: str, model: bytes | str, feeds: models.Feeds, threads: int, tolerance: float = 1e-4) -> Race:
    def runner(provider: bool) -> Call:
        session = models.session(model, provider, threads)
        return lambda: session.run(None, feeds)[0]

    return Race(name, runner(False), runner(True), tolerance=tolerance)


def onnxruntime_races(shapes: dict[str, Shape], threads: int) -> Iterator[Race]:
    for name, x in inputs(shapes):
        for op in ("Softmax", "LogSoftmax", "ReduceLogSumExp"):
            axis = "axes = [1]" if op == "ReduceLogSumExp" else "axis = 1"
            model = models.onnx_model(f"(float{list(x.shape)} x) => (float[] y) {{ y = {op}<{axis}>(x) }}", 17)
            yield provider_race(f"{op} {name}", model, {"x": x}, threads)


def model_races(shapes: dict[str, Shape], threads: int) -> Iterator[Race]:
    yield provider_race("segmentation head", *models.segmentation_head(), threads)
    yield provider_race("YOLO box head", *models.yolo_box_head(), threads)
    for name, shape in (("segmentation head", (1, 150, 512, 512)), ("YOLO box head", (1, 16, 4, 8400))):
        model = models.onnx_model(f"(float{list(shape)} x) => (float[] y) {{ y = Softmax<axis = 1>(x) }}")
        yield provider_race(f"{name}, its softmax alone", model, {"x": logits(*shape)}, threads)
    for batch, length in ((1, 16), (8, 128), (2, 512)):
        yield provider_race(f"MiniLM {batch}x{length}", models.minilm(), models.padded_tokens(batch, length), threads)

    gpt2 = models.distilgpt2().requires_grad_(False)
    for batch, length in ((1, 16), (1, 512)):
        tokens = models.gpt2_tokens(batch, length)

        def loss(tokens: torch.Tensor = tokens) -> Any:
            return gpt2(tokens, labels=tokens).loss

        yield Race(f"distilgpt2 {batch}x{length} with its loss", loss, loss, smxpack.torch.enabled)


def measure(race: Race, seconds: float, pause: float) -> tuple[float, float]:
    """Returns the seconds of a call on their side and on ours."""
    sides: list[tuple[Call, Setting]] = [(race.theirs, nullcontext), (race.ours, race.setting)]
    results, best = [], []
    for call, setting in sides:
        with setting():
            results.append(torch.as_tensor(call()).double())
            best.append(timeit.timeit(call, number=1))
    torch.testing.assert_close(results[1], results[0], rtol=race.tolerance, atol=race.tolerance)
    results.clear()
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < 5 or time.perf_counter() < deadline:
        rounds += 1
        for side, (call, setting) in enumerate(sides):
            count = math.ceil(0.002 / best[side])
            with setting():
                if pause:
                    time.sleep(pause)
                    call()
                best[side] = min(best[side], timeit.timeit(call, number=count) / count)
    return best[0], best[1]


def print_overhead() -> None:
    """The whole time of a tiny call, which bounds what Python adds to the C call."""
    x, out, target, tensor = logits(1, 8), logits(1, 8), np.array([3]), torch.zeros(1, 8)
    names = {**vars(smxpack), "x": x, "out": out, "target": target, "tensor": tensor}
    print(f"\n{'call on 1x8 float32':<56}{'µs':>12}")
    calls = ("softmax(x)", "softmax(x, out=out)", "softmax(x, temperature=0.7)", "log_softmax(x)", "logsumexp(x)")
    for call in (*calls, "cross_entropy(x, target)", "softmax_top_k(x, 2)", "softmax(tensor)"):
        print(f"{call:<56}{min(timeit.repeat(call, number=1000, repeat=100, globals=names)) * 1e3:>12.2f}")


SECTIONS = {
    "scipy": scipy_races,
    "torch": torch_races,
    "loss": loss_races,
    "onnxruntime": onnxruntime_races,
    "models": model_races,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = ["overhead", *SECTIONS]
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(everything)}")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the drawn shapes")
    parser.add_argument("--count", type=int, default=2, help="how many shapes to draw from each family")
    parser.add_argument("--seconds", type=float, default=0.1, help="the least time to spend on a race")
    parser.add_argument("--filter", default="", help="runs only the races whose names hold this")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(everything):
        parser.error(f"there is no section {unknown.pop()!r}")

    smxpack.set_num_threads(arguments.threads)
    torch.set_num_threads(arguments.threads)
    shapes = NAMED_SHAPES | draw_shapes(arguments.seed, arguments.count)
    hosts = ", ".join(f"{host} {version(host)}" for host in ("scipy", "torch", "onnxruntime"))
    print(f"{smxpack.isa_name()}, {arguments.threads} thread(s), seed {arguments.seed}; {hosts}")
    for section in arguments.sections or everything:
        if section == "overhead":
            print_overhead()
            continue
        # Two sessions have a pool each, and the idle one spins for a while.
        pause = 0.05 if arguments.threads > 1 and section in ("onnxruntime", "models") else 0
        races = (race for race in SECTIONS[section](shapes, arguments.threads) if arguments.filter in race.name)
        times = {race.name: measure(race, arguments.seconds, pause) for race in races}
        ratios = {name: theirs / ours for name, (theirs, ours) in times.items()}
        print(f"\n{section:<56}{'theirs, µs':>12}{'ours, µs':>12}{'ratio':>8}")
        for name in sorted(ratios, key=ratios.__getitem__):
            print(f"{name:<56}{times[name][0] * 1e6:>12.2f}{times[name][1] * 1e6:>12.2f}{ratios[name]:>8.2f}")
        if ratios:
            print(f"{'geometric mean':<80}{statistics.geometric_mean(ratios.values()):>8.2f}", flush=True)


if __name__ == "__main__":
    main()
