"""`ddcore label`: each pixel's class in image files, from a model that `ddcore train` wrote."""

from __future__ import annotations

import argparse
import copy
from dataclasses import replace
from pathlib import Path

from .. import export, read_image
from .._archive import saved_kind
from ..graphical import FigureGround
from ..scene import SceneLabeler
from .batch import Task, add_batch_arguments, run_batch
from .options import (
    positive_integer,
)

SUMMARY = "Give each pixel of image files a class, with a model from `ddcore train`."

_OVERLAY = ".overlay.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a trained model's .npz file")
    add_batch_arguments(parser)
    add = parser.add_argument_group("outputs beside STEM.classes.png or .tif").add_argument
    add("--no-overlay", dest="overlay", action="store_false", help="omit STEM.overlay.png")
    add("-k", type=positive_integer, default=1, metavar="N", help="the most answers (default: 1)")


def run(arguments: argparse.Namespace) -> int:
    is_figure = saved_kind(arguments.model) == "FigureGround"
    model = FigureGround.load(arguments.model) if is_figure else SceneLabeler.load(arguments.model)
    if is_figure and arguments.k > 1:
        raise ValueError(f"{arguments.model} is a figure-ground model, with one answer; omit -k")
    # Files are read with their bands last, wherever the training arrays had theirs.
    model._reading = replace(model._reading, channel_axis=2)
    classes = model.classes
    if model.ignore < 0:
        # Label files hold no negative numbers.
        spare = (value for value in (255, 65535, *range(256)) if value not in classes)
        model.ignore = next(spare)

    def process(task: Task) -> str:
        image, own = read_image(task.source), copy.copy(model)
        own.workers = task.workers
        if isinstance(own, FigureGround):
            found = own.predict_classes(image)[None]
        else:
            found = own.alternatives(image, arguments.k).alternatives
        ending = ".classes" + export.labels_suffix([classes[-1], found.max()], like=task.source)
        stems = ["", *(f".alternative-{n}" for n in range(2, len(found) + 1))]
        paths = [(task.output(stem + ending), task.output(stem + _OVERLAY)) for stem in stems]
        # The best is written last, since --resume takes it for a sign that all are there.
        for labels, (path, overlay) in zip(found[::-1], paths[::-1], strict=True):
            task.progress(1.0)
            if arguments.overlay:
                export.write_picture(overlay, model.overlay(image, labels))
            export.write_labels(path, labels, like=task.source, nodata=model.ignore)
        others = f", and {len(found) - 1} more" if arguments.k > 1 else ""
        return f"{paths[0][0]}{others}"

    outputs = [[".classes.png", ".classes.tif"], *[[_OVERLAY]] * arguments.overlay]
    return run_batch(arguments, process, outputs)
