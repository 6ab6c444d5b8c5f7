"""How much each part of the graph counts.

Neighbours' measurements overlap, and a region's classifier has seen its surroundings. At full
weight the graph would count the same evidence many times, and smooth thin parts away.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from ..._archive import Arrays
from ..._optimising import minimise

_USUAL = np.array([0.7, 0.4, 0.3, 0.05])
_PULL = 0.1
"""Towards the usual powers, in nats a pixel if there is one image."""


def first_messages(structure: Arrays, measured: NDArray[Any], arrays: Arrays) -> NDArray[Any]:
    """(regions, classes, 4): to first order, what each part adds to the log-probabilities.

    `measured` has those by the regions' classifier alone.
    """
    ends, parents, guesses = structure["ends"], structure["parents"], np.exp(measured)
    edges, vertices = (
        (structure[kind] @ arrays[kind] + arrays[f"{kind}_bias"])[:, 0]
        for kind in ("edge", "vertex")
    )
    # A contour through a vertex runs along two of its edges.
    vertex, _ = slots = np.nonzero(parents >= 0)
    through = np.bincount(parents[slots], vertices[vertex] / 2, len(ends))

    def around(weights: NDArray[Any]) -> NDArray[Any]:
        links = sparse.coo_array((weights, ends.T), shape=(len(guesses),) * 2)
        return np.asarray((links + links.T) @ guesses)

    neighbours = around(np.ones(len(ends))) @ np.log(arrays["neighbours"])
    return np.stack([measured, neighbours, -around(edges), -around(through)], axis=2)


def fit_powers(
    messages: NDArray[Any], classes: NDArray[Any], areas: NDArray[Any], n_images: int
) -> NDArray[np.float64]:
    """Those under which the regions' true `classes` are likeliest, weighted by `areas`."""
    shares, pull = areas / areas.sum(), _PULL / n_images
    of_truth = shares @ messages[np.arange(len(classes)), classes]

    def loss(powers: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        scores, away = messages @ powers, powers - _USUAL
        totals = special.logsumexp(scores, axis=1)
        expected = np.einsum("i,ic,ick->k", shares, np.exp(scores - totals[:, None]), messages)
        value = shares @ totals - of_truth @ powers + pull * away @ away
        return value, expected - of_truth + 2 * pull * away

    return minimise("FigureGround.fit", loss, _USUAL, bounds=[(0.2, 1.0)] + [(0.0, 1.0)] * 3)
