"""A template as plain arrays: learning one, and scoring it on filtered images.

Units are those of `_maps`. A template's place is the cell under its top left one. It may reach past
the image's borders, where every element gets a middling response.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Filtered
from ._maps import CELL, SHIFT, in_cells

SCORINGS = ("likelihood", "correlation")


@dataclass(frozen=True, eq=False)
class Template:
    """Elements in a window. Indexing selects elements, and `dataclasses.replace` makes variants."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    orientations: NDArray[np.int64]
    """0 is a vertical stroke, and each of 16 steps turns it clockwise."""
    weights: NDArray[np.float32]
    log_z: NDArray[np.float32]
    size: tuple[int, int]
    """The window in pixels."""
    shift: int = SHIFT
    scoring: str = "likelihood"
    """The score is the sum of ``weight * h - log_z``: h is MAX1, or for "correlation" its root."""
    stands_for: tuple[int, int] | None = None
    """The window in the examples' own pixels, if they were resized."""
    typical_score: float = 0.0
    """Roughly what a new example scores."""

    @classmethod
    def from_parts(cls, parts: _core._TemplateParts) -> Template:
        size, shift, correlation, places, weights = parts
        rows, columns, orientations = places.T
        return cls(
            rows,
            columns,
            orientations,
            weights[:, 0],
            weights[:, 1],
            size,
            shift,
            SCORINGS[correlation],
        )

    @property
    def parts(self) -> _core._TemplateParts:
        places = np.array([self.rows, self.columns, self.orientations], np.int64).T.copy()
        weights = np.array([self.weights, self.log_z], np.float32).T.copy()
        return self.size, self.shift, self.scoring == "correlation", places, weights

    @cached_property
    def core(self) -> _core.Template:
        return _core.Template(self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, tuple(getattr(self, field.name) for field in fields(self))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> Template:
        size, shift, correlation, places, weights = self.parts
        return Template.from_parts((size, shift, correlation, places[chosen], weights[chosen]))

    @property
    def shape(self) -> tuple[int, int]:
        """The window in cells."""
        return in_cells(self.size)

    @property
    def full_size(self) -> tuple[int, int]:
        return self.stands_for or self.size

    @property
    def reduction(self) -> float:
        """The examples' pixels along one of the window's."""
        return math.sqrt(math.prod(self.full_size) / math.prod(self.size))

    def posed(self, mirrored: bool = False, aspect: float = 1.0, rotation: float = 0.0) -> Template:
        """Mirrored, stretched, then turned by degrees anticlockwise, in a window that holds it."""
        return Template.from_parts(self.core.posed((mirrored, aspect, rotation)))

    def judged(self, scores: ArrayLike, weights: ArrayLike | None = None) -> Template:
        """With the typical score that follows from those of the examples it was learned from."""
        shares = np.ones(np.shape(scores)) if weights is None else np.asarray(weights)
        mean, count = (
            shares @ np.asarray(scores) / shares.sum(),
            shares.sum() ** 2 / (shares @ shares),
        )
        return replace(self, typical_score=self.core.expected_score(mean, count))

    def score(self, image: Filtered, place: tuple[int, int] = (0, 0)) -> float:
        return self.core.score(image, place)

    def sum2(
        self, image: Filtered, overhang: tuple[int, int] = (0, 0), workers: int | None = 1
    ) -> NDArray[np.float32]:
        """The scores at all places from minus `overhang`; empty if the window does not fit."""
        return self.core.sum2(image, overhang, workers)

    def trace(self, image: Filtered, place: tuple[int, int] = (0, 0)) -> NDArray[np.float32]:
        """(n, 4): each moved element's row and column in pixels, orientation and MAX1."""
        return _in_pixels(self.core.trace(image, place))

    def strokes(self) -> NDArray[np.float32]:
        """Likewise for the elements at rest, with their weights."""
        columns: list[NDArray[Any]] = [self.rows, self.columns, self.orientations, self.weights]
        return _in_pixels(np.stack(columns, 1).astype(np.float32))


def _in_pixels(strokes: NDArray[np.float32]) -> NDArray[np.float32]:
    strokes[:, :2] = (strokes[:, :2] + 0.5) * CELL - 0.5
    return strokes


def shared_sketch(
    examples: Sequence[Filtered],
    n_elements: int,
    weights: ArrayLike | None = None,
    scoring: str = "likelihood",
) -> Template:
    """The template of aligned examples of one shape. It is shorter only if edges run out."""
    shares = [1.0] * len(examples) if weights is None else np.ravel(weights).tolist()
    parts = _core.shared_sketch(list(examples), shares, n_elements, scoring == "correlation")
    template = Template.from_parts(parts)
    return template.judged([template.score(example) for example in examples], shares)


def joined(parts: Sequence[Template]) -> Template:
    """The elements of templates in one window, together."""
    places, weights = zip(*(part.parts[3:] for part in parts), strict=True)
    whole = Template.from_parts((*parts[0].parts[:3], np.vstack(places), np.vstack(weights)))
    typical_score = sum(part.typical_score for part in parts)
    return replace(whole, stands_for=parts[0].stands_for, typical_score=typical_score)


def score_matrix(
    templates: Sequence[Template], windows: Sequence[Filtered], workers: int | None = 1
) -> NDArray[np.float32]:
    """(window, template): the score at the place (0, 0)."""
    return _core.score_templates([each.core for each in templates], list(windows), workers)


def best_matches(
    templates: Sequence[Template],
    images: Sequence[Filtered],
    overhang: tuple[int, int] = (0, 0),
    workers: int | None = 1,
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """MAX2: the best score by (image, template), -inf where there is no room, and its place."""
    return _core.match_templates([each.core for each in templates], list(images), overhang, workers)
