"""Detections drawn on their image."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._drawing import to_display
from .._pixels import prepare_pixels
from ._checks import check_up_to
from ._detection import Detection
from ._sketch import draw_strokes

_SIDES = 640, 2048
"""The least and the most that the longer side of a picture has."""
_LONGEST_SIDE = 8192
_INK, _FRAME, _TEXT = (255, 214, 40), (40, 200, 255), (10, 20, 40)
_DIMMED = 0.7


def overlay(
    image: Any,
    detections: Iterable[Detection],
    *,
    side: int | None = None,
    channel_axis: int | None = -1,
) -> NDArray[np.uint8]:
    """Draws each detection's box, score and deformed sketch on its image.

    Parameters
    ----------
    image : array
        The one that was searched.
    detections : list of Detection
        What was found in it.
    side : int, optional
        The picture's longer side, at most 8,192. By default the image's, within 640 to 2,048.
    channel_axis
        As for `ddcore.segment`.

    Returns
    -------
    (H, W, 3) ndarray of uint8
        An RGB picture.
    """
    pixels, valid = prepare_pixels(image, channel_axis=channel_axis)
    shape = pixels.values.shape[:2]
    usual = min(max(*shape, _SIDES[0]), _SIDES[1])
    side = usual if side is None else check_up_to("side", side, _LONGEST_SIDE)
    found: list[Any] = list(detections) if isinstance(detections, Iterable) else [None]
    if not all(isinstance(each, Detection) for each in found):
        raise TypeError("detections must be a list of Detection, as `detect` returns")
    if any(each.image_shape != shape for each in found):
        raise ValueError(f"detections are of another image than this one of shape {shape}")
    return _draw(to_display(pixels.values, valid), found, side / max(shape))


def _draw(
    display: NDArray[np.uint8], detections: list[Detection], zoom: float
) -> NDArray[np.uint8]:
    from PIL import Image, ImageDraw, ImageFont

    height, width = (max(round(zoom * side), 1) for side in display.shape[:2])
    picture = Image.fromarray(display).resize((width, height), Image.Resampling.BILINEAR)
    picture = picture.point(lambda level: round(_DIMMED * level))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(max(12, max(height, width) // 60))
    line = max(1, max(height, width) // _SIDES[0])
    # The best comes last, and so lies on top.
    for each in reversed(detections):
        top, left, bottom, right = (round(zoom * end) for end in each.bbox)
        if top < bottom and left < right:
            strokes = each.elements.copy()
            strokes[:, :2] = zoom * (strokes[:, :2] + 0.5) - 0.5 - [top, left]
            bars = draw_strokes(
                (bottom - top, right - left), strokes, zoom * each.scale * each.reduction
            )
            picture.paste(_INK, (left, top), Image.fromarray(255 - bars))
            draw.rectangle((left, top, right - 1, bottom - 1), outline=_FRAME, width=line)
            place, score = (left + 2, top + 1), f"{each.score:.1f}"
            draw.rectangle((left, top, *draw.textbbox(place, f"{score} ", font)[2:]), _FRAME)
            draw.text(place, score, _TEXT, font)
    return np.array(picture)
