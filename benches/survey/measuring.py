"""One call's time and memory, through any interface. Linux only."""

import ctypes
import functools
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benches.report import status_bytes, watch_memory
from benches.survey.call import Command, Fresh
from benches.survey.forking import in_child

# Calls are repeated for so many seconds, and at most so often.
SECONDS, REPEATS = 0.2, 25
# The seconds past which the first call is the only one, and at which a measurement is given up.
LONG, LIMIT = 0.6, 90


class Cost(NamedTuple):
    ms: float
    cpu_ms: float
    peak: float
    """Bytes above the input in the first call; for a command, all of its process."""


class InPython:
    def __init__(self, job):
        self.job = job if isinstance(job, Fresh) else Fresh(lambda: None, lambda _: job())
        self.cpu, self.watch = time.process_time, watch_memory

    def ready(self):
        return functools.partial(self.job.use, self.job.make())


class AsCommand:
    # The usage that `wait` reports would count the memory of the process that forked it.
    PROLOGUE = (
        "import atexit, sys\n"
        "atexit.register(lambda: open('status', 'w').write(open('/proc/self/status').read()))\n"
    )

    def __init__(self, command, case):
        self.command, self.case = command, case

    def ready(self):
        self.folder = tempfile.mkdtemp(dir=self.case.folder)
        line = [sys.executable, "-c", self.PROLOGUE + self.command.source, *self.command.arguments]
        return functools.partial(self.run, line)

    def run(self, line):
        done = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)

    def cpu(self):
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def watch(self):
        return lambda: status_bytes("VmHWM", Path(self.folder, "status").read_text())


@functools.cache
def driver():
    """Builds the Rust program, and gives its path."""
    build = "cargo build -q --release -p ddcore --example survey --message-format=json"
    printed = subprocess.check_output(build.split(), cwd=Path(__file__).parents[2])
    return next(filter(None, (json.loads(line).get("executable") for line in printed.splitlines())))


class InRust:
    def __init__(self, name, arrays, case):
        folder = case.output("for-rust")
        folder.mkdir(exist_ok=True)
        for key, array in arrays.items():
            array.tofile(folder / key)
            (folder / f"{key}.json").write_text(json.dumps(array.shape))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.process = subprocess.Popen([driver(), name, folder], **pipes)
        self.wait()
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
        self.cpu = functools.partial(time.clock_gettime, clock.value)
        self.watch = functools.partial(watch_memory, self.process.pid)

    def wait(self):
        if not self.process.stdout.readline():
            raise RuntimeError("the Rust driver has ended")

    def ready(self):
        return lambda: (self.process.stdin.write(b"\n"), self.wait())


def measure(prepare, case, rust_name=None, one_core=False):
    """The `Cost` of what `prepare(case)` gives. Raises `Skip`."""

    def work():
        signal.alarm(LIMIT)
        if one_core:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            threadpool_limits(1)
        job = prepare(case)
        if rust_name:
            return _repeat(InRust(rust_name, job, case))
        return _repeat(AsCommand(job, case) if isinstance(job, Command) else InPython(job))

    return in_child(work)


def _repeat(runner):
    """The median of the calls after the first, which loads weights and starts threads."""

    def once(run):
        wall, cpu = time.perf_counter(), runner.cpu()
        run()
        return time.perf_counter() - wall, runner.cpu() - cpu

    run = runner.ready()
    grown = runner.watch()
    first = once(run)
    peak, times, end = grown(), [], time.perf_counter() + SECONDS
    while min(first) < LONG and len(times) < REPEATS and time.perf_counter() < end:
        times.append(once(runner.ready()))
    return Cost(*(1e3 * np.median(times or [first], axis=0)).tolist(), peak)
