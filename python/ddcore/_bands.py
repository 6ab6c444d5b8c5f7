"""Bands of unlike units, such as reflectance beside height, brought to one scale."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._blocks import by_blocks
from ._units import sample_pixels

UNLIKE = 100
"""A band that varies so many times less than another keeps only 10 of the core's 1,024 levels."""


class BandScaling(NamedTuple):
    """A standardised value is (value - centre) / spread, for each band."""

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]

    def apply(self, values: NDArray[Any]) -> NDArray[np.float32]:
        limit = np.finfo(np.float32).max

        def scaled(rows: NDArray[Any]) -> NDArray[np.float32]:
            # An outlier must saturate, and an infinity must still be reported: it becomes NaN.
            levels = ((rows - self.centre) / self.spread).clip(-limit, limit) + 0 * rows
            return np.asarray(levels, np.float32)

        with np.errstate(invalid="ignore"):
            return by_blocks(scaled, values)


def choose_scaling(
    values: NDArray[Any], valid: NDArray[np.bool_] | None, standardize: bool | None
) -> BandScaling | None:
    """The scaling of an (H, W, B) image, if asked for. If unsaid, it warns where one is needed."""
    if standardize is None and values.dtype == np.uint8:
        return None
    if standardize is False or values.shape[2] == 1:
        return None
    sample = sample_pixels(values, valid)
    sample = np.sort(sample[np.isfinite(sample).all(axis=1)], axis=0)
    if not len(sample):
        return None
    tail = len(sample) // 100
    least, low, centre, high, most = sample[[0, tail, len(sample) // 2, ~tail, -1]].astype(float)
    spread = np.where(high > low, high - low, most - least)
    if standardize:
        return BandScaling(centre, np.where(spread > 0, spread, np.maximum(abs(centre), 1)))
    varying = (high - low)[high > low]
    if 0 < len(varying) <= 2 * (UNLIKE * varying < varying.max(initial=0)).sum():
        warnings.warn(
            f"the band at index {np.argmax(high - low)} varies over {UNLIKE} times as much as "
            "half of the bands, which will hardly count; if their units differ, pass "
            "standardize=True (--standardize), and if not, False (--no-standardize)",
            stacklevel=4,
        )
    return None
