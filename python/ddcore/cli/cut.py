"""`ddcore cut`: labels for an image file, from markers in a file or from a box."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import export, read_image
from .._drawing import draw_overlay
from .._pixels import prepare_pixels
from .batch import configure_decoders
from .marking import (
    add_marking_arguments,
    load_markers,
    make_canvas,
    write_mask,
)
from .options import (
    positive_integer,
)
from .outputs import check_outputs

SUMMARY = "Cut objects out of an image file, given markers in a file or a box."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_marking_arguments(parser)
    add = parser.add_argument
    add(
        "--box",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="label 1 lies in these rows and columns, ends excluded; the outside is label 2",
    )
    add(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="OUT",
        help="the labels' .png or .tif file, or a folder",
    )
    add("-k", type=positive_integer, default=1, metavar="N", help="the most answers (default: 1)")
    add("--mask", action="store_true", help="also write label 1 in white, as .mask.png")
    add("--overlay", action="store_true", help="also draw the boundaries, as .overlay.png")


def run(arguments: argparse.Namespace) -> int:
    from .._annotation.editor import ALTERNATIVES, list_answers

    if arguments.markers is None and arguments.box is None:
        raise ValueError("say what to cut out, with --markers FILE or --box TOP LEFT BOTTOM RIGHT")
    configure_decoders()
    image = read_image(arguments.image)
    markers = load_markers(arguments, arguments.markers, image.shape[:2])
    if arguments.box:
        if len(markers.colours) > 1 and not arguments.colours:
            raise ValueError(
                "with --box, say which colour marks the object and which the background, "
                f"as in --colours '{','.join(markers.colours)}'"
            )
        markers = replace(markers, box=tuple(arguments.box), choice=0)
    stem, ending = _name_output(arguments.output, arguments.image)
    count = max(arguments.k, ALTERNATIVES) if markers.choice else arguments.k
    answers = list_answers(make_canvas(arguments, image), markers, count)
    # What was chosen in `ddcore annotate` comes first.
    answers.insert(0, answers.pop(min(markers.choice, len(answers) - 1)))
    del answers[arguments.k :]

    stems = [stem, *(f"{stem}.alternative-{n}" for n in range(2, len(answers) + 1))]
    endings = [ending, *[".mask.png"] * arguments.mask, *[".overlay.png"] * arguments.overlay]
    check_outputs(
        [arguments.image, arguments.markers],
        [Path(name + each) for name in stems for each in endings],
    )
    for name, labels in zip(stems, answers, strict=True):
        export.write_labels(name + ending, labels, like=arguments.image)
        if arguments.mask:
            write_mask(Path(f"{name}.mask.png"), labels)
        if arguments.overlay:
            values = prepare_pixels(image, channel_axis=2)[0].values
            export.write_picture(f"{name}.overlay.png", draw_overlay(values, labels))
        print(f"{arguments.image}: {name}{ending}")
    if len(answers) < arguments.k:
        print(f"ddcore: found only {len(answers)} of {arguments.k} answers", file=sys.stderr)
    return 0


def _name_output(output: Path, image: Path) -> tuple[str, str]:
    """The stem of all outputs, and the ending of the labels' files."""
    needed = export.labels_suffix(np.zeros(1), like=image)
    if output.is_dir() or not output.suffix:
        return str(output / image.stem), f".labels{needed}"
    allowed = (".tif", ".tiff", needed)
    if output.suffix.lower() not in allowed:
        wanted = ".png or .tif" if needed == ".png" else ".tif, to keep the georeferencing"
        raise ValueError(f"-o must be a folder or end in {wanted}, not {output}")
    return str(output.with_suffix("")), output.suffix
