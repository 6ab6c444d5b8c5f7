"""Searching an image for templates, and what is found."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import check_count, check_number, check_workers
from ._checks import check_flag, check_zoom
from ._maps import SATURATION
from ._sketch import draw_strokes
from ._template import Template

_MOST_POSES = 100_000
_SCALES = 0.1, 1000.0
"""The least and the most that an image is reduced by, for the core."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A template found in an image.

    Attributes
    ----------
    score : float
        The template's score there.
    bbox : tuple of int
        (min_row, min_col, max_row, max_col), half-open: the upright box around the template's
        window, cut to the image.
    centre : tuple of float
        The row and column of the whole window's centre.
    scale : float
        The object's size over the template's.
    mirrored : bool
        Whether the left-right mirror image was found.
    aspect, rotation : float
        The template was mirrored, then stretched, then turned by degrees anticlockwise.
    template : int
        Its index, among those given to `detect`.
    elements : (n, 4) ndarray
        Where each element moved to: its row and column, its orientation in sixteenths of a half
        turn clockwise from vertical, and its response, from 0 to 6.
    image_shape : tuple of int
        The image's height and width.
    reduction : float
        The template's. Elements are this times `scale` times their usual length.
    """

    score: float
    bbox: tuple[int, int, int, int]
    centre: tuple[float, float]
    scale: float
    mirrored: bool
    aspect: float
    rotation: float
    template: int
    elements: NDArray[np.float32] = field(repr=False)
    image_shape: tuple[int, int] = field(repr=False)
    reduction: float = field(repr=False)

    def sketch(self, *, zoom: int = 1) -> NDArray[np.uint8]:
        """The deformed template as dark bars on white, at `zoom` times the image's size.

        Parameters
        ----------
        zoom : int
            The picture's pixels along one of the image's, from 1 to 16.
        """
        length = self.scale * self.reduction
        return draw_strokes(self.image_shape, self.elements, length, check_zoom(zoom), SATURATION)


def check_numbers(name: str, values: Any, factor: float = 1.0) -> dict[float, float]:
    """The distinct values of a number or a list, by what `factor` times each is in the core."""
    listed = values if np.iterable(values) else [values]
    numbers = [check_number(name, value) for value in itertools.islice(listed, _MOST_POSES + 1)]
    if not numbers:
        raise ValueError(f"{name} is empty; pass at least one value")
    return {float(np.float32(min(max(factor * each, -1e9), 1e9))): each for each in numbers}


def check_scales(scales: Any, reduction: float) -> dict[float, float]:
    checked = check_numbers("scales", scales, reduction)
    least, most = (end / reduction for end in _SCALES)
    for scale in checked.values():
        if not least <= scale <= most:
            raise ValueError(f"scales holds {scale:g}; pass values from {least:g} to {most:g}")
    return checked


class Search:
    """The options of `detect`, checked and as the core takes them for templates of a reduction."""

    def __init__(
        self,
        reduction: float,
        /,
        *,
        scales: Iterable[float] = (1.0,),
        mirror: bool = False,
        rotations: Iterable[float] = (0.0,),
        aspects: Iterable[float] = (1.0,),
        threshold: float = 0.0,
        limit: int | None = 100,
        overlap: float = 0.3,
        overhang: float = 0.25,
        **unknown: Any,
    ) -> None:
        for name in unknown:
            raise TypeError(f"{name} is no option of detect; see help(ddcore.templates.detect)")
        sides = (False, True) if check_flag("mirror", mirror) else (False,)
        sizes = check_scales(scales, reduction)
        turns = check_numbers("rotations", rotations)
        stretches = check_numbers("aspects", aspects)
        if (count := len(sides) * len(sizes) * len(turns) * len(stretches)) > _MOST_POSES:
            raise ValueError(
                f"scales, mirror, rotations and aspects make {count:,} poses, over the limit of "
                f"{_MOST_POSES:,}; pass fewer"
            )
        self._given, self._reduction = (sizes, stretches, turns), reduction
        self.options = {
            "scales": list(sizes),
            "poses": list(itertools.product(sides, stretches, turns)),
            "threshold": check_number("threshold", threshold),
            "limit": 2**31 if limit is None else check_count("limit", limit),
            "overlap": check_number("overlap", overlap),
            "overhang": check_number("overhang", overhang),
        }

    def detection(self, found: _core._Found, shape: tuple[int, int]) -> Detection:
        """What the core found in an image of this shape."""
        index, score, centre, size, scale, (mirrored, aspect, rotation), strokes = found
        sizes, stretches, turns = self._given
        pose = sizes[scale], mirrored, stretches[aspect], turns[rotation]
        box = _box(centre, size, shape)
        return Detection(score, box, centre, *pose, index, strokes, shape, self._reduction)


def search(
    templates: Sequence[Template], image: _core.Grey, *, workers: int | None = None, **options: Any
) -> list[Detection]:
    """`detect`, for plain templates."""
    # Generators are read once, whatever the number of groups.
    options = {
        name: list(itertools.islice(value, _MOST_POSES + 1))
        if isinstance(value, Iterator)
        else value
        for name, value in options.items()
    }
    groups: dict[float, list[int]] = {}
    for index, template in enumerate(templates):
        groups.setdefault(template.reduction, []).append(index)
    wanted = {reduction: Search(reduction, **options) for reduction in groups}
    tasks = [([templates[i].core for i in own], wanted[key].options) for key, own in groups.items()]
    order, detections = list(itertools.chain(*groups.values())), []
    for found in _core.detect_templates(tasks, image, check_workers(workers)):
        index = order[found[0]]
        own = wanted[templates[index].reduction]
        detections.append(own.detection((index, *found[1:]), image.size))
    return detections


def best_only(template: Template, size: tuple[int, int]) -> dict[str, Any]:
    """The options for the best place inside an image, which is enlarged if it is too small."""
    room = min(size[0] / template.size[0], size[1] / template.size[1])
    if room < _SCALES[0]:
        raise ValueError(
            f"image is too small: {size[0]} x {size[1]} pixels, for a template of "
            f"{template.full_size[0]} x {template.full_size[1]}; pass a larger one"
        )
    scale = min(1.0, room / template.reduction)
    return {"scales": [scale], "threshold": -np.inf, "limit": 1, "overhang": 0}


def _box(
    centre: tuple[float, float], size: tuple[float, float], shape: tuple[int, int]
) -> tuple[int, int, int, int]:
    height, width = round(size[0]), round(size[1])
    top, left = math.floor(centre[0] + 1 - height / 2), math.floor(centre[1] + 1 - width / 2)
    rows = [min(max(row, 0), shape[0]) for row in (top, top + height)]
    columns = [min(max(column, 0), shape[1]) for column in (left, left + width)]
    return rows[0], columns[0], rows[1], columns[1]
