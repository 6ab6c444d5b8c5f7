"""How fast the ladder mixes, beside single-site Gibbs on the same posteriors."""

import json
import subprocess
from pathlib import Path

import numpy as np

import ddcore
from benches import data
from benches.report import ninth_of_ten, table
from ddcore._diagnostics import diagnose

SAMPLERS = {"ladder": "ddcore", "gibbs": "single-site Gibbs"}
SUMMARIES = ("regions", "entropy")


def spread(shared, count):
    """Paths of photographs from BSDS500 val, evenly spread."""
    paths = data.photograph_paths(shared, "val")
    return paths[:: len(paths) // count][:count]


def compare(paths):
    """For each photograph, each sampler's seconds and traces."""
    command = "cargo run --quiet --release -p ddcore --example mixing --"
    printed = subprocess.check_output([*command.split(), *paths], cwd=Path(__file__).parents[1])
    return [json.loads(line) for line in printed.splitlines()]


def worst_r_hat(diagnostics):
    return np.nanmax(list(diagnostics.r_hat.values()))


def figures(run, shape):
    """Seconds, the rate of each summary at the median and the worst rung, and R-hat."""
    traces = {name: np.reshape(run[name], shape).astype(float) for name in SUMMARIES}
    found = diagnose({}, np.ones(shape[1]), traces)
    sizes = [pick(found.ess[name]) for name in SUMMARIES for pick in (np.nanmedian, np.nanmin)]
    return [run["seconds"], *np.divide(sizes, run["seconds"]), worst_r_hat(found)]


def mixing(shared):
    """The seconds are for all rungs together, on one thread, and include the warm-up."""
    runs, rows = compare(spread(shared, 6)), []
    for key, name in SAMPLERS.items():
        seconds, *rates, r_hat = np.median([figures(run[key], run["shape"]) for run in runs], 0)
        rows.append([name, f"{seconds:.1f}", *(f"{rate:.0f}" for rate in rates), f"{r_hat:.2f}"])
    header = [
        "sampler",
        "seconds",
        *["region count: median rung", "worst rung"],
        *["size entropy: median rung", "worst rung"],
        "worst R-hat",
    ]
    table(f"Effective samples a second, medians over {len(runs)} images", header, rows)

    images = map(ddcore.read_image, spread(shared, 10))
    worst = [worst_r_hat(ddcore.explore(image, effort="thorough").diagnostics) for image in images]
    ninth = ninth_of_ten(worst)
    table(
        'R-hat of effort="thorough", the worst over rungs and summaries',
        ["median", "on 9 of 10 images, at most"],
        [[f"{np.median(worst):.3f}", f"{ninth:.3f}"]],
    )
