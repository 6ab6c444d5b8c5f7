"""What dictionaries and classifiers share: the images and patches that words come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._core import Filtered, Grey
from ._checks import LEAST_SIDE
from ._maps import each_grey, window_sums

SHIFT = 1
SCORING = "correlation"
NO_EDGES = "images are blank: they have no edge to learn; pass pictures with more contrast"
_RIM = 0.3
"""The share of a window, on each side, that is not its middle."""
_KEENNESS = 3


def usable_greys(
    images: Iterable[Any],
    channel_axis: int | None,
    workers: int | None,
    least_side: int = LEAST_SIDE,
) -> Iterator[Grey]:
    """Each image's lightness in turn. One that is blank or too small is refused."""
    for index, grey in enumerate(each_grey(images, channel_axis, least_side, workers=workers)):
        if grey.is_blank:
            raise ValueError(f"images[{index}] is blank: it has no edge to match; leave it out")
        yield grey


def draw_patches(
    image: Filtered, side: int, count: int, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, int], Filtered]]:
    """Square windows inside an image, with their places. Those without an edge are left out.

    The more edges a window's middle holds, the likelier it is drawn.
    """
    rim = int(_RIM * side)
    edges = image.sum1().sum(axis=0, dtype=np.float64)
    edges, middle = edges[rim : len(edges) - rim, rim : edges.shape[1] - rim], side - 2 * rim
    held = window_sums(edges, (middle, middle)).clip(1e-9) ** _KEENNESS
    drawn = rng.choice(held.size, count, p=held.ravel() / held.sum())
    for index in drawn.tolist():
        place = divmod(index, held.shape[1])
        if (patch := image.window(place, (side, side))).strongest > 0:
            yield place, patch
