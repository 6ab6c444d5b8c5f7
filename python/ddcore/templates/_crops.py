"""Examples that are cropped to their object, and the size at which they are learned."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_array, check_count
from .._core import Filtered, Grey
from ._checks import LEAST_SIDE, check_sides
from ._maps import SATURATION, each_grey, filter_greys, shrunk
from ._template import Template

Size = tuple[int, int]

ALONE = 160, 100
"""Elements have one length, so they make no sketch of a large window. One with more area than a
square of the first side is reduced to the area of a square of the second."""
IN_GROUPS = 80, 80
"""Likewise, for the learners that make many templates."""
_MOST_PIXELS = 2**28
"""In all the maps that a learner holds, at about 10 bytes each."""
_KEPT_PIXELS = 512 * 512
"""Of a crop, until the window is known."""
_MOST_ENLARGEMENT = 8
_FAINTEST_EDGE = SATURATION / 3


@dataclass(frozen=True)
class Crops:
    greys: list[Grey]
    examples: list[Filtered]
    """Their maps, all of one size."""
    full_size: Size
    """That size in the crops' own pixels."""

    def restore(self, template: Template) -> Template:
        """A template of the examples, as one of objects that are as large as the crops."""
        return replace(template, stands_for=self.full_size)


def read_crops(
    images: Iterable[Any],
    least: int,
    shift: int,
    *,
    size: Any = None,
    sides: Size = ALONE,
    channel_axis: int | None = -1,
    workers: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Crops:
    """At least `least` crops, filtered at `size` or else at their median size, within `sides`."""
    given = None if size is None else check_size(size)
    kept = max(_KEPT_PIXELS, 4 * math.prod(given or (0,)))
    greys: list[Grey] = []
    sizes, expected = [], operator.length_hint(images) or math.inf
    for grey in each_grey(images, channel_axis, LEAST_SIDE, workers=workers):
        advance(min(len(greys) / expected, 1))
        greys.append(shrunk(grey, kept))
        sizes.append(grey.size)
    check_enough(greys, least)
    window, full_size = choose_window(median_size(sizes), given, sides)
    check_pixels(len(greys) * math.prod(window), "a smaller size")
    examples = filter_greys(greys, window, shift, workers)
    for index, example in enumerate(examples):
        check_edges(f"images[{index}]", [example])
    return Crops(greys, examples, full_size)


def median_size(sizes: Sequence[Any]) -> Size:
    height, width = np.median(sizes, axis=0)
    return round(height), round(width)


def choose_window(own: Size, given: Size | None = None, sides: Size = ALONE) -> tuple[Size, Size]:
    """The window in which an object of its `own` size is learned, and the size that stands for."""
    side = math.sqrt(math.prod(own))
    if given and math.sqrt(math.prod(given)) > _MOST_ENLARGEMENT * side:
        raise ValueError(
            f"size {given} would enlarge the object's {own[0]} x {own[1]} pixels over "
            f"{_MOST_ENLARGEMENT} times; pass a smaller one"
        )
    if given:
        return given, scaled(given, side / math.sqrt(math.prod(given)))
    if side <= sides[0]:
        return own, own
    return scaled(own, max(sides[1] / side, LEAST_SIDE / min(own))), own


def scaled(size: Size, factor: float) -> Size:
    return max(round(factor * size[0]), 1), max(round(factor * size[1]), 1)


def check_size(size: Any) -> Size:
    if not np.iterable(size) or len(sides := list(size)) != 2:
        raise TypeError(f"size must be a height and a width in pixels, not {size!r}")
    height, width = (check_count("each side of size", side, LEAST_SIDE) for side in sides)
    return height, width


def check_box(name: str, value: Any, image: str, size: Size) -> NDArray[np.float64]:
    """The top left and bottom right corners of a box or a detection, in an image of this size."""
    box = check_array(name, getattr(value, "bbox", value), "iuf").astype(np.float64)
    if box.shape != (4,):
        raise ValueError(f"{name} must be (min_row, min_col, max_row, max_col), not {value!r}")
    first, last = box = box.reshape(2, 2)
    if not ((first >= 0) & (first < last) & (last <= size)).all():
        raise ValueError(
            f"{name} is empty or not inside {image}, of {size[0]} x {size[1]} pixels; "
            "pass (min_row, min_col, max_row, max_col)"
        )
    check_sides(name, (last - first).astype(int).tolist())
    return box


def check_enough(greys: Sequence[Grey], least: int) -> None:
    if len(greys) < least:
        raise ValueError(f"images are too few: {len(greys)}; pass at least {least}")


def check_pixels(count: float, remedy: str) -> None:
    if count > _MOST_PIXELS:
        raise ValueError(
            f"images would be filtered at {count:,.0f} pixels in all, over the limit of "
            f"{_MOST_PIXELS:,}; pass fewer images, or {remedy}"
        )


def check_edges(name: str, views: Iterable[Filtered], remedy: str = "leave it out") -> None:
    """Refuses an image that could not make a template, were it alone."""
    if all(view.strongest < _FAINTEST_EDGE for view in views):
        raise ValueError(f"{name} is blank, or has no sharp edge at this size; {remedy}")
