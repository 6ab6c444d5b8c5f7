"""Visual words: the part templates that recur in a set of images."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._archive import Arrays, Format, Header
from .._checks import check_count, check_workers
from .._core import Filtered, Grey
from .._job import start_job
from .._options import draw_seed
from ._active_basis import ActiveBasis
from ._checks import (
    LEAST_SIDE,
    check_elements,
    check_fitted,
    check_up_to,
    check_zoom,
)
from ._crops import check_enough
from ._maps import CELL, filter_greys
from ._saving import TEMPLATE_ARRAYS, Saved, pack, unpack
from ._sketch import draw_sheet
from ._template import Template, best_matches, shared_sketch
from ._words import NO_EDGES, SCORING, SHIFT, draw_patches, usable_greys

if TYPE_CHECKING:
    from typing_extensions import Self

_MOST_WORDS = 1000
_LARGEST = 96
_PATCHES_A_WORD = 30
_MOST_PATCHES = 4000
_SLACK = 3
"""The cells by which a word may move either way within a patch."""
_ROUNDS = 6
_LEAST_MEMBERS = 3


class Dictionary(Saved):
    """Small templates, or words, that between them sketch the patches of a set of images.

    The patches are clustered by K-means: each goes to the word that fits it best, at its best
    place, and each word is sketched again from its patches.

    Parameters
    ----------
    n_words : int
        At most 1,000.
    size : int
        A word's height and width in pixels, from 16 to 96.
    n_elements : int, optional
        The strokes in a word; by default a quarter of `size`.
    rng : int or numpy.random.Generator
        As for `ddcore.segment`.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import Dictionary
    >>> rings = np.hypot(*np.mgrid[-48:48, -48:48]) // 16 % 2
    >>> Dictionary(4, size=24).fit([rings]).transform([rings, rings[:40]]).shape
    (2, 4)
    """

    _format = Format("Dictionary", 1, TEMPLATE_ARRAYS)

    def __init__(
        self, n_words: int = 32, size: int = 32, *, n_elements: int | None = None, rng: Any = 0
    ) -> None:
        self.n_words = check_up_to("n_words", n_words, _MOST_WORDS)
        self.size = check_count("size", size, least=LEAST_SIDE)
        if self.size > _LARGEST or self.size % CELL:
            raise ValueError(f"size must be even and at most {_LARGEST}, not {size}")
        self.n_elements = self.size // 4 if n_elements is None else check_elements(n_elements)
        self._seed = draw_seed(rng)
        self._learned: list[Template] | None = None

    def __repr__(self) -> str:
        return f"Dictionary({self.n_words}, {self.size}, n_elements={self.n_elements})"

    @property
    def _words(self) -> list[Template]:
        return check_fitted(self, self._learned)

    @property
    def templates(self) -> list[ActiveBasis]:
        """The words, the commonest first. `ddcore.templates.detect` finds them in an image."""
        return [ActiveBasis._of(word) for word in self._words]

    def fit(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the words.

        Parameters
        ----------
        images : iterable of arrays
            One picture or more, none smaller than a word. They need no alignment, and are taken at
            their own scale.
        channel_axis, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        rng = np.random.default_rng(self._seed)
        with start_job(workers, progress) as job:
            greys = list(usable_greys(images, channel_axis, job.workers, self.size))
            check_enough(greys, 1)
            patches = self._patches(greys, rng, job.workers, job.stage(0, 0.2))
            words = [self._seeded(patches, rng) for _ in range(self.n_words)]
            for done in range(_ROUNDS):
                job.advance(0.2 + 0.8 * done / _ROUNDS)
                groups = _assign(words, patches, job.workers)
                # A word that few patches choose starts afresh, while there is time to settle.
                least = _LEAST_MEMBERS if done < _ROUNDS - 2 else 0
                for index, group in enumerate(groups):
                    if len(group) < least:
                        words[index] = self._seeded(patches, rng)
                    elif group:
                        words[index] = shared_sketch(group, self.n_elements, scoring=SCORING)
            order = np.argsort([-len(group) for group in groups], kind="stable")
        self._learned = [words[index] for index in order]
        return self

    def _patches(
        self,
        greys: Sequence[Grey],
        rng: np.random.Generator,
        workers: int | None,
        advance: Callable[[float], None],
    ) -> list[Filtered]:
        """Windows that hold a word and its slack."""
        side, patches = self.size // CELL, []
        areas = np.array([math.prod(grey.size) for grey in greys])
        wanted = min(_PATCHES_A_WORD * self.n_words, _MOST_PATCHES)
        counts = rng.multinomial(wanted, areas / areas.sum())
        for index in np.flatnonzero(counts).tolist():
            advance(index / len(greys))
            [image] = filter_greys([greys[index]], shift=SHIFT, workers=workers)
            for (top, left), _ in draw_patches(image, side, counts[index], rng):
                place, reach = (top - _SLACK, left - _SLACK), side + 2 * _SLACK
                patches.append(image.window(place, (reach, reach)))
        if not patches:
            raise ValueError(NO_EDGES)
        return patches

    def _seeded(self, patches: Sequence[Filtered], rng: np.random.Generator) -> Template:
        """The sketch of one patch."""
        patch, side = patches[int(rng.integers(len(patches)))], self.size // CELL
        middle = patch.window((_SLACK, _SLACK), (side, side))
        return shared_sketch([middle], self.n_elements, scoring=SCORING)

    def transform(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.float32]:
        """How well each word fits each image.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, none smaller than a word.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n, n_words) ndarray
            The best active correlation anywhere in the image (MAX2).
        """
        words, workers = self._words, check_workers(workers)
        rows = [np.empty((0, len(words)), np.float32)]
        for grey in usable_greys(images, channel_axis, workers, self.size):
            maps = filter_greys([grey], shift=SHIFT, workers=workers)
            rows.append(best_matches(words, maps, workers=workers)[0])
        return np.concatenate(rows)

    def sketch(self, *, columns: int = 8, zoom: int = 1) -> NDArray[np.uint8]:
        """The words side by side, as dark bars on white.

        Parameters
        ----------
        columns : int
            The words in a row.
        zoom : int
            The picture's pixels along one of a word's, from 1 to 16.
        """
        columns = min(check_count("columns", columns), len(self._words))
        return draw_sheet(self._words, columns, check_zoom(zoom))

    def _to_saved(self) -> tuple[Header, Arrays]:
        header = {"n_elements": self.n_elements, "seed": self._seed}
        return header, pack(self._words)

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        words = unpack(arrays)
        model = cls(len(words), words[0].size[0], n_elements=header["n_elements"])
        model._learned, model._seed = words, header["seed"]
        return model


def _assign(
    words: Sequence[Template], patches: Sequence[Filtered], workers: int | None
) -> list[list[Filtered]]:
    """For each word, the patches that it fits best, cut to where it fits."""
    scores, places = best_matches(words, patches, workers=workers)
    groups: list[list[Filtered]] = [[] for _ in words]
    for patch, own_scores, own_places in zip(patches, scores, places, strict=True):
        best = int(own_scores.argmax())
        if own_scores[best] > 0:
            groups[best].append(patch.window(tuple(own_places[best].tolist()), words[best].shape))
    return groups
