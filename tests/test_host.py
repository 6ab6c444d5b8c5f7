"""ddcore is a good guest in someone else's process."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ddcore import segment
from ddcore.scenes import draw_scene
from helpers import assert_same_result, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")
PRELUDE = """
import os, signal, threading, time
import numpy as np
import ddcore
from ddcore.scenes import draw_scene
image, _ = draw_scene("mixed", 256, 6, True)
"""


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_workers_never_change_a_result(effort):
    image, _ = draw_scene("mixed", (200, 300), 6, True)
    expected = segment(image, effort=effort, workers=1)
    for workers in (2, 5, None):
        assert_same_result(segment(image, effort=effort, workers=workers), expected)


def test_calls_from_many_threads(image, result):
    with ThreadPoolExecutor(4) as pool:
        for other in pool.map(segment, [image] * 8):
            assert_same_result(other, result)


def test_import_loads_little_beyond_numpy():
    script = """
import sys, numpy
before = set(sys.modules)
import ddcore
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert set(run_python("-c", script).split()) <= {"ddcore", "numpy"}


@linux_only
def test_one_worker_starts_no_thread():
    script = """
counts = {len(os.listdir("/proc/self/task"))}
note = lambda share: counts.add(len(os.listdir("/proc/self/task")))
result = ddcore.segment(image, workers=1, progress=note)
result.regions, result.atom_labels, result.reconstruction(), note(1)
print(len(counts))
"""
    assert run_python("-c", PRELUDE + script) == "1"


@linux_only
def test_use_fork_and_use_again():
    script = """
import multiprocessing
def work(_):
    result = ddcore.segment(image, workers=2)
    return result.log_prob, result.reconstruction().sum(), posterior.sample(1, rng=0).sum()
posterior = ddcore.Posterior(image, workers=2)
before = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(len({before, *pool.map_async(work, range(2)).get(20), work(0)}))
"""
    assert run_python("-c", PRELUDE + script) == "1"


@linux_only
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_interrupts_and_other_threads_run(workers):
    # The timer can fire only if the GIL is released.
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
posterior = ddcore.Posterior(image, workers={workers})
start = time.monotonic()
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    posterior.sample(1, rng=0, thin=10**9)
except KeyboardInterrupt:
    print(time.monotonic() - start - 0.1)
"""
    assert float(run_python("-c", PRELUDE + script)) < 0.5
