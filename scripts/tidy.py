#!/usr/bin/env python3
"""Runs clang-tidy on the project's files in some build folders, except those that have passed as they now are."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


def output_of(command: list[str], directory: Path = ROOT) -> str:
    return subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True).stdout


def fingerprint(source: Path, directory: Path, command: str) -> str:
    """Covers the checks, the flags, and the text of the source and of each of the project's headers that it reads."""
    words = shlex.split(command)
    compiler = words[: words.index("-o")]
    inputs = shlex.split(output_of([*compiler, "-MM", str(source)], directory).replace("\\\n", ""))[1:]
    parts = [output_of([*TIDY, "--version"]), output_of([*TIDY, "--dump-config", str(source), "--"]), *compiler]
    parts += [(directory / name).read_text() for name in inputs]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def passes(entry: dict[str, str], stamps: Path) -> bool:
    source, directory = Path(entry["file"]).resolve(), Path(entry["directory"])
    stamp = stamps / fingerprint(source, directory, entry["command"])
    if stamp.exists():
        return True
    result = subprocess.run([*TIDY, "-p", str(directory), str(source)], check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path, help="folders that hold a compile_commands.json")
    parser.add_argument("--stamps", type=Path, required=True, help="where to remember what has passed")
    parser.add_argument("--skip", action="append", default=[], help="a glob of files to leave out")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.stamps.mkdir(parents=True, exist_ok=True)

    entries: dict[Path, dict[str, str]] = {}
    for build in options.builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"]).resolve()
            if not any(source.match(pattern) for pattern in options.skip):
                entries.setdefault(source, entry)
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(lambda entry: passes(entry, options.stamps), entries.values()))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
