"""Pictures of label images."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._units import sample_pixels

# A light line beside a dark one shows on any background.
_LINE = (255, 240, 90)
_SHADOW = (25, 20, 30)
_PIXELS_PER_LINE_WIDTH = 800
_CHEQUER_SIDE = 8


def draw_overlay(values: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.uint8]:
    """An (H, W, B) image in RGB, with the boundaries of `labels` and its masked pixels drawn."""
    valid = labels > 0
    picture = to_display(values, valid)
    width = max(1, round(max(labels.shape) / _PIXELS_PER_LINE_WIDTH))
    before, after = find_boundaries(labels, width)
    picture[after] = _SHADOW
    picture[before] = _LINE
    paint_masked(picture, valid, width)
    return picture


def find_boundaries(labels: NDArray[Any], width: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The pixels within `width` of a boundary: those above or left of it, and those beyond."""
    before, after = np.zeros((2, *labels.shape), bool)
    for plane, first, second in ((labels, before, after), (labels.T, before.T, after.T)):
        cut = plane[:-1] != plane[1:]
        for step in range(min(width, len(cut))):
            first[: len(cut) - step] |= cut[step:]
            second[step + 1 :] |= cut[: len(cut) - step]
    return before, after


def paint_masked(picture: NDArray[np.uint8], valid: NDArray[np.bool_], zoom: int) -> None:
    """Covers the pixels that are not valid with a chequerboard."""
    if not valid.all():
        rows, columns = (np.arange(n) // (_CHEQUER_SIDE * zoom) % 2 == 0 for n in valid.shape)
        dark = rows[:, None] ^ columns
        picture[~valid & dark], picture[~valid & ~dark] = 190, 225


def encode_png(picture: NDArray[np.uint8], longest_side: int) -> bytes:
    """A picture as a notebook takes it, reduced if it is larger than `longest_side`."""
    from PIL import Image

    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(file, "PNG")
    return file.getvalue()


def to_display(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> NDArray[np.uint8]:
    """A new 8-bit RGB picture of an (H, W, B) image."""
    shown = values[..., : 3 if values.shape[2] >= 3 else 1]
    picture = np.empty((*shown.shape[:2], 3), np.uint8)
    if shown.dtype == np.uint8:
        picture[:] = shown
        return picture
    sample = sample_pixels(shown, valid, 2**16).astype(np.float64)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.1, 99.9)) if sample.size else (0.0, 0.0)
    if low == high and sample.size:
        low, high = sample.min(), sample.max()
    if values.shape[2] == 3:
        # Raising the black level would change the colours.
        low = min(low, 0.0)
    with np.errstate(invalid="ignore"):
        for band in range(3):
            plane = shown[..., band % shown.shape[2]].astype(np.float64)
            levels = (np.clip(plane, low, high) - low) * (255 / ((high - low) or 1))
            picture[..., band] = np.nan_to_num(levels + 0.5)
    return picture
