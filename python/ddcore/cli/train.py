"""`ddcore train`: a model from a folder of images and a folder of their labels."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from .. import read_image
from .._folders import walk_images
from .._wording import counted, format_share
from .batch import configure_decoders, describe
from .options import (
    add_image_arguments,
    add_quiet,
    add_seed,
    add_workers,
    given_options,
    shows_bar,
    text_list,
)
from .outputs import check_model_output

SUMMARY = "Learn classes from a folder of images and a folder of their labels."

_LABEL_KINDS = (".labels", ".classes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", type=Path, metavar="IMAGES", help="a folder of images")
    add("labels", type=Path, metavar="LABELS", help="a folder of PNG or TIFF files, named alike")
    add("-o", "--output", required=True, type=Path, metavar="MODEL", help="the .npz file to write")
    add(
        "--ignore",
        type=text_list,
        metavar="VALUE,...",
        help="the numbers or colours of unlabelled pixels (default: 255; '' for none)",
    )
    add(
        "--names",
        type=text_list,
        default=[],
        metavar="NAME,...",
        help="the classes' names: in order, or as in 0=sky,3=road or '#ff0000=roof'",
    )
    add("--figure-ground", action="store_true", help="learn objects and their outlines, not scenes")
    add("--no-mirror", dest="mirror", action="store_false", help="left and right matter")
    add_workers(add)
    add_quiet(add)
    add = parser.add_argument_group("segmentation").add_argument
    add_image_arguments(add)
    add_seed(add)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from .._supervised.coding import LabelFiles, check_masks, survey
    from ..graphical import FigureGround
    from ..scene import SceneLabeler

    options = ("cues", "region_size", "rgb", "data_range", "rng", "workers", "mirror")
    given = given_options(arguments, *options)
    model = (FigureGround if arguments.figure_ground else SceneLabeler)(channel_axis=2, **given)
    pairs = _pair(arguments.images, arguments.labels)
    check_model_output(arguments.output, [path for pair in pairs for path in pair])
    configure_decoders()
    bar = shows_bar(arguments)

    # Every bad file is named now, and not one at a time, minutes into the work.
    surveys = []
    for image, labels in tqdm(pairs, "checking", leave=False, unit="file", disable=not bar):
        try:
            surveys.append(survey(labels, read_image(image).shape[:2]))
        except (OSError, ValueError) as error:
            tqdm.write(f"ddcore: {describe(error)}", sys.stderr)
    if failures := len(pairs) - len(surveys):
        raise ValueError(f"{failures} of {len(pairs)} pairs cannot be used; mend or remove them")
    if arguments.figure_ground and arguments.ignore is None:
        check_masks(surveys, "--ignore ")
    coding = LabelFiles(surveys, arguments.ignore, "--ignore")
    model.names, model.colours = coding.name(arguments.names), coding.colours
    for value, area in zip(coding.classes, coding.areas, strict=True):
        words = f"class {value}", model.colours.get(value), model.names.get(value)
        if not arguments.quiet:
            share = format_share(area / sum(coding.areas))
            print(f"{' '.join(filter(None, words))}: {share} of the labelled pixels", flush=True)

    model.fit([image for image, _ in pairs], coding, progress=bar)
    model.save(arguments.output)
    if not arguments.quiet:
        count = counted(len(pairs), "image")
        print(f"{arguments.output}: {len(model.classes)} classes from {count}")
    return 0


def _pair(image_folder: Path, label_folder: Path) -> list[tuple[Path, Path]]:
    """The files that share a name, but for its ending. It prints those that have no partner."""
    for folder in (image_folder, label_folder):
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
    if image_folder.samefile(label_folder):
        raise ValueError("the images and their labels must be in two folders")
    images = _by_name(image_folder, label_folder, ())
    labels = _by_name(label_folder, image_folder, _LABEL_KINDS)
    pairs = [(images[name], labels[name]) for name in images if name in labels]
    if not pairs:
        raise ValueError(
            f"none of the {len(images)} images in {image_folder} shares its name with one of the "
            f"{len(labels)} in {label_folder}; the labels of a.jpg are a.png or a.tif"
        )
    for own, other, lack in ((images, labels, "labels"), (labels, images, "image")):
        for name in sorted(own.keys() - other.keys()):
            print(f"ddcore: {own[name]} has no {lack}, and is left out", file=sys.stderr)
    return pairs


def _by_name(folder: Path, skipped: Path, kinds: tuple[str, ...]) -> dict[Path, Path]:
    files: dict[Path, Path] = {}
    for file in walk_images(folder, skipped, kinds):
        name = file.relative_to(folder).with_suffix("") if file != folder else file
        name = name.with_suffix("") if name.suffix in kinds else name
        if files.setdefault(name, file) != file:
            raise ValueError(f"{files[name]} and {file} have the same name; keep one")
    return files
