"""Decoded values in the form that `read_image` returns, whichever library decoded them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._blocks import any_band, by_blocks


def assemble(
    bands: NDArray[Any], hidden: NDArray[np.bool_] | None = None, orientation: Any = 1
) -> NDArray[Any]:
    """(H, W, B) values made upright, and masked where they are `hidden` or not finite."""
    if bands.dtype.kind == "f":
        missing = by_blocks(lambda rows: any_band(~np.isfinite(rows)), bands)
        hidden = missing if hidden is None else hidden | missing
    values = _upright(bands[..., 0] if bands.shape[2] == 1 else bands, orientation)
    values = np.require(values, values.dtype.newbyteorder("="), ["C", "W"])
    if hidden is None or not hidden.any():
        return values
    mask = _upright(hidden, orientation)[..., None].repeat(bands.shape[2], axis=2)
    return np.ma.MaskedArray(values, mask.reshape(values.shape))


def split_alpha(bands: NDArray[Any], orientation: Any = 1) -> NDArray[Any]:
    """Like `assemble`, for grey or RGB that an alpha channel may follow."""
    if bands.shape[2] in (2, 4):
        return assemble(bands[..., :-1], bands[..., -1] == 0, orientation)
    return assemble(bands, None, orientation)


def is_nodata(bands: NDArray[Any], nodata: Sequence[float | None]) -> NDArray[np.bool_]:
    """The pixels that are missing, given the nodata value of each band that has one."""
    declared = {band: value for band, value in enumerate(nodata) if value is not None}
    if not declared:
        return np.zeros(bands.shape[:2], bool)
    # Real pixels reach 0, or any 8-bit value, in single bands.
    is_ordinary = bands.dtype == np.uint8 or not any(declared.values())

    def missing(rows: NDArray[Any]) -> Any:
        matches = (rows[..., band] == value for band, value in declared.items())
        return reduce(np.logical_and if is_ordinary else np.logical_or, matches)

    with np.errstate(over="ignore"):
        if bands.dtype.kind == "f":
            declared = {band: bands.dtype.type(value) for band, value in declared.items()}
        return by_blocks(missing, bands)


def undo_orientation(orientation: Any) -> tuple[bool, int, int]:
    """For an EXIF or TIFF orientation: whether to swap the axes, then the step along each."""
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return orientation in (5, 6, 7, 8), down, across


def _upright(array: NDArray[Any], orientation: Any) -> NDArray[Any]:
    is_turned, down, across = undo_orientation(orientation)
    return (array.swapaxes(0, 1) if is_turned else array)[::down, ::across]
