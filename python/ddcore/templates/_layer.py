"""Words of one size, which the core matches in each zone of an image.

A zone is a square of tiles, and zones overlap. A word's score in a zone is its best active
correlation there (MAX2), in standard deviations from its usual one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Filtered, Grey
from ._maps import CELL
from ._template import Template, shared_sketch
from ._words import NO_EDGES, SCORING, SHIFT, draw_patches

TILE = 12
"""The pixels along the side of a tile."""
_GAUGING_IMAGES = 32
_LEAST_SPREAD = 0.05


@dataclass(frozen=True)
class Plan:
    """How a layer sees an image."""

    tiles: tuple[int, int]
    """The rows and columns of tiles to which the image is resized."""
    side: int
    """A word's height and width in pixels."""
    span: int
    """The tiles along a zone's side."""

    @property
    def size(self) -> tuple[int, int]:
        return TILE * self.tiles[0], TILE * self.tiles[1]

    @property
    def zones(self) -> tuple[int, int]:
        return self.tiles[0] - self.span + 1, self.tiles[1] - self.span + 1

    def filter(self, grey: Grey, shift: int = SHIFT) -> Filtered:
        return _core.Layer.filter(grey, self.tiles, shift)


@dataclass(frozen=True, eq=False)
class Layer:
    plan: Plan
    words: Sequence[Template]

    @classmethod
    def learn(
        cls,
        plan: Plan,
        greys: Sequence[Grey],
        sources: NDArray[np.intp],
        n_elements: int,
        rng: np.random.Generator,
        workers: int | None,
    ) -> Layer:
        """Sketches a word from a patch of each of the images that `sources` index."""
        words, side = [], plan.side // CELL
        for index, count in zip(*np.unique(sources, return_counts=True), strict=True):
            # Without shifts, the elements settle on the very edges of their one example.
            for _, patch in draw_patches(plan.filter(greys[index], 0), side, count, rng):
                word = shared_sketch([patch], n_elements, scoring=SCORING)
                words.append(replace(word, shift=SHIFT))
        if not words:
            raise ValueError(NO_EDGES)
        sample = [greys[index] for index in rng.permutation(len(greys))[:_GAUGING_IMAGES]]
        return cls(plan, words)._standardised(sample, workers)

    def _standardised(self, greys: list[Grey], workers: int | None) -> Layer:
        """With weights under which each word's scores on these images have mean 0 and spread 1."""
        images = [self.plan.filter(grey) for grey in greys]
        scores = self.core.scores(images, workers).reshape(-1, len(self.words))
        spreads = scores.std(axis=0, dtype=np.float64) + _LEAST_SPREAD
        offsets = scores.mean(axis=0, dtype=np.float64) / spreads
        words = [
            replace(
                word,
                weights=word.weights / spread,
                log_z=np.full(len(word), offset / len(word), np.float32),
            )
            for word, spread, offset in zip(
                self.words, spreads.tolist(), offsets.tolist(), strict=True
            )
        ]
        return Layer(self.plan, words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layer, (self.plan, self.words)

    @cached_property
    def both_ways(self) -> list[Template]:
        """The words, and then their mirror images."""
        return [*self.words, *(word.posed(mirrored=True) for word in self.words)]

    @cached_property
    def core(self) -> _core.Layer:
        return _core.Layer([word.core for word in self.both_ways], self.plan.tiles, self.plan.span)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """That of an image's features: zone row, zone column, whether mirrored, and word."""
        return *self.plan.zones, 2, len(self.words)
