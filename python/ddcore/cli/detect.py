"""`ddcore detect`: where a template from `ddcore learn` is in image files."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import export, read_image
from .._archive import saved_kind
from .._files import write_table
from .batch import Task, add_batch_arguments, run_batch
from .options import (
    given_options,
    positive_integer,
)
from .searching import add_pose_arguments, number_list

if TYPE_CHECKING:
    from ..templates import Detection

SUMMARY = "Find a template from `ddcore learn` in image files, and sketch what is found."

_TABLE, _OVERLAY = ".detections.csv", ".overlay.png"
_SHARE = 0.45
"""Of the typical score, for the default threshold."""
_SEARCH = "scales", "mirror", "rotations", "aspects", "threshold", "limit", "overlap"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a learnt template's .npz file")
    add_batch_arguments(parser)
    add = parser.add_argument_group("search").add_argument
    add_pose_arguments(add)
    add("--rotations", type=number_list, metavar="LIST", help="degrees, as in --rotations=-15,0,15")
    add("--aspects", type=number_list, metavar="LIST", help="stretches, as in 0.8,1,1.25")
    add(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="default: 0.45 of the template's typical score",
    )
    add("--limit", type=positive_integer, metavar="N", help="the most detections in an image")
    add("--overlap", type=float, metavar="SHARE", help="the most that two may overlap")
    add = parser.add_argument_group(f"outputs beside STEM{_TABLE}").add_argument
    add("--no-overlay", dest="overlay", action="store_false", help=f"omit STEM{_OVERLAY}")
    add("--masks", action="store_true", help="STEM.labels.png: the pixels of each detection")


def run(arguments: argparse.Namespace) -> int:
    from ..templates import ActiveBasis, Mixture, PartTemplate, overlay

    kinds: dict[str | None, Any] = {"Mixture": Mixture, "PartTemplate": PartTemplate}
    model = kinds.get(saved_kind(arguments.model), ActiveBasis).load(arguments.model)
    search = {"threshold": _SHARE * model.typical_score} | given_options(arguments, *_SEARCH)
    # A bad option is reported once, not for each file.
    model.detect(np.zeros((1, 1), np.uint8), **search, workers=1)

    def process(task: Task) -> str:
        image = read_image(task.source)
        found = model.detect(image, **search, workers=task.workers)
        if arguments.masks:
            labels = _masks(image, found, task)
            path = task.output(".labels" + export.labels_suffix(labels, like=task.source))
            export.write_labels(path, labels, like=task.source)
        if arguments.overlay:
            export.write_picture(task.output(_OVERLAY), overlay(image, found))
        write_table(task.output(_TABLE), _columns(found))
        return f"{len(found)} found"

    outputs = [[_TABLE], *[[_OVERLAY]] * arguments.overlay]
    return run_batch(
        arguments, process, outputs + [[".labels.png", ".labels.tif"]] * arguments.masks
    )


def _columns(found: list[Detection]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {"label": list(range(1, len(found) + 1))}
    columns["score"] = [round(each.score, 3) for each in found]
    columns |= {f"bbox-{end}": [each.bbox[end] for each in found] for end in range(4)}
    poses = "scale", "mirrored", "aspect", "rotation", "template"
    return columns | {name: [getattr(each, name) for each in found] for name in poses}


def _masks(image: Any, found: list[Detection], task: Task) -> NDArray[np.int32]:
    """Where two detections claim a pixel, the better has it."""
    from ..interactive import Canvas

    labels = np.zeros(image.shape[:2], np.int32)
    if found:
        canvas = Canvas(image, workers=task.workers)
        for label, detection in enumerate(found, 1):
            task.progress(1.0)
            inside = canvas.solve(box=detection).labels == 1
            labels[inside & (labels == 0)] = label
    return labels
