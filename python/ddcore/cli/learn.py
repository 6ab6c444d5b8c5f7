"""`ddcore learn`: a deformable template from pictures of an object."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import export, read_image
from .batch import configure_decoders
from .inputs import find_inputs
from .options import (
    add_quiet,
    add_seed,
    add_workers,
    given_options,
    positive_integer,
    shows_bar,
)
from .outputs import check_model_output, check_outputs
from .searching import add_pose_arguments

if TYPE_CHECKING:
    from ..templates import ActiveBasis, Detection, Mixture, PartTemplate

SUMMARY = "Learn a deformable template from pictures of an object, and draw it."

_EXAMPLES_SHOWN, _TEMPLATES_SHOWN = 5, 20
_SKETCH = ".sketch.png"
_PANEL, _GAP = 240, 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="image files, or folders of them")
    add("-o", "--output", required=True, type=Path, metavar="MODEL", help="the .npz file to write")
    add("--elements", dest="n_elements", type=positive_integer, metavar="N", help="default: 50")
    add("--shift", type=int, metavar="PIXELS", help="how far an element may move")
    add(
        "--size",
        type=int,
        nargs=2,
        metavar=("HEIGHT", "WIDTH"),
        help="to learn at; with --unaligned and no --box, the object's",
    )
    add_seed(add)
    add_workers(add)
    add_quiet(add)
    kinds = parser.add_argument_group("kind (default: one template, from crops of the object)")
    add = kinds.add_mutually_exclusive_group().add_argument
    add("--parts", type=positive_integer, metavar="N", help="parts that shift on their own")
    add("--mixture", type=positive_integer, metavar="N", help="sort the crops into N kinds")
    add("--unaligned", action="store_true", help="the object is somewhere in each picture")
    add = parser.add_argument_group("with --unaligned").add_argument
    corners = "TOP", "LEFT", "BOTTOM", "RIGHT"
    add("--box", type=int, nargs=4, metavar=corners, help="the object in the first picture")
    add_pose_arguments(add)


def run(arguments: argparse.Namespace) -> int:
    found = find_inputs(arguments.inputs, arguments.output)
    files = [file for file in found if not file.name.endswith(_SKETCH)]
    if not files:
        raise ValueError(f"found no images in {', '.join(map(str, arguments.inputs))}")
    present = [file for file in files if file.exists()]
    check_model_output(arguments.output, present)
    check_outputs(present, [sketch := arguments.output.with_suffix(_SKETCH)])
    configure_decoders()
    try:
        model = _fit(arguments, map(read_image, files))
    except ValueError as error:
        cause = re.sub(r"images\[(\d+)\]", lambda at: str(files[int(at[1])]), str(error))
        raise ValueError(cause) from None
    model.save(arguments.output)
    export.write_picture(sketch, _sheet(model, files, arguments.workers))
    if not arguments.quiet:
        height, width = model.shape
        print(
            f"{arguments.output}: {height} x {width} pixels, from {len(files)} images; see {sketch}"
        )
    return 0


def _fit(
    arguments: argparse.Namespace, images: Iterator[Any]
) -> ActiveBasis | PartTemplate | Mixture:
    from ..templates import ActiveBasis, Mixture, PartTemplate

    settings = given_options(arguments, "n_elements", "shift")
    search = given_options(arguments, "box", "scales", "mirror")
    seed, workers = given_options(arguments, "rng"), arguments.workers
    size = arguments.size
    bar = shows_bar(arguments)
    if arguments.unaligned:
        model = ActiveBasis(**settings)
        return model.fit_unaligned(
            images, size=size, **search, **seed, workers=workers, progress=bar
        )
    if search:
        raise ValueError(f"--{next(iter(search))} needs --unaligned")
    if arguments.mixture:
        mixture = Mixture(arguments.mixture, size=size, **settings, **seed)
        return mixture.fit(images, workers=workers, progress=bar)
    if arguments.parts:
        return PartTemplate(**settings, n_parts=arguments.parts).fit(
            images, size=size, workers=workers
        )
    return ActiveBasis(**settings).fit(images, size=size, workers=workers)


def _sheet(
    model: ActiveBasis | PartTemplate | Mixture, files: list[Path], workers: int | None
) -> NDArray[np.uint8]:
    """A row for each template: its sketch, and how it deforms on some of its examples."""
    from PIL import Image

    from ..templates import Mixture

    rows: list[tuple[ActiveBasis | PartTemplate, Any]]
    if isinstance(model, Mixture):
        shown = enumerate(model.templates[:_TEMPLATES_SHOWN])
        rows = [(each, np.flatnonzero(model.labels == index)) for index, each in shown]
    else:
        rows = [(model, range(len(files)))]
    zoom = _PANEL / max(model.shape)
    height, width = (max(round(zoom * side), 1) for side in model.shape)
    columns = 1 + min(_EXAMPLES_SHOWN, max(len(members) for _, members in rows))
    sheet = Image.new("RGB", (columns * (width + _GAP), len(rows) * (height + _GAP)), "white")
    for row, (template, members) in enumerate(rows):
        panels = [template.sketch(zoom=min(int(np.ceil(zoom)), 16))]
        for index in members[:_EXAMPLES_SHOWN]:
            instances = getattr(model, "instances", None)
            panels.append(
                _deformed(template, files[index], instances and instances[index], workers)
            )
        for column, panel in enumerate(panels):
            picture = Image.fromarray(panel)
            picture.thumbnail((width, height), Image.Resampling.LANCZOS)
            place = column * (width + _GAP) + _GAP // 2, row * (height + _GAP) + _GAP // 2
            sheet.paste(picture, place)
    return np.array(sheet)


def _deformed(
    template: ActiveBasis | PartTemplate, file: Path, found: Detection | None, workers: int | None
) -> NDArray[np.uint8]:
    from ..templates import overlay

    image = read_image(file)
    if not found:
        down, across = np.divide(image.shape[:2], template.shape)
        pose = {"scales": min(down, across), "mirror": True, "overhang": 0.1}
        best = template.detect(image, **pose, threshold=-1e30, limit=1, workers=workers)
        return overlay(image, best, side=_PANEL)
    return overlay(image, [found], side=_PANEL)
