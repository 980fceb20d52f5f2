"""How many threads the package's functions use."""

import math
import os
import sys
from pathlib import Path

from . import _native


def get_num_threads() -> int:
    """Returns how many threads a call may use, its caller included."""
    return _native.get_num_threads()


def set_num_threads(num_threads: int | None) -> None:
    """Sets how many threads a call may use. None, the initial setting, counts the CPUs that the process may use."""
    _native.set_num_threads(usable_cpus() if num_threads is None else num_threads)


def usable_cpus(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Counts the CPUs in the process's affinity mask, up to its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        quota, period = quota_file.read_text().split()
    except OSError:
        return cpus
    return cpus if quota == "max" else min(cpus, math.ceil(int(quota) / int(period)))
