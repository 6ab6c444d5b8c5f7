"""Turns whatever a user calls an image into the layout and types that the core takes."""

from __future__ import annotations

import math
import os
import sys
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._blocks import any_band, by_blocks, copy_of, row_blocks
from ._checks import check_array, check_count, check_mask, check_number, check_switch
from ._units import Units, sample_pixels, to_core_type

_MAX_VALUES = 2**34


CoreImage: TypeAlias = tuple[
    NDArray[Any], NDArray[np.bool_] | None, bool, tuple[float, float] | None
]
"""An image as the core's functions take it: values, mask, rgb and data range."""


@dataclass(frozen=True, eq=False)
class Pixels:
    """An image as the core takes it, and the way back to the user's layout and units."""

    values: NDArray[Any]
    """(H, W, B), C-contiguous, of uint8, uint16 or float32. Grey stored as RGB has one band."""
    units: Units
    n_bands: int
    """The number of bands in the user's array."""
    channel_axis: int | None
    """Where they were in it: None for a 2-D array."""
    borrowed: bool = False
    """Whether `values` is the user's own memory."""

    def snapshot(self) -> Pixels:
        """These pixels, safe from later changes to the user's array."""
        return replace(self, values=copy_of(self.values), borrowed=False) if self.borrowed else self

    def restore(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values of shape (..., B) from the core, with the user's bands and units."""
        restored = self.units.to_user(values)
        if values.shape[-1] == self.n_bands:
            return restored
        return by_blocks(lambda rows: rows.repeat(self.n_bands, -1), restored)


def prepare_pixels(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | None = -1,
    rgb: bool | None = None,
    data_range: tuple[float, float] | None = None,
) -> tuple[Pixels, NDArray[np.bool_] | None]:
    """The image's pixels, and which of them count (None if all do)."""
    array, hidden = _unwrap(image)
    axis = find_channel_axis(array.shape, channel_axis)
    bands = _bands_last(array, axis)
    n_bands = bands.shape[2]
    check_size(*bands.shape)
    rgb = check_switch("rgb", rgb)
    if rgb and n_bands not in (1, 3):
        raise ValueError(
            f"rgb=True needs 3 channels, but image has {n_bands}; select them, as in image[..., :3]"
        )

    valid = None if mask is None else check_mask(mask, bands.shape[:2])
    if hidden is not None:
        shown = by_blocks(lambda rows: ~any_band(rows), _bands_last(hidden, axis))
        valid = shown if valid is None else valid & shown
    if valid is not None and valid.all():
        valid = None
    if n_bands == 3 and (rgb is None or rgb) and is_grey(bands, valid):
        bands = bands[..., :1]
    values, units = to_core_type(bands, valid, data_range)
    return Pixels(values, units, n_bands, axis, np.may_share_memory(values, array)), valid


def check_size(height: int, width: int, n_bands: int = 1) -> None:
    """Refuses an image that is empty or past the limits, before anything is allocated for it."""
    if height * width * n_bands == 0:
        raise ValueError(f"image is empty: {height} x {width} pixels of {n_bands} bands")
    if height * width > _core.MAX_PIXELS:
        raise ValueError(
            f"image has {height} x {width} pixels, over the limit of {_core.MAX_PIXELS:,}; "
            "reduce it or segment it in parts"
        )
    if n_bands > _core.MAX_BANDS:
        raise ValueError(
            f"image has {n_bands} bands, over the limit of {_core.MAX_BANDS}; check channel_axis, "
            "reduce the bands, or, for a volume, segment each slice"
        )
    if height * width * n_bands > _MAX_VALUES:
        raise ValueError(
            f"image has {height} x {width} x {n_bands} values, over the limit of {_MAX_VALUES:,}; "
            "reduce it or segment it in parts"
        )


def check_range(data_range: Any) -> tuple[float, float]:
    try:
        low, high = (check_number("data_range", end) for end in data_range)
    except (TypeError, ValueError):
        raise TypeError(f"data_range must be a pair (low, high), not {data_range!r}") from None
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"data_range must be finite, with low < high, not {data_range!r}")
    return low, high


def _unwrap(image: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The image's values and, if it carries a mask of its own, those that are hidden."""
    if type(image) is np.ndarray:
        return check_array("image", image), None
    if isinstance(image, str | bytes | os.PathLike):
        raise TypeError("image must be an array, not a path; open it with ddcore.read_image(path)")
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(image, pillow.Image):
        from ._formats.pillow import from_pillow

        image = from_pillow(image)
    # A lazy array is measured before it is loaded. Its two longest axes are taken for the image's.
    sides = sorted(getattr(image, "shape", ()))
    if len(sides) >= 2 and all(isinstance(side, int) for side in sides):
        check_size(*sides[-2:])
    if not isinstance(image, np.ndarray) and hasattr(image, "__array__"):
        image = np.asanyarray(image)
    hidden = np.ma.getmaskarray(image) if np.ma.is_masked(image) else None
    return check_array("image", image), hidden


def find_channel_axis(shape: tuple[int, ...], channel_axis: int | None) -> int | None:
    if channel_axis is not None and check_count("channel_axis", channel_axis, least=-3) > 2:
        raise ValueError(f"channel_axis must be from -3 to 2, or None, not {channel_axis}")
    if len(shape) == 2:
        return None
    if len(shape) < 2:
        raise ValueError(f"image has shape {shape}; it must be 2-D, or 3-D with channels")
    if len(shape) > 3 or channel_axis is None:
        raise ValueError(
            f"image of shape {shape} with channel_axis={channel_axis} is a volume or a batch; "
            "segment each 2-D slice"
        )
    first, others = shape[0], min(shape[1:])
    if channel_axis == -1 and others > 4 and 0 < first <= max(4, others // 4):
        raise ValueError(
            f"image of shape {shape} looks channel-first, or like a volume; pass channel_axis=0, "
            f"segment each slice, or pass channel_axis=2 if it does have {shape[2]} bands"
        )
    return int(channel_axis) % 3


def _bands_last(array: NDArray[Any], axis: int | None) -> NDArray[Any]:
    return array[..., None] if axis is None else np.moveaxis(array, axis, 2)


def is_grey(bands: NDArray[Any], valid: NDArray[np.bool_] | None) -> bool:
    # A sample clears nearly every colour picture without a pass over it.
    sample = sample_pixels(bands, valid)
    if (sample != sample[:, :1]).any():
        return False
    for rows in row_blocks(bands):
        red, green, blue = np.moveaxis(bands[rows], 2, 0)
        coloured = (red != green) | (red != blue)
        if (coloured if valid is None else coloured & valid[rows]).any():
            return False
    return True
