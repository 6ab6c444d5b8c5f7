"""Drawing the words that speak most for a class in an image."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Filtered, Grey
from ._layer import TILE, Layer
from ._maps import CELL
from ._sketch import draw_strokes
from ._template import Template, best_matches

_LEAST_SHARE = 0.2
"""Words are drawn down to this share of the strongest one's vote."""


def draw_evidence(
    layer: Layer, votes: NDArray[np.float32], grey: Grey, zoom: int
) -> NDArray[np.uint8]:
    """The best word of each strong zone, where it and its elements moved to. No zones overlap."""
    plan, image = layer.plan, layer.plan.filter(grey)
    given = (votes.ravel() * _core.describe_crops([layer.core], [grey], 1)).reshape(*plan.zones, -1)
    best = given.max(axis=2)
    least, near = max(_LEAST_SHARE * best.max(), 0), plan.span - 1
    strokes = [np.empty((0, 4), np.float32)]
    while best.max() > least:
        row, column = divmod(int(best.argmax()), best.shape[1])
        word = layer.both_ways[given[row, column].argmax()]
        strokes.append(word.trace(image, _best_place(word, image, (row, column), plan.span)))
        strokes[-1][:, 3] *= best[row, column]
        best[max(row - near, 0) : row + near + 1, max(column - near, 0) : column + near + 1] = 0
    return draw_strokes(plan.size, np.concatenate(strokes), zoom=zoom)


def _best_place(
    word: Template, image: Filtered, zone: tuple[int, int], span: int
) -> tuple[int, int]:
    """The word's best place with its centre in a zone."""
    side, tile = word.shape[0], TILE // CELL
    top, left = (tile * index - side // 2 for index in zone)
    reach = side + span * tile
    down, right = best_matches([word], [image.window((top, left), (reach, reach))])[1].ravel()
    return top + int(down), left + int(right)
