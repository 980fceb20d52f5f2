import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import smxpack
from models import logits
from smxpack._threads import usable_cpus
from support import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets affinity")


@pytest.fixture(autouse=True)
def restore_threads():
    yield
    smxpack.set_num_threads(None)


def test_callers_and_thread_counts_never_change_a_bit():
    inputs = [logits(512, 1000), logits(1, 400_000)]
    smxpack.set_num_threads(1)
    expected = [smxpack.softmax(x) for x in inputs]

    def work(index):
        if index % 10 == 0:
            smxpack.set_num_threads(1 + index // 10 % 5)
        return np.array_equal(smxpack.softmax(inputs[index % 2]), expected[index % 2])

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(work, range(200)))


def test_other_threads_run_during_a_call():
    x, started, finished = logits(1000, 1000), threading.Event(), threading.Event()
    observer = threading.Thread(target=lambda: (started.wait(), finished.set()))
    observer.start()
    # With this interval, the observer gets the interpreter only if a call gives it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        started.set()
        assert any(smxpack.softmax(x, out=x) is x and finished.is_set() for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        observer.join()


@linux_only
def test_workers_start_when_needed_and_again_after_fork():
    printed = run_python("""
        import os, threading, warnings, numpy as np, smxpack
        warnings.simplefilter("ignore", DeprecationWarning)
        def new_threads(x):
            before = len(os.listdir("/proc/self/task"))
            assert np.all(smxpack.softmax(x) == 1 / x.shape[-1])
            return len(os.listdir("/proc/self/task")) - before
        large = np.zeros((1024, 1024), np.float32)
        smxpack.set_num_threads(3)
        print(new_threads(np.zeros(4)), new_threads(large))
        # The pool is then likely to be in mid-job at each fork.
        done = False
        busy = threading.Thread(target=lambda: [smxpack.softmax(large) is None for _ in iter(lambda: done, True)])
        busy.start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                os._exit(new_threads(large))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        done = True
    """)
    assert printed.split() == ["0"] + ["2"] * 11


@linux_only
def test_the_default_follows_affinity():
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import smxpack; "
    assert run_python(code + "print(smxpack.get_num_threads())") == "1"


def test_the_default_follows_the_quota(tmp_path):
    quota = tmp_path / "cpu.max"
    unlimited = usable_cpus(quota)
    for text, expected in (("50000 100000\n", 1), ("max 100000\n", unlimited), ("999900000 100000\n", unlimited)):
        quota.write_text(text)
        assert usable_cpus(quota) == expected


@pytest.mark.parametrize(("error", "count"), [(ValueError, 0), (ValueError, -1), (TypeError, 1.5)])
def test_a_bad_count_changes_nothing(error, count):
    smxpack.set_num_threads(3)
    with pytest.raises(error, match="num_threads"):
        smxpack.set_num_threads(count)
    assert smxpack.get_num_threads() == 3
