"""Time, memory, and Markdown tables. Memory is read from Linux's /proc."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np


def timed(function, *arguments, **options):
    """A call's result, and its wall time in milliseconds."""
    return _by(time.perf_counter, function, arguments, options)


def cpu_timed(function, *arguments, **options):
    """A call's result, and its processor time in milliseconds."""
    return _by(time.process_time, function, arguments, options)


def _by(clock, function, arguments, options):
    start = clock()
    result = function(*arguments, **options)
    return result, 1e3 * (clock() - start)


def best_of(function, *arguments, **options):
    """A call's result, and its least wall time in up to five runs or a second."""
    times = []
    while len(times) < 5 and sum(times) < 1000:
        result, ms = timed(function, *arguments, **options)
        times.append(ms)
    return result, min(times)


def in_new_process(function, *arguments):
    """A call's result, from where no memory that was freed earlier can hide what it needs."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def ninth_of_ten(values):
    return np.quantile(values, 0.9, method="inverted_cdf")


def status_bytes(field, status=None):
    """A size such as VmRSS or VmHWM, from the text of a process's status, by default our own."""
    status = status or Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


def watch_memory(pid="self"):
    """A function that gives the most bytes by which a process has grown since this call.

    Code that is paged in does not count.
    """
    folder = Path("/proc") / str(pid)

    def read(field):
        status = (folder / "status").read_text()
        return status_bytes(field, status) - status_bytes("RssFile", status)

    (folder / "clear_refs").write_text("5")
    before = read("VmRSS")
    return lambda: max(read("VmHWM") - before, 0)


def table(title, header, rows):
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
