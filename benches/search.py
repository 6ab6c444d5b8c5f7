"""How well, and how fast, the sampler lowers the energy on the atoms."""

import numpy as np

from benches import data
from benches.report import ninth_of_ten, table, timed

# Thorough searches take about a second, so they run on every fifth image.
STRIDE = 5
# Blind chains may never arrive. They get this many rounds, and their times are then lower bounds.
MOST_ROUNDS = 1500


def benches_for(shared, cues, stride, **options):
    images = data.validation(shared)[0][::stride]
    return [data.workbench(image, cues=cues, **options)[0] for image in images]


def energies(shared, brief=False):
    rows = []
    for cues in ("learned",) if brief else ("learned", "classic"):
        benches = benches_for(shared, cues, STRIDE)

        def reached(effort, start, seed=0, benches=benches):
            return np.array([bench.search(data.plan(effort), seed, start)[1] for bench in benches])

        greedy, default, thorough = (
            reached(effort, "greedy") for effort in ("fast", "default", "thorough")
        )
        from_one, from_atoms = reached("thorough", "whole", 1), reached("thorough", "atoms", 2)
        span = reached("fast", "whole") - np.minimum.reduce([thorough, from_one, from_atoms])
        differences = np.abs(from_one - from_atoms) / np.maximum(span, 1e-9)
        closed = (greedy - default).sum() / (greedy - thorough).sum()
        typical = np.median((greedy - default) / np.maximum(greedy - thorough, 1e-9))
        ninth = ninth_of_ten(differences)
        rows.append(
            [
                cues,
                f"{closed:.2f}",
                f"{typical:.2f}",
                f"{np.median(differences):.2%}",
                f"{ninth:.2%}",
            ]
        )
    header = [
        "cues",
        "gap closed, pooled",
        "median",
        "two starts differ by: median",
        "on 9 of 10 images, at most",
    ]
    table("Energy on the atoms", header, rows)


def particles(shared):
    """One chain on one thread, from one region; the time includes computing the particles."""
    benches = benches_for(shared, "learned", 2 * STRIDE, workers=1)
    goals = [bench.search(data.plan("fast"), 0)[1] for bench in benches]
    plan = data.plan("default", chains=1, rounds=MOST_ROUNDS)
    kinds = {
        "both": (True, True),
        "partition": (True, False),
        "cue": (False, True),
        "none": (False, False),
    }
    times, arrived = {}, {}
    for name, guidance in kinds.items():
        runs = [
            timed(bench.search, plan, 0, "whole", guidance, goal)
            for bench, goal in zip(benches, goals, strict=True)
        ]
        times[name] = np.array([ms for _, ms in runs])
        arrived[name] = sum(
            energy <= goal for ((_, energy), _), goal in zip(runs, goals, strict=True)
        )
    rows = [
        [
            name,
            f"{np.median(ms):.0f}",
            f"{np.median(times['none'] / ms):.0f}",
            f"{arrived[name]} of {len(goals)}",
        ]
        for name, ms in times.items()
    ]
    table(
        "Time from one region to greedy's energy",
        ["particles", "median ms", "times faster than blind", "arrived"],
        rows,
    )
