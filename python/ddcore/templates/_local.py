"""Local representative templates: a few that each stand for an image and its nearest others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_count
from .._job import start_job
from .._options import draw_seed
from ._active_basis import ActiveBasis
from ._checks import check_elements, check_shift
from ._crops import IN_GROUPS, Crops, read_crops
from ._likeness import describe, nearest
from ._maps import CELL, SHIFT
from ._template import score_matrix, shared_sketch

_MOST_SEEDS = 1000
_MOST_ROUNDS = 5
_CANDIDATES = 3
"""For each neighbour. Among all images, a few that are full of edges would fit every template."""


@dataclass(frozen=True, eq=False)
class LocalTemplate:
    """A template of images that look alike.

    Attributes
    ----------
    template : ActiveBasis
        Fitted to its members.
    members : ndarray of int
        The indices of its images: the one that it grew from, then the others, best first.
    scores : ndarray
        Its log-likelihood ratio on each of them.
    """

    template: ActiveBasis
    members: NDArray[np.intp]
    scores: NDArray[np.float32]


def local_templates(
    images: Iterable[ArrayLike],
    *,
    neighbours: int = 5,
    limit: int | None = None,
    n_elements: int = 50,
    shift: int = CELL * SHIFT,
    size: tuple[int, int] | None = None,
    channel_axis: int | None = -1,
    rng: Any = 0,
    workers: int | None = None,
    progress: bool | Callable[[float], None] = False,
) -> list[LocalTemplate]:
    """Summarises a varied collection of crops, without being told how many kinds it holds.

    A template is learned around each image, from it and the others that the template fits best.
    Then the one that best explains images not yet covered is kept, again and again, while at least
    half of its members are new.

    Parameters
    ----------
    images : list of arrays
        Pictures of any sizes, each cropped to its object.
    neighbours : int
        The other images in each template.
    limit : int, optional
        The most templates.
    n_elements, shift, size
        As for `Mixture`.
    rng : int or numpy.random.Generator
        It chooses the images to grow templates from, if there are over 1,000.
    channel_axis, workers, progress
        As for `ddcore.segment`.

    Returns
    -------
    list of LocalTemplate
        In the order in which they were kept.
    """
    n_elements, shift, seed = check_elements(n_elements), check_shift(shift), draw_seed(rng)
    neighbours = check_count("neighbours", neighbours)
    most = _MOST_SEEDS if limit is None else check_count("limit", limit)
    with start_job(workers, progress) as job:
        crops = read_crops(
            images,
            neighbours + 1,
            shift // CELL,
            size=size,
            sides=IN_GROUPS,
            channel_axis=channel_axis,
            workers=job.workers,
            advance=job.stage(0, 0.2),
        )
        greys, examples = crops.greys, crops.examples
        seeds = np.sort(np.random.default_rng(seed).permutation(len(examples))[:_MOST_SEEDS])
        count = min(_CANDIDATES * neighbours, len(examples) - 1)
        candidates = np.column_stack([seeds, nearest(describe(greys, examples), seeds, count)])
        grown = []
        for local in job.lazily(partial(_grow, crops, neighbours, n_elements), candidates):
            grown.append(local)
            job.advance(0.2 + 0.8 * len(grown) / len(seeds))
        return _cover(grown, len(examples), most)


def _grow(
    crops: Crops, neighbours: int, n_elements: int, candidates: NDArray[np.intp]
) -> LocalTemplate:
    """The template of the first candidate and of those others that it fits best."""
    maps = [crops.examples[index] for index in candidates.tolist()]
    # The first counts double, so that templates do not all drift to the same clear images.
    weights = [2.0] + [1.0] * neighbours
    group = list(range(neighbours + 1))
    for _ in range(_MOST_ROUNDS):
        template = shared_sketch([maps[index] for index in group], n_elements, weights)
        scores = score_matrix([template], maps)[:, 0]
        before, group = group, [0, *1 + np.argsort(-scores[1:], kind="stable")[:neighbours]]
        if set(before) == set(group):
            break
    return LocalTemplate(ActiveBasis._of(crops.restore(template)), candidates[group], scores[group])


def _cover(grown: Sequence[LocalTemplate], count: int, most: int) -> list[LocalTemplate]:
    members = np.array([local.members for local in grown])
    scores = np.array([local.scores for local in grown])
    uncovered = np.ones(count, bool)
    kept: list[LocalTemplate] = []
    while len(kept) < most:
        new = uncovered[members]
        allowed = np.flatnonzero(new.mean(axis=1) >= 0.5)
        if not len(allowed):
            break
        best = allowed[(scores * new)[allowed].sum(axis=1).argmax()]
        uncovered[members[best]] = False
        kept.append(grown[best])
    return kept
