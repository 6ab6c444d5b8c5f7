"""What `ddcore annotate` and `ddcore cut` share: their flags, markers and masks."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import export
from ..interactive import Canvas
from .options import (
    add_image_arguments,
    add_workers,
    given_options,
)

if TYPE_CHECKING:
    from .._annotation.markers import Markers


def add_marking_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE", help="an image file")
    add("--markers", type=Path, metavar="FILE", help="a label image, or a layer of strokes")
    add(
        "--colours",
        type=_parse_colours,
        default=[],
        metavar="NAME,...",
        help="the strokes' colours for labels 1, 2, ..., as in green,red (default: by hue)",
    )
    add_workers(add)
    add_image_arguments(parser.add_argument_group("segmentation").add_argument)


def make_canvas(arguments: argparse.Namespace, image: NDArray[Any]) -> Canvas:
    names = ("cues", "region_size", "rgb", "data_range", "workers")
    return Canvas(image, channel_axis=2, **given_options(arguments, *names))


def load_markers(
    arguments: argparse.Namespace, path: Path | None, shape: tuple[int, ...]
) -> Markers:
    """The markers in a file, if there is one. It prints which colour became which label."""
    from .._annotation.markers import Markers, read_markers

    if arguments.colours and arguments.markers is None:
        raise ValueError("--colours describes the file given with --markers; give both")
    if path is None:
        return Markers(np.zeros(shape, np.int32))
    markers = read_markers(path, shape, arguments.colours)
    if markers.colours:
        legend = (f"{colour} is label {n}" for n, colour in enumerate(markers.colours, 1))
        print(f"{path}: {', '.join(legend)}")
    return markers


def write_mask(path: Path, labels: NDArray[np.int32]) -> None:
    """Writes label 1 as white, and all else as black."""
    export.write_picture(path, labels == 1)


def _parse_colours(text: str) -> list[str]:
    from PIL import ImageColor

    names = [name.strip() for name in text.split(",")]
    try:
        for name in names:
            ImageColor.getrgb(name)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected colours such as green,red or #00ff00,#ff0000, not {text!r}"
        ) from None
    return names
