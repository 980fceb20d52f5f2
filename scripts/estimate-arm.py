#!/usr/bin/env python3
"""Estimates cycles per element on Arm cores, for SMXPACK and XNNPACK alike. scripts/estimate-arm.sh runs it.

The arguments are the qemu command that runs bench/arm/trace.c. qemu lists every instruction that each library's call
executes, and llvm-mca times that list on its model of each core.
"""

import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

SHAPES = [(512, 2), (256, 8), (256, 10), (128, 21), (64, 49), (32, 128), (16, 197), (8, 1000), (1, 16000)]
CORES = ["cortex-a55", "neoverse-n1"]
# From this length on, the blocks that run often are those of the loops over a row.
LONG_ROW = 1000

# A straight run of instructions, as machine words or as assembly.
Block = tuple[str, ...]


def run(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def cut_at_marks(log: Iterable[str]) -> Iterator[list[Block]]:
    """Yields the blocks that ran before each call to mark()."""
    blocks: dict[int, Block] = {}
    start = 0
    executed: list[Block] = []
    for line in log:
        if line.startswith("IN:"):
            start = 0
        elif line.startswith("0x"):
            address, word = line.split()[:2]
            if start == 0:
                start = int(address[:-1], 16)
                blocks[start] = ()
            blocks[start] += (word,)
        elif line.endswith("] mark\n"):
            yield executed
            executed = []
        elif line.startswith("Trace"):
            executed.append(blocks[int(line.split("/")[1], 16)])


def disassemble(trace: list[Block]) -> list[Block]:
    words = sorted({word for block in set(trace) for word in block})
    as_bytes = "\n".join(" ".join(map(hex, bytes.fromhex(word)[::-1])) for word in words)
    listing = run(["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mcpu=neoverse-n1"], as_bytes)
    # Calls and returns become jumps: llvm-mca expects not to see a callee, and would charge 100 cycles for it.
    listing = re.sub(r"\tbl(r?)\t", r"\tb\1\t", listing).replace("\tret\n", "\tbr\tx30\n")
    assembly = dict(zip(words, listing.removeprefix("\t.text\n").splitlines(), strict=True))
    return [tuple(assembly[word] for word in block) for block in trace]


def cycles(trace: list[Block], core: str) -> int:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=0", "-summary-view"]
    report = run(command, "\n".join(line for block in trace for line in block))
    return int(report.split("Total Cycles:")[1].split()[0])


def check_inner_loop(trace: list[Block]) -> None:
    counts = Counter(trace)
    loop = [line for block, count in counts.items() if 4 * count > max(counts.values()) for line in block]
    if not any(re.match(r"\tfmla\tv\d+\.4s", line) for line in loop):
        sys.exit("The inner loop is not NEON:\n" + "\n".join(loop))
    if any(re.search(r"\bsp\b", line) for line in loop):
        sys.exit("The inner loop spills:\n" + "\n".join(loop))


def main() -> None:
    qemu, *program = sys.argv[1:]
    sizes = [str(size) for shape in SHAPES for size in shape]
    log = run([qemu, "-d", "in_asm,exec,nochain", "-D", "/dev/stdout", *program, *sizes], "")
    traces = list(cut_at_marks(log.splitlines(keepends=True)))
    print("| Rows x channels |", " | ".join(f"{core}: SMXPACK | XNNPACK | ratio" for core in CORES), "|")
    print("|---|" + "--:|" * 3 * len(CORES))
    ratios: dict[str, list[float]] = {core: [] for core in CORES}
    for (rows, channels), *pair in zip(SHAPES, traces[1::3], traces[2::3], strict=True):
        ours, theirs = map(disassemble, pair)
        if channels >= LONG_ROW:
            check_inner_loop(ours)
        cells = []
        for core in CORES:
            our_cycles, their_cycles = (cycles(trace, core) / (rows * channels) for trace in (ours, theirs))
            ratios[core].append(their_cycles / our_cycles)
            cells.append(f"{our_cycles:.1f} | {their_cycles:.1f} | {ratios[core][-1]:.2f}")
        print(f"| {rows} x {channels} |", " | ".join(cells), "|", flush=True)
    print("| Geometric mean |", " | ".join(f"| | {statistics.geometric_mean(ratios[core]):.2f}" for core in CORES), "|")


if __name__ == "__main__":
    main()
