"""Each stage of `segment` on one thread, against the least that memory or arithmetic allows."""

import cv2
import numpy as np
from skimage import data as photographs
from threadpoolctl import threadpool_limits

from benches import data
from benches.report import table, timed

SIZES = {"481x321": (481, 321), "12 MP": (4000, 3000)}
WORKING_PIXELS = 481 * 321
NETWORK_MULTIPLY_ADDS = 0.99e9
ATOM_BYTES = 1344


def least_ms(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1] for _ in range(9))


def rates():
    """What one core does in a millisecond: bytes read or written, and float multiply-adds."""
    source, target = np.ones((2, 1 << 26), np.uint8)
    left, right, product = np.ones((3, 1024, 1024), np.float32)
    with threadpool_limits(1):
        multiply_adds = 1024**3 / least_ms(np.matmul, left, right, out=product)
    return 2 * source.size / least_ms(np.copyto, target, source), multiply_adds


def bytes_touched(pixels, atoms):
    """For each stage, what it cannot avoid reading and writing."""
    plane, statistics = 4 * WORKING_PIXELS, ATOM_BYTES * atoms
    return {
        "planes": 3 * pixels + 9 * plane,
        "cues": 5 * plane,
        "atoms": 9 * plane,
        "statistics": 7 * plane + statistics,
        "correlation": statistics,
        "start": 4 * statistics,
        "search": 4 * statistics,
        "refinement": 3 * plane,
        "enlargement": plane + 4 * pixels,
        "tables": 8 * pixels,
    }


def stage_ms(image, workers):
    bench, atoms = data.workbench(image, workers=workers)
    runs = [dict(bench.stages("default")) for _ in range(9)]
    return {stage: np.median([run[stage] for run in runs]) for stage in runs[0]}, atoms.max()


def against_limits():
    bandwidth, arithmetic = rates()
    header, columns = ["stage"], []
    for name, size in SIZES.items():
        image = cv2.resize(photographs.coffee(), size, interpolation=cv2.INTER_CUBIC)
        (alone, atoms), (together, _) = stage_ms(image, 1), stage_ms(image, None)
        touched = bytes_touched(size[0] * size[1], atoms)
        limits = {stage: count / bandwidth for stage, count in touched.items()}
        # Integers are multiplied in pairs.
        limits["cues"] = max(limits["cues"], NETWORK_MULTIPLY_ADDS / (2 * arithmetic))
        for times in (alone, together, limits):
            times["all"] = sum(times.values())
        header += [f"{name}: ms", "all threads", "limit", "÷ limit"]
        columns += [
            [f"{times[stage]:.2f}" for stage in alone] for times in (alone, together, limits)
        ]
        columns.append([f"{alone[stage] / limits[stage]:.1f}" for stage in alone])
    speeds = f"{bandwidth / 1e6:.0f} GB and {arithmetic / 1e6:.0f} billion multiply-adds"
    table(f"Stages, at {speeds} a second", header, zip(alone, *columns, strict=True))
