"""The template whose parts shift on their own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._archive import Arrays, Format, Header
from .._checks import check_amount, check_count, check_workers
from .._job import start_job
from ._checks import check_elements, check_extent, check_fitted, check_shift
from ._crops import read_crops
from ._detection import Detection, Search, best_only
from ._maps import CELL, SHIFT, in_cells, read_grey
from ._model import StillModel
from ._saving import TEMPLATE_ARRAYS, pack, unpack
from ._splitting import LEAST_ELEMENTS, Aligner
from ._template import Template, joined

if TYPE_CHECKING:
    from typing_extensions import Self

_SAVED = "n_elements", "n_parts", "reach", "stiffness"
_MOST_PARTS = 32
_MOST_REACH = 256
"""In pixels at the size that is learned."""
_REACH = 0.15
"""The default, as a share of the window's height and width."""


@dataclass(frozen=True, eq=False)
class PartDetection(Detection):
    """A `Detection` whose box stretches with its parts.

    Attributes
    ----------
    parts : tuple of Detection
        Each part's box, elements and share of the score.
    """

    parts: tuple[Detection, ...] = field(repr=False)


class PartTemplate(StillModel):
    """An active basis cut into parts, each of which may shift as a whole.

    Parameters
    ----------
    n_elements, shift
        As for `ActiveBasis`. The elements are shared out among the parts.
    n_parts : int, optional
        From 2 to 32, with at least 4 elements each; by default 3, or 2 if the elements are too few.
        There are fewer if no further cut leaves enough elements on both sides.
    reach : float or (rows, columns), optional
        The pixels by which a part may move either way. By default, 15% of the window's
        height and width.
    stiffness : float
        What a part pays for moving its whole reach along one axis, in nats. The cost grows with
        the square of the move.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import PartTemplate
    >>> disc = np.hypot(*np.mgrid[-24:24, -24:24]) < 14
    >>> template = PartTemplate(24, n_parts=2, reach=12).fit([np.hstack([disc, disc])] * 5)
    >>> wider = np.pad(np.hstack([disc, np.zeros((48, 16)), disc]), 20)
    >>> left, right = template.detect(wider)[0].parts
    >>> np.allclose(right.centre[1] - left.centre[1], 64, atol=6)
    True
    """

    _format = Format("PartTemplate", 1, TEMPLATE_ARRAYS)

    def __init__(
        self,
        n_elements: int = 50,
        *,
        n_parts: int | None = None,
        reach: float | tuple[float, float] | None = None,
        stiffness: float = 4.0,
        shift: int = CELL * SHIFT,
    ) -> None:
        self.n_elements, self.shift = check_elements(n_elements), check_shift(shift)
        if n_parts is None:
            n_parts = 3 if self.n_elements >= 3 * LEAST_ELEMENTS else 2
        self.n_parts = check_count("n_parts", n_parts, least=2)
        if self.n_parts > min(_MOST_PARTS, self.n_elements // LEAST_ELEMENTS):
            raise ValueError(
                f"n_parts must be at most {_MOST_PARTS}, with {LEAST_ELEMENTS} elements or more "
                f"each, not {n_parts} for n_elements={n_elements}"
            )
        self.reach = None if reach is None else check_extent("reach", reach, 2**20)
        self.stiffness = check_amount("stiffness", stiffness)
        if self.stiffness > 1e6:
            raise ValueError(f"stiffness must be at most 1e6, not {stiffness}")
        self._learned: list[Template] | None = None
        self._reach = (0, 0)

    def __repr__(self) -> str:
        return (
            f"PartTemplate({self.n_elements}, n_parts={self.n_parts}, reach={self.reach}, "
            f"stiffness={self.stiffness}, shift={self.shift})"
        )

    def fit(
        self,
        images: Iterable[ArrayLike],
        *,
        size: tuple[int, int] | None = None,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns a template, cuts it where its parts align best, and learns each part again.

        Parameters
        ----------
        images, size
            As for `ActiveBasis.fit`.
        channel_axis, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        with start_job(workers, progress) as job:
            crops = read_crops(
                images,
                2,
                self.shift // CELL,
                size=size,
                channel_axis=channel_axis,
                workers=job.workers,
                advance=job.stage(0, 0.2),
            )
            reach = self._learning_reach(crops.examples[0].size, crops.full_size)
            aligner = Aligner(crops.examples, reach, self.stiffness, job.workers)
            parts = aligner.learn(self.n_elements, self.n_parts, job.stage(0.2, 1))
        self._learned, self._reach = list(map(crops.restore, parts)), reach
        return self

    def _learning_reach(self, size: tuple[int, int], full_size: tuple[int, int]) -> tuple[int, int]:
        """The reach in cells of a window of this size."""
        if self.reach is None:
            return in_cells([min(_REACH * side, _MOST_REACH) for side in size])
        pixels = np.multiply(self.reach, size) / full_size
        if pixels.max() > _MOST_REACH:
            most = _MOST_REACH * max(self.reach) / pixels.max()
            raise ValueError(f"reach must be at most {most:.0f} pixels here, not {self.reach}")
        return in_cells(pixels)

    @property
    def _parts(self) -> list[Template]:
        return check_fitted(self, self._learned)

    @property
    def _template(self) -> Template:
        return joined(self._parts)

    @property
    def labels(self) -> NDArray[np.int64]:
        """(n,): the part that each element belongs to, from 0."""
        counts = [len(part) for part in self._parts]
        return np.arange(len(counts), dtype=np.int64).repeat(counts)

    def detect(
        self,
        image: ArrayLike,
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
        **options: Any,
    ) -> list[PartDetection]:
        """Finds the object in an image.

        Parameters
        ----------
        image : array
            Grey or colour, of any type. Masked pixels count as flat.
        channel_axis, workers
            As for `ddcore.segment`.
        **options
            Those of `ddcore.templates.detect`.

        Returns
        -------
        list of PartDetection
            Best first.
        """
        return self._search(read_grey(image, channel_axis, workers), options, workers)

    def _search(
        self, image: _core.Grey, options: dict[str, Any], workers: int | None
    ) -> list[PartDetection]:
        search = Search(self._parts[0].reduction, **options)
        cores = [part.core for part in self._parts]
        found = _core.detect_parts(
            cores, self._reach, self.stiffness, image, search.options, check_workers(workers)
        )
        return [
            PartDetection(
                **vars(search.detection(whole, image.size)),
                parts=tuple(search.detection(part, image.size) for part in parts),
            )
            for whole, parts in found
        ]

    def _best(self, image: _core.Grey, workers: int | None) -> Detection:
        return self._search(image, best_only(self._parts[0], image.size), workers)[0]

    def _to_saved(self) -> tuple[Header, Arrays]:
        return {name: getattr(self, name) for name in _SAVED}, pack(self._parts)

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        parts = unpack(arrays)
        model = cls(shift=CELL * parts[0].shift, **{name: header[name] for name in _SAVED})
        model._learned = parts
        model._reach = model._learning_reach(parts[0].size, parts[0].full_size)
        return model
