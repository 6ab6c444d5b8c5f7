"""Life in someone else's process: how soon Ctrl-C is heard, and whether memory stays flat."""

import signal
import threading
import time
from functools import partial

import cv2
import numpy as np

import ddcore
from benches import data
from benches.large import enlarged
from benches.report import in_new_process, status_bytes, table, timed

SIGNALS = 4
CALLS = 10_000


def workloads(photograph):
    """Named calls that take `workers`. Each image is made when its turn comes."""
    large = enlarged(photograph)
    medium = cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    segment = ddcore.segment

    def everything(image, **options):
        result = segment(image, **options)
        return result.regions, result.atom_labels, result.reconstruction()

    def explore(image, **options):
        ensemble = ddcore.explore(image, **options)
        return ensemble.boundary_probability, ensemble.cut(5)

    def sample(image, **options):
        posterior = ddcore.Posterior(image, **options)
        return posterior.log_prob(posterior.sample(3, rng=0)[-1])

    yield "thorough, 0.15 MP", partial(segment, photograph, effort="thorough")
    yield "12 MP, with tables and reconstruction", partial(everything, large)
    yield "12 MP of float64", partial(segment, large / 255)
    huge = np.tile(large, (2, 2, 1))
    yield "48 MP, masked", partial(segment, huge, mask=huge[..., 0] > 30)
    bands = medium[:1000, :1000, np.arange(256) % 3].astype(np.int16)
    yield "1 MP of 256 int16 bands", partial(segment, bands)
    yield "3 MP, region_size=20", partial(segment, medium, region_size=20)
    yield "12 MP, region_size=110", partial(segment, large, region_size=110)
    yield (
        "3 MP, region_size=110, classic",
        partial(segment, medium, region_size=110, cues="classic"),
    )
    yield "explore, 12 MP", partial(explore, large)
    yield "explore, 3 MP, region_size=110", partial(explore, medium, region_size=110)
    yield "Posterior.sample, 3 MP, region_size=40", partial(sample, medium, region_size=40)


def latency(call, delay):
    """The milliseconds from a signal, `delay` seconds into a call, to its KeyboardInterrupt."""
    start = time.perf_counter()
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        call()
        time.sleep(2 * delay)
    except KeyboardInterrupt:
        return 1e3 * (time.perf_counter() - start - delay)
    raise AssertionError("the signal was lost")


def longest_deafness(call):
    """The longest time in which a call ran no signal handler, and its whole time, in ms."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    _, ms = timed(call)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return 1e3 * np.diff([*heard, time.perf_counter()]).max(), ms


def interruption(shared):
    photograph = data.validation(shared)[0][0]
    shares = (np.arange(SIGNALS) + 0.5) / SIGNALS

    def row(name, workload):
        deafness, alone = longest_deafness(partial(workload, workers=1))
        # The kernel's timer is punctual where a thread that sends SIGINT would wait for the GIL.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        worst = [
            max(latency(partial(workload, workers=workers), share * ms / 1e3) for share in shares)
            for workers, ms in ((1, alone), (2, timed(workload, workers=2)[1]))
        ]
        return [name, *(f"{ms:.0f}" for ms in (alone, deafness, *worst))]

    table(
        f"Ctrl-C, in ms: the worst of {SIGNALS} signals spread over a call",
        ["", "whole call", "longest deafness", "workers=1", "workers=2"],
        (row(*workload) for workload in workloads(photograph)),
    )


def resident_sizes(image, workers, new_threads, calls):
    def call():
        return ddcore.segment(image, workers=workers).regions

    def in_new_thread():
        thread = threading.Thread(target=call)
        thread.start()
        thread.join()

    sizes = []
    for count in (calls // 10, calls // 2, calls // 2):
        for _ in range(count):
            in_new_thread() if new_threads else call()
        sizes.append(f"{status_bytes('VmRSS') / 2**20:.1f}")
    return sizes


def memory(shared, brief=False):
    image = data.validation(shared)[0][0][:96, :128]
    cases = [(workers, new_threads) for new_threads in (False, True) for workers in (2, 1)]

    def row(workers, new_threads):
        sizes = in_new_process(resident_sizes, image, workers, new_threads, CALLS)
        return ["a new thread each" if new_threads else "one thread", workers, *sizes]

    table(
        "Resident memory, in MB",
        ["calls from", "workers", "warmed up", f"{CALLS // 2:,} calls on", f"{CALLS:,} calls on"],
        (row(*case) for case in cases[: 1 if brief else None]),
    )
