"""From users' images to filtered ones.

Maps and elements lie on a lattice of cells of `CELL` x `CELL` pixels. Rows, columns, places, shapes
and shifts count cells; a `size` counts pixels. Pairs are (row, column).

A `Grey` is an image's lightness. It has `size`, `is_blank`, `array()` and `resized(size)`.

A `Filtered` holds SUM1 (normalised, saturated Gabor energy, from 0 to `SATURATION`) and MAX1 (its
maximum over an element's moves). It has `size`, `shape`, `shift` and `strongest`; `sum1()` and
`max1()`, which are (orientation, row, column) arrays; and `window(place, shape)`, `mirrored()` and
`with_shift(shift)`, which do not filter again. A window may reach past the borders.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import check_workers
from .._core import Filtered, Grey
from .._pixels import CoreImage, prepare_pixels
from ._checks import check_list, check_sides

CELL = 2
ORIENTATIONS = 16
SATURATION = 6.0
MAX_SHIFT = 3
SHIFT = 1
"""The cells by which elements move either way, by default."""
_BATCH_VALUES = 2**21
"""Images are read side by side, until they hold this many values."""
_BATCH_IMAGES = 64


def read_grey(image: Any, channel_axis: int | None = -1, workers: int | None = None) -> Grey:
    pixels, valid = prepare_pixels(image, channel_axis=channel_axis)
    return _core.read_greys([("", (pixels.values, valid, True, None))], check_workers(workers))[0]


def read_greys(images: Iterable[Any], channel_axis: int | None = -1) -> list[Grey]:
    return list(each_grey(images, channel_axis))


def each_grey(
    images: Iterable[Any],
    channel_axis: int | None = -1,
    least_side: int = 1,
    name: str = "images",
    workers: int | None = 1,
) -> Iterator[Grey]:
    """The lightness of each image, read a few at a time. An error names the one at fault."""
    check_list(name, images)
    if isinstance(images, np.ndarray) and images.shape[2:] in ((), (3,), (4,)) and images.ndim > 1:
        raise ValueError(f"{name} is one image of shape {images.shape}; pass a list of images")
    waiting: list[tuple[str, CoreImage]] = []
    values, workers = 0, check_workers(workers)
    for index, image in enumerate(images):
        own = f"{name}[{index}]"
        try:
            pixels, valid = prepare_pixels(image, channel_axis=channel_axis)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{own}: {error}") from None
        check_sides(own, pixels.values.shape[:2], least_side)
        values += pixels.values.size
        full = values >= _BATCH_VALUES or len(waiting) + 1 == _BATCH_IMAGES
        # A generator may fill the same array again.
        kept = pixels if full else pixels.snapshot()
        waiting.append((f"{own}: ", (kept.values, valid, True, None)))
        if full:
            yield from _core.read_greys(waiting, workers)
            waiting, values = [], 0
    yield from _core.read_greys(waiting, workers)


def shrunk(grey: Grey, pixels: int) -> Grey:
    """The image, reduced to about this many pixels if it has more."""
    factor = math.sqrt(pixels / math.prod(grey.size))
    height, width = (math.ceil(factor * side) for side in grey.size)
    return grey.resized((height, width)) if factor < 1 else grey


def in_cells(pixels: Any) -> tuple[int, int]:
    return math.ceil(pixels[0] / CELL), math.ceil(pixels[1] / CELL)


def window_sums(plane: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.float64]:
    """The sum over each window of this shape that lies inside the plane."""
    sums = np.pad(plane.cumsum(0, np.float64).cumsum(1), (1, 0))
    strips: NDArray[np.float64] = sums[shape[0] :] - sums[: -shape[0]]
    return strips[:, shape[1] :] - strips[:, : -shape[1]]


def filter_greys(
    greys: Sequence[Grey],
    size: tuple[int, int] | None = None,
    shift: int = SHIFT,
    workers: int | None = None,
) -> list[Filtered]:
    """The maps of each image, after resizing it to `size` if that is given."""
    return _core.filter_images(list(greys), size, shift, check_workers(workers))
