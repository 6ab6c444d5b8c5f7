"""A list of different labelings of one image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Labelings:
    """Different labelings of one image, the most probable first.

    Attributes
    ----------
    alternatives : (n, H, W) ndarray of int32
        The labelings.
    energies : (n,) ndarray
        For `min_bayes_risk`.
    features : (n, F) ndarray
        For `Reranker`.
    """

    alternatives: NDArray[np.int32]
    energies: NDArray[np.float64]
    features: NDArray[np.float64]

    @property
    def labels(self) -> NDArray[np.int32]:
        """(H, W): the most probable labeling."""
        first: NDArray[np.int32] = self.alternatives[0]
        return first

    def __repr__(self) -> str:
        count, height, width = self.alternatives.shape
        return f"<Labelings: {count} of {height} x {width}>"
