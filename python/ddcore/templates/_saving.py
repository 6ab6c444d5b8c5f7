"""Saving and loading, with any number of templates as the arrays of a file."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from .._archive import Arrays, Format, Header
from .._files import FilePath
from ._template import Template

if TYPE_CHECKING:
    from typing_extensions import Self

TEMPLATE_ARRAYS: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "windows": ("int64", ("templates", 6)),
    "typical_scores": ("float64", ("templates",)),
    "lengths": ("int64", ("templates",)),
    "places": ("int64", ("elements", 3)),
    "element_weights": ("float32", ("elements", 2)),
}
"""For a `Format`. A window is a size, a full size, a shift, and whether scores are correlations."""
_LONGEST_SIDE = 2**31


class Saved(ABC):
    """Something that has a saved form."""

    _format: ClassVar[Format]

    def save(self, path: FilePath) -> None:
        """Writes it to a file, without pickle.

        Parameters
        ----------
        path : str or path
            The file, by convention ending in ``.npz``.
        """
        self._format.save(path, *self._to_saved())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads what `save` wrote.

        Parameters
        ----------
        path : str or path
            The file. A damaged one, or one of another kind, raises ValueError.
        """
        return cls._format.load(path, cls._from_saved)

    @abstractmethod
    def _to_saved(self) -> tuple[Header, Arrays]: ...

    @classmethod
    @abstractmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        """It raises ValueError if they do not fit together."""


def pack(templates: Sequence[Template]) -> Arrays:
    *_, places, weights = zip(*(each.parts for each in templates), strict=True)
    windows = [(*t.size, *t.full_size, t.shift, t.scoring == "correlation") for t in templates]
    return {
        "windows": np.array(windows, np.int64),
        "typical_scores": np.array([each.typical_score for each in templates], np.float64),
        "lengths": np.array([len(each) for each in templates], np.int64),
        "places": np.concatenate(places),
        "element_weights": np.concatenate(weights),
    }


def unpack(arrays: Arrays, *, alike: bool = True) -> list[Template]:
    """What `pack` laid out, checked. If `alike`, the templates must have the same window."""
    windows, typical, lengths, places, weights = (arrays[name] for name in TEMPLATE_ARRAYS)
    if not len(lengths) or lengths.min() < 1 or sum(lengths.tolist()) != len(places):
        raise ValueError("it is damaged: its templates do not add up to its elements")
    sound = ((windows >= (1, 1, 1, 1, 0, 0)) & (windows < _LONGEST_SIDE)).all()
    if not sound or not np.isfinite(typical).all() or (alike and (windows != windows[0]).any()):
        raise ValueError("it is damaged: its templates' windows are impossible")
    templates, ends = [], lengths.cumsum()
    for window, score, first, end in zip(windows, typical, ends - lengths, ends, strict=True):
        height, width, full_height, full_width, shift, correlation = window.tolist()
        parts = (height, width), shift, bool(correlation), places[first:end], weights[first:end]
        plain, full_size = Template.from_parts(parts), (full_height, full_width)
        templates.append(replace(plain, stands_for=full_size, typical_score=float(score)))
        _ = templates[-1].core  # The core refuses a damaged one.
    return templates
