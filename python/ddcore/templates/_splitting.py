"""Cutting a template into parts, and learning each from the places where it fits best."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Filtered
from ._template import Template, joined, shared_sketch

LEAST_ELEMENTS = 4
"""In a part. Fewer would fit anywhere."""
_CUTS = 12
_ROUNDS = 2
_COMPACTNESS = 9.0
"""The nats that a cut earns by removing all scatter of the elements. It decides among equals."""


@dataclass(frozen=True, eq=False)
class Part:
    """The elements in one rectangle of the window."""

    template: Template
    """In the whole window."""
    corners: NDArray[np.int64]
    """The rectangle's first cell, and the one past its last."""

    @property
    def cells(self) -> NDArray[np.int64]:
        return np.stack([self.template.rows, self.template.columns], 1)

    @property
    def scatter(self) -> float:
        return float(self.cells.var(axis=0).sum()) * len(self.template)

    def halves(self, least: int) -> Iterator[tuple[Part, Part]]:
        """The ways to cut this in two, upright or level, with at least `least` elements a side."""
        for axis, places in enumerate(self.cells.T):
            ordered = np.sort(places)[least - 1 : len(places) - least + 1]
            distinct = np.unique(ordered)
            cuts = (distinct[:-1] + distinct[1:] + 1) // 2
            for cut in cuts[:: max(1, len(cuts) // _CUTS)]:
                first, second = self.corners.copy(), self.corners.copy()
                first[1, axis] = second[0, axis] = cut
                before = places < cut
                yield Part(self.template[before], first), Part(self.template[~before], second)


@dataclass(frozen=True, eq=False)
class Aligner:
    """Examples of one shape, and how far and at what cost parts move in them."""

    examples: list[Filtered]
    reach: tuple[int, int]
    stiffness: float
    workers: int | None

    def learn(
        self, n_elements: int, n_parts: int, advance: Callable[[float], None]
    ) -> list[Template]:
        """Up to `n_parts` templates in one window: fewer if no cut leaves enough elements."""
        # A rigid template comes last to the edges that move most. So it gets more elements, and
        # the cuts are chosen again once the parts have found those edges.
        whole = shared_sketch(self.examples, 2 * n_elements)
        for done in range(2):
            advance(done / 2)
            parts = self._cut(whole, n_parts)
            for _ in range(_ROUNDS):
                parts = self._relearn(parts, n_elements)
            whole = joined([part.template for part in parts])
        scores = self._align(parts)[0].T
        return [part.template.judged(own) for part, own in zip(parts, scores, strict=True)]

    def _cut(self, whole: Template, n_parts: int) -> list[Part]:
        parts = [Part(whole, np.array([(0, 0), whole.shape]))]
        least = max(LEAST_ELEMENTS, len(whole) // (5 * n_parts))
        worth = _COMPACTNESS / max(parts[0].scatter, 1.0)
        offers = [self._best_cut(parts[0], least, worth)]
        while len(parts) < n_parts:
            index = max(range(len(parts)), key=lambda index: offers[index][0])
            if not (halves := offers[index][1]):
                break
            parts[index : index + 1] = halves
            offers[index : index + 1] = [self._best_cut(half, least, worth) for half in halves]
        return parts

    def _align(self, parts: Sequence[Part]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """By example and part: MAX2, and the move that attains it."""
        cores = [part.template.core for part in parts]
        return _core.align_parts(cores, self.examples, self.reach, self.stiffness, self.workers)

    def _best_cut(self, part: Part, least: int, worth: float) -> tuple[float, tuple[Part, ...]]:
        """The halves that align best on their own, and what they gain on the part as one."""
        cuts = list(part.halves(least))
        if not cuts:
            return -np.inf, ()
        candidates = [part, *(half for cut in cuts for half in cut)]
        merits = self._align(candidates)[0].mean(axis=0, dtype=np.float64)
        merits -= worth * np.array([candidate.scatter for candidate in candidates])
        gains = merits[1::2] + merits[2::2] - merits[0]
        return float(gains.max()), cuts[int(gains.argmax())]

    def _relearn(self, parts: list[Part], n_elements: int) -> list[Part]:
        """Elements learned from the aligned parts, and shared out among them by weight."""
        moves = self._align(parts)[1]
        offers = [self._sketch(part, moves[:, index]) for index, part in enumerate(parts)]
        owners = np.repeat(range(len(parts)), [len(offer) for offer in offers])
        ranks = np.concatenate([np.arange(len(offer)) for offer in offers])
        weights = np.where(ranks < LEAST_ELEMENTS, np.inf, joined(offers).weights)
        taken = owners[np.lexsort([ranks, -weights])][:n_elements]
        pairs = zip(offers, np.bincount(taken), parts, strict=True)
        return [Part(offer[:count], part.corners) for offer, count, part in pairs]

    def _sketch(self, part: Part, moves: NDArray[np.int64]) -> Template:
        """Twice a part's elements, from its rectangle where it moved to in each example."""
        corner, shape = part.corners[0], tuple(np.diff(part.corners, axis=0)[0])
        windows = [
            example.window(tuple(corner + move), shape)
            for example, move in zip(self.examples, moves, strict=True)
        ]
        try:
            own = shared_sketch(windows, 2 * len(part.template))
        except ValueError:  # The rectangle is blank.
            return part.template
        rows, columns = own.rows + corner[0], own.columns + corner[1]
        return replace(own, rows=rows, columns=columns, size=part.template.size)
