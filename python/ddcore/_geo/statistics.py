"""Each band's statistics in each region, gathered a window at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


class BandStatistics:
    """Running sums for the regions with these sorted labels."""

    def __init__(self, labels: NDArray[Any], n_bands: int) -> None:
        self._labels = labels
        self.counts = np.zeros(len(labels), np.int64)
        # Sums are taken about a value of the region, so that an offset costs no precision.
        self._pivots, self._sums, self._squares = np.zeros((3, n_bands, len(labels)))
        self._least, self._most = np.full((2, n_bands, len(labels)), np.nan)

    def add(self, labels: NDArray[Any], values: NDArray[Any]) -> None:
        """Takes in (H, W, B) values, but not those of label 0. It works on runs of one label."""
        flat = labels.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        lengths, kept = np.diff(starts, append=len(flat)), flat[starts] != 0
        regions = self._labels.searchsorted(flat[starts][kept])
        is_new, pivots = self.counts[regions] == 0, np.zeros(len(starts))
        np.add.at(self.counts, regions, lengths[kept])
        for band in range(values.shape[2]):
            plane = values[..., band].astype(np.float64).ravel()
            self._pivots[band, regions[is_new]] = plane[starts[kept][is_new]]
            pivots[kept] = self._pivots[band, regions]
            with np.errstate(all="ignore"):
                moved = plane - pivots.repeat(lengths)
                for combine, totals, terms in (
                    (np.add, self._sums, moved),
                    (np.add, self._squares, moved * moved),
                    (np.fmin, self._least, plane),
                    (np.fmax, self._most, plane),
                ):
                    combine.at(totals[band], regions, combine.reduceat(terms, starts)[kept])

    def of_band(self, band: int) -> dict[str, NDArray[np.float64]]:
        """Columns with a row for each region, which are NaN if it had no pixel."""
        with np.errstate(invalid="ignore"):
            shift = self._sums[band] / self.counts
            variance = np.maximum(self._squares[band] / self.counts - shift**2, 0)
        return {
            "mean": self._pivots[band] + shift,
            "std": np.sqrt(variance),
            "min": self._least[band],
            "max": self._most[band],
        }
