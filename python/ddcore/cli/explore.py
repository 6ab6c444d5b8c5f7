"""`ddcore explore`: alternatives, a consensus and boundary probabilities for image files."""

from __future__ import annotations

import argparse
from typing import Any

from .. import Ensemble, explore, export, read_image
from .._files import write_table, write_text
from .._wording import counted
from .batch import Task, add_batch_arguments, run_batch
from .options import (
    add_model_arguments,
    model_options,
    positive_integer,
    shows_bar,
)

SUMMARY = "Find several segmentations of each image file, and how sure each boundary is."

_FIGURE, _PROBABILITY = ".ensemble.png", ".probability.tif"
_DIAGNOSTICS, _WEIGHTS = ".diagnostics.txt", ".weights.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch_arguments(parser)
    add = parser.add_argument_group("ensemble").add_argument
    add("-k", type=positive_integer, metavar="N", help="the most alternatives (default: 5)")
    add("--chains", type=positive_integer, metavar="N", help="independent chains")
    add("--draws", type=positive_integer, metavar="N", help="draws kept a chain at each scale")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    options = model_options(arguments, explore, ("k", "chains", "draws"))
    # Several files share a bar of their own.
    alone = len(arguments.inputs) == 1 and arguments.inputs[0].is_file()
    bar = alone and shows_bar(arguments)

    def process(task: Task) -> str:
        image, progress = read_image(task.source), bar or task.progress
        found = explore(image, channel_axis=2, workers=task.workers, progress=progress, **options)
        _write_ensemble(task, found)
        return f"{counted(len(found.weights), 'alternative')} in {task.output(_FIGURE)}"

    outputs = [[ending] for ending in (_FIGURE, _PROBABILITY, _DIAGNOSTICS, _WEIGHTS)]
    outputs += [
        [f".{name}.labels.png", f".{name}.labels.tif"] for name in ("consensus", "alternative-1")
    ]
    return run_batch(arguments, process, outputs)


def _write_ensemble(task: Task, ensemble: Ensemble) -> None:
    named = {f"alternative-{n}": found for n, found in enumerate(ensemble.alternatives, 1)}
    named["consensus"] = ensemble.consensus
    # Naming every file first refuses the task before any is written, if one is an input.
    paths = [
        task.output(f".{name}.labels{export.labels_suffix(found.labels, like=task.source)}")
        for name, found in named.items()
    ]
    for path, found in zip(paths, named.values(), strict=True):
        export.write_labels(path, found.labels, like=task.source)
    probability = ensemble.boundary_probability
    export.write_probability(task.output(_PROBABILITY), probability, like=task.source)
    export.write_picture(task.output(_FIGURE), ensemble.figure())
    write_text(task.output(_DIAGNOSTICS), f"{ensemble.diagnostics}\n")
    count = len(ensemble.weights)
    columns: dict[str, Any] = {
        "alternative": range(1, count + 1),
        "weight": ensemble.weights.tolist(),
        "n_regions": [found.n_regions for found in ensemble.alternatives],
        "labels": [path.name for path in paths[:count]],
    }
    write_table(task.output(_WEIGHTS), columns)
