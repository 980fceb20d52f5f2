#!/usr/bin/env python3
"""Draws throughput against row length as an SVG, from the CSV of `scripts/race.sh curve --csv FILE`."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter, NullFormatter, StrMethodFormatter

# Each contender's label and colour, from a palette that colour-blind readers can tell apart.
STYLES = {
    "memcpy": ("memcpy", "#888888"),
    "smxpack": ("SMXPACK", "#d55e00"),
    "baseline": ("SMXPACK, baseline", "#000000"),
    "onnxruntime": ("ONNX Runtime", "#0072b2"),
    "onednn": ("oneDNN", "#009e73"),
    "pytorch": ("PyTorch", "#cc79a7"),
    "xnnpack": ("XNNPACK (Debian's)", "#e69f00"),
    "llama": ("llama.cpp", "#56b4e9"),
}
FAMILY_STARTS = {"short rows": 2, "attention rows": 128, "vocabulary rows": 10_000}

# Elements per nanosecond at each row length.
Curve = dict[int, float]


def read_curves(path: Path) -> tuple[str, dict[str, Curve]]:
    """Returns a title, and each contender's curve. Of repeated runs, the last counts."""
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("inner") == "1"]
    kinds = {(row["isa"], row["problem"].partition(":")[2]) for row in rows}
    if len(kinds) != 1:
        raise ValueError(f"{path} must hold last-axis results of one kind on one instruction set, not {sorted(kinds)}")
    curves: dict[str, Curve] = defaultdict(dict)
    for row in rows:
        channels = int(row["channels"])
        curves[row["contender"]][channels] = int(row["outer"]) * channels / float(row["seconds"]) / 1e9
    isa, words = kinds.pop()
    return f"Softmax ({words.replace(':', ', ') or 'f32, one thread'}) on {isa}", curves


def draw(title: str, curves: dict[str, Curve], path: Path) -> None:
    # Text stays text, and the same results give the same file.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "smxpack"})
    figure, axes = plt.subplots(figsize=(9, 5), layout="constrained")
    for name, (label, colour) in STYLES.items():
        if name in curves:
            lengths = sorted(curves[name])
            axes.loglog(
                lengths,
                [curves[name][length] for length in lengths],
                label=label,
                color=colour,
                linewidth=2.5 if name == "smxpack" else 1.3,
                linestyle="--" if name == "memcpy" else "-",
            )
    for family, start in FAMILY_STARTS.items():
        axes.axvline(start, color="#bbbbbb", linewidth=0.8)
        axes.text(start * 1.15, 0.02, family, color="#666666", transform=axes.get_xaxis_transform(), clip_on=True)
    axes.set(title=title, xlabel="Row length", ylabel="Elements per nanosecond (higher is faster)")
    axes.margins(x=0, y=0.1)
    axes.set_yscale("log", base=2)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(axis="y", color="#eeeeee")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.06), ncols=2, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="the race's results")
    parser.add_argument("svg", type=Path, help="the picture to write")
    arguments = parser.parse_args()
    try:
        draw(*read_curves(arguments.csv), arguments.svg)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
