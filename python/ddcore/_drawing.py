"""Pictures of label images."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bands import UNLIKE
from ._blocks import row_blocks
from ._formats.png import encode_png
from ._units import sample_pixels

# A light line beside a dark one shows on any background.
_LINE = (255, 240, 90)
_SHADOW = (25, 20, 30)
_PIXELS_PER_LINE_WIDTH = 800
_CHEQUER_SIDE = 8
_CHEQUER_GREYS = np.uint8(190), np.uint8(225)


def draw_overlay(values: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.uint8]:
    """An (H, W, B) image in RGB, with the boundaries of `labels` and its masked pixels drawn."""
    valid = labels > 0
    picture = to_display(values, valid)
    width = max(1, round(max(labels.shape) / _PIXELS_PER_LINE_WIDTH))
    # Boundaries are few of the pixels, so they are listed once and thickened from the list.
    cuts = [
        (picture, np.divmod(np.flatnonzero(labels[:-1] != labels[1:]), labels.shape[1])),
        (
            picture.swapaxes(0, 1),
            np.divmod(np.flatnonzero(labels[:, :-1] != labels[:, 1:]), labels.shape[1] - 1)[::-1],
        ),
    ]
    for colour, steps in ((_SHADOW, range(1, width + 1)), (_LINE, range(1 - width, 1))):
        for (view, (across, along)), step in product(cuts, steps):
            view[(across + step).clip(0, len(view) - 1), along] = colour
    paint_masked(picture, valid, width)
    return picture


def find_boundaries(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels that have a neighbour with another label."""
    found = np.zeros(labels.shape, bool)
    for plane, marks in ((labels, found), (labels.T, found.T)):
        cut = plane[:-1] != plane[1:]
        marks[:-1] |= cut
        marks[1:] |= cut
    return found


def paint_masked(picture: NDArray[np.uint8], valid: NDArray[np.bool_], zoom: int) -> None:
    """Covers the pixels that are not valid with a chequerboard."""
    if not valid.all():
        rows, columns = (np.arange(n) // (_CHEQUER_SIDE * zoom) % 2 == 0 for n in valid.shape)
        dark = rows[:, None] ^ columns
        np.copyto(picture, np.where(dark, *_CHEQUER_GREYS)[..., None], where=~valid[..., None])


def notebook_png(picture: NDArray[np.uint8], longest_side: int) -> bytes:
    """A picture as a notebook takes it, reduced if it is larger than `longest_side`."""
    from PIL import Image

    zoom = min(1, longest_side / max(picture.shape[:2]))
    height, width = (max(1, round(zoom * side)) for side in picture.shape[:2])
    return encode_png(np.asarray(Image.fromarray(picture).resize((width, height), reducing_gap=2)))


def to_display(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> NDArray[np.uint8]:
    """A new 8-bit RGB picture of an (H, W, B) image."""
    shown = values[..., : 3 if values.shape[2] >= 3 else 1]
    picture = np.empty((*shown.shape[:2], 3), np.uint8)
    if shown.dtype == np.uint8:
        picture[:] = shown
        return picture
    sample = sample_pixels(shown, valid, 2**16).astype(np.float64)
    low, high = np.transpose([_display_range(band) for band in sample.T])
    spans = (high - low)[high > low]
    if values.shape[2] == 3 and spans.max(initial=0) <= UNLIKE * spans.min(initial=np.inf):
        # These may be colours, which stretching each band or raising the black would change.
        low, high = _display_range(sample)
        low = min(low, 0.0)
    gain = 255 / np.where(high > low, high - low, 1)
    with np.errstate(invalid="ignore"):
        for rows in row_blocks(shown):
            levels = (shown[rows].astype(np.float64).clip(low, high) - low) * gain
            picture[rows] = np.fmax(levels + 0.5, 0)
    return picture


def _display_range(sample: NDArray[np.float64]) -> tuple[Any, Any]:
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.1, 99.9)) if sample.size else (0.0, 0.0)
    return (sample.min(), sample.max()) if low == high and sample.size else (low, high)
