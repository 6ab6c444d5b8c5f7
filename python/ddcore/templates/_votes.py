"""The fitted part of a classifier: layers of words, and each word's vote in each zone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Grey
from .._job import Job
from ._layer import Layer, Plan


class _Kind(NamedTuple):
    """A layer's settings."""

    fineness: int
    """Its tiles along a block's side."""
    side: int
    n_elements: int
    span: int


_BLOCKS = 4
"""The blocks along a square image's side. Every layer divides them into tiles."""
_KINDS = (_Kind(2, 40, 30, 2), _Kind(3, 40, 26, 3))
LEAST_WORDS = 8 * len(_KINDS)
_BATCH = 16
_RIDGE = 0.1
_MIRROR_SHARE = 1 / 3
"""How much of what an image teaches is also taken to hold for its mirror image."""


@dataclass(frozen=True, eq=False)
class Voters:
    layers: list[Layer]
    votes: NDArray[np.float32]
    """By class and feature."""

    @classmethod
    def learn(
        cls,
        greys: list[Grey],
        targets: NDArray[np.intp],
        n_words: int,
        mirror: bool,
        seed: int,
        job: Job,
    ) -> Voters:
        """From images and their classes, from 0. This is the last three quarters of the job."""
        layers = _learn_words(greys, targets, n_words, np.random.default_rng(seed), job.workers)
        codes, units = _encode(layers, greys, mirror, job)
        job.advance(0.85)
        votes = _core.widest_margins(codes, units, _signed_costs(targets), _RIDGE, job.workers)
        return cls(layers, _blend(layers, votes) if mirror else votes)

    def scores(self, greys: list[Grey], workers: int | None) -> NDArray[np.float32]:
        """By image and class."""
        return _core.count_votes([layer.core for layer in self.layers], self.votes, greys, workers)


def _learn_words(
    greys: Sequence[Grey],
    targets: NDArray[np.intp],
    n_words: int,
    rng: np.random.Generator,
    workers: int,
) -> list[Layer]:
    rows, columns = _blocks(greys)
    # Every class gives about as many words, however many images it has.
    shares = 1 / np.bincount(targets)[targets]
    layers = []
    for index, kind in enumerate(_KINDS):
        tiles = kind.fineness * rows, kind.fineness * columns
        plan = Plan(tiles, kind.side, kind.span)
        count = (n_words + index) // len(_KINDS)
        sources = rng.choice(len(greys), count, p=shares / shares.sum())
        layers.append(Layer.learn(plan, greys, sources, kind.n_elements, rng, workers))
    return layers


def _blocks(greys: Sequence[Grey]) -> tuple[int, int]:
    """The rows and columns of blocks that best keep the images' usual proportions."""
    ratio = np.median([width / height for height, width in (grey.size for grey in greys)])
    stretch = float(np.clip(np.sqrt(ratio), 0.5, 2))
    return round(_BLOCKS / stretch), round(_BLOCKS * stretch)


def _encode(
    layers: Sequence[Layer], greys: list[Grey], mirror: bool, job: Job
) -> tuple[NDArray[np.uint8], list[float]]:
    """Each image's blended features as bytes, which save memory, and what a 1 stands for."""
    codes, units = np.empty((len(greys), width(layers)), np.uint8), []
    for first in range(0, len(greys), _BATCH):
        job.advance(0.35 + 0.5 * first / len(greys))
        batch = slice(first, first + _BATCH)
        features = _core.describe_crops([layer.core for layer in layers], greys[batch], job.workers)
        if mirror:
            _blend(layers, features)
        unit = features.max(axis=1, initial=1e-9) / 255
        features /= unit[:, None]
        codes[batch] = np.rint(features, out=features)
        units += unit.tolist()
    return codes, units


def _blend(layers: Sequence[Layer], rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Adds some of their mirror images to rows of features, in place.

    The map is symmetric, so weights learned on blended features, blended, serve plain ones.
    """
    for part in split(layers, rows):
        part += _MIRROR_SHARE * part[:, :, ::-1, ::-1]
    return rows


def width(layers: Sequence[Layer]) -> int:
    return sum(math.prod(layer.shape) for layer in layers)


def split(layers: Sequence[Layer], rows: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Views of rows of features: each layer's, by row and then as in its `shape`."""
    ends = np.cumsum([math.prod(layer.shape) for layer in layers])
    parts = np.split(rows, ends[:-1], axis=1)
    return [part.reshape(-1, *layer.shape) for layer, part in zip(layers, parts, strict=True)]


def _signed_costs(targets: NDArray[np.intp]) -> list[list[float]]:
    """For each class, each image's cost of an error, negative for the other classes' images."""
    counts = np.bincount(targets)
    costs = (counts.mean() / counts)[targets]
    return [np.where(targets == index, costs, -costs).tolist() for index in range(len(counts))]
