"""Drawing elements as bars."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._template import Template

_FRAME = 200
_MOST_PIXELS = 2**30


def draw_strokes(
    size: tuple[int, int],
    strokes: NDArray[np.float32],
    scale: float = 1.0,
    zoom: int = 1,
    full: float | None = None,
) -> NDArray[np.uint8]:
    """Dark bars on white, in a picture of `zoom` times `size`.

    Each of the (n, 4) `strokes` is a row and a column in pixels, an orientation and a strength.
    A bar is black at the strength `full`, by default the greatest. `scale` is that of the elements.
    """
    if zoom > 1 and size[0] * size[1] * zoom**2 > _MOST_PIXELS:
        raise ValueError(f"zoom={zoom} would draw over {_MOST_PIXELS:,} pixels; pass a smaller one")
    zoomed = np.array(strokes, np.float32, order="C")
    zoomed[:, :2] = (zoomed[:, :2] + 0.5) * zoom - 0.5
    full = full or float(strokes[:, 3].max(initial=1e-9))
    return _core.draw_strokes((size[0] * zoom, size[1] * zoom), zoomed, scale * zoom, full)


def draw_sheet(words: Sequence[Template], columns: int, zoom: int) -> NDArray[np.uint8]:
    """Words of one size side by side, in grey frames."""
    height, width = (side * zoom + 1 for side in words[0].size)
    rows = math.ceil(len(words) / columns)
    sheet = np.full((rows * height + 1, columns * width + 1), _FRAME, np.uint8)
    for index, word in enumerate(words):
        top, left = index // columns * height, index % columns * width
        picture = draw_strokes(word.size, word.strokes(), zoom=zoom)
        sheet[top + 1 : top + height, left + 1 : left + width] = picture
    return sheet
