"""select_regions beside HiGHS, on the dictionaries that a scene labeller makes."""

import numpy as np
from scipy import optimize

import ddcore
from benches import data
from benches.integer_program import integer_program
from benches.report import cpu_timed, table

GAP = 0.005
TIME_LIMIT = 60


def dictionaries(shared, training=60, scenes=20):
    """One for each of some held-out scenes, from each stage of the labeller's search in turn."""
    images, labels = data.stanford(shared)
    known, unknown = (np.arange(first, len(images), 2) for first in (0, 1))
    known = known[:: len(known) // training][:training]
    labeler = ddcore.scene.SceneLabeler().fit(
        [images[i] for i in known], [labels[i] for i in known]
    )
    for index, scene in enumerate(unknown[:: len(unknown) // scenes][:scenes]):
        stages = labeler._dictionaries(images[scene])
        yield stages[index % len(stages)]


def race(problems):
    """Both sides stop at a proved gap. HiGHS's time leaves out building its matrix."""
    rows, ratios = [], []
    for regions, unary, pairwise in problems:
        found, ours = cpu_timed(ddcore.scene.select_regions, regions, unary, pairwise, gap=GAP)
        program = integer_program(regions, unary, pairwise)
        options = {"mip_rel_gap": GAP, "time_limit": TIME_LIMIT}
        peer, theirs = cpu_timed(optimize.milp, **program, options=options)
        energy, bound = (peer.fun, peer.mip_dual_bound) if peer.success else (np.nan, np.nan)
        assert not found.lower_bound > energy + 1e-6 * abs(energy)
        gaps = np.maximum(found.energy - np.array([found.lower_bound, bound]), 0) / abs(
            found.energy
        )
        ratios.append(theirs / ours)
        sizes = *regions.shape, len(pairwise[0])
        times = f"{ours:.1f}", f"{theirs:.0f}" if peer.success else f"over {theirs:.0f}"
        rows.append([*sizes, *(f"{100 * gap:.2f}" for gap in gaps), *times, f"{ratios[-1]:.0f}"])
    header = ["regions", "superpixels", "pairs", "above own bound, %", "above HiGHS's bound, %"]
    header += ["ddcore, ms", "HiGHS, ms", "times faster"]
    table(
        f"Processor time to a gap of {GAP:.1%}: median ratio {np.median(ratios):.0f}", header, rows
    )


def speed(shared):
    race(dictionaries(shared))
