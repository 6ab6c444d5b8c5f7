"""The template that moves through the frames of a video."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._archive import Arrays, Format, Header
from .._checks import check_amount, check_workers
from .._job import Job, start_job
from ._checks import (
    check_elements,
    check_extent,
    check_fitted,
    check_list,
    check_shift,
)
from ._clips import Clip, find_box, read_clip, velocity_of
from ._crops import check_box, choose_window, median_size
from ._detection import Detection, Search, best_only
from ._maps import CELL, SHIFT, in_cells
from ._model import TemplateModel
from ._saving import TEMPLATE_ARRAYS, pack, unpack
from ._template import Template, shared_sketch

if TYPE_CHECKING:
    from typing_extensions import Self

_SAVED = "n_elements", "max_speed", "still"
_MOST_SPEED = 64
_HEADROOM = 1.5
"""How much faster than any example the object is looked for."""
_ROUNDS = 2
_SLACK = 2
"""The cells by which the object may lie off its box."""


@dataclass(frozen=True, eq=False)
class MovingDetection(Detection):
    """A `Detection` in the middle frame, ``len(frames) // 2``, whose score is the mean over all.

    Attributes
    ----------
    velocity : tuple of float
        The rows and columns that the object moves by in a frame, in the frames' pixels.
    track : tuple of Detection
        The object in each frame. Its box is empty where it has left the picture.
    """

    velocity: tuple[float, float]
    track: tuple[Detection, ...] = field(repr=False)


class MovingTemplate(TemplateModel):
    """An active basis of edges that move together at a steady speed, past a still camera.

    Parameters
    ----------
    n_elements, shift
        As for `ActiveBasis`.
    max_speed : float or (rows, columns)
        The most pixels that the object moves in a frame, in the clips given to `fit`.
    still : float
        The share of its response that an edge keeps if it does not move, from 0 to 1. At 0, still
        clutter vanishes, and so does an object that stands.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import MovingTemplate
    >>> rows, columns = np.mgrid[:64, :128]
    >>> clip = [np.hypot(rows - 32, columns - 40 - 8 * time) < 16 for time in range(5)]
    >>> template = MovingTemplate(16).fit([clip])
    >>> np.allclose(template.detect(clip[::-1])[0].velocity, (0, -8), atol=1)
    True
    """

    _format = Format(
        "MovingTemplate", 1, TEMPLATE_ARRAYS | {"velocities": ("float64", ("clips", 2))}
    )

    def __init__(
        self,
        n_elements: int = 50,
        *,
        max_speed: float | tuple[float, float] = 16,
        still: float = 0.5,
        shift: int = CELL * SHIFT,
    ) -> None:
        self.n_elements, self.shift = check_elements(n_elements), check_shift(shift)
        self.max_speed = check_extent("max_speed", max_speed, _MOST_SPEED)
        self.still = check_amount("still", still)
        if self.still > 1:
            raise ValueError(f"still must be from 0 to 1, not {still}")
        self._learned: Template | None = None
        self._velocities = np.zeros((0, 2))
        self._searched = self.max_speed

    def __repr__(self) -> str:
        return (
            f"MovingTemplate({self.n_elements}, max_speed={self.max_speed}, "
            f"still={self.still}, shift={self.shift})"
        )

    def fit(
        self,
        clips: Iterable[Iterable[ArrayLike]],
        boxes: Iterable[ArrayLike | None] | None = None,
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the template, and the velocity under which each clip's frames align best.

        Parameters
        ----------
        clips : list of lists of arrays
            Each has 3 to 1,000 frames of one size, in which the object stays in view. One clip,
            ``[frames]``, is enough.
        boxes : list of (min_row, min_col, max_row, max_col), optional
            The object in each clip's middle frame, ``len(frames) // 2``. Without a box, it is the
            largest group of edges that move together. The window has the boxes' median size.
        channel_axis, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        with start_job(workers, progress) as job:
            examples, full_size = self._examples(clips, boxes, channel_axis, job)
            for clip in examples:
                clip.follow_itself(self.n_elements)
            template = self._sketch_of(examples)
            for done in range(_ROUNDS):
                job.advance(0.6 + 0.4 * done / _ROUNDS)
                for clip in examples:
                    clip.follow(template, _SLACK)
                template = self._sketch_of(examples)
        template = replace(template, stands_for=full_size)
        steps = CELL * np.array([velocity_of(clip.track) for clip in examples])
        fastest = np.minimum(
            _HEADROOM * template.reduction * np.abs(steps).max(axis=0), _MOST_SPEED
        )
        self._learned, self._searched = template, (float(fastest[0]), float(fastest[1]))
        self._velocities = steps / [clip.zoom for clip in examples]
        return self

    def _examples(
        self, clips: Any, boxes: Any, channel_axis: int | None, job: Job
    ) -> tuple[list[Clip], tuple[int, int]]:
        """The clips, and the objects' median size."""
        check_list("clips", clips, "lists of frames")
        if boxes is not None and not isinstance(boxes, Iterable):
            raise TypeError(f"boxes must be a list with a box for each clip, not {boxes!r}")
        read, workers = {}, job.workers
        for index, frames in enumerate(clips):
            if isinstance(frames, np.ndarray) and frames.ndim == 2:
                raise ValueError(f"clips[{index}] is one frame; for one clip, pass [frames]")
            read[f"clips[{index}]"] = read_clip(frames, f"clips[{index}]", channel_axis, workers)
        if not read:
            raise ValueError("clips is empty; pass at least one list of frames")
        given = [None] * len(read) if boxes is None else list(boxes)
        if len(given) != len(read):
            raise ValueError(f"boxes has {len(given)} entries for {len(read)} clips; pass one each")
        job.advance(0.1)
        found = [
            find_box(name, frames, self.max_speed, workers)
            if box is None
            else check_box(f"boxes[{index}]", box, name, frames[0].size)
            for index, ((name, frames), box) in enumerate(zip(read.items(), given, strict=True))
        ]
        window, full_size = choose_window(median_size([box[1] - box[0] for box in found]))
        shift = self.shift // CELL
        return [
            Clip(name, frames, box, window, shift, self.still, self.max_speed, workers)
            for (name, frames), box in zip(read.items(), found, strict=True)
        ], full_size

    def _sketch_of(self, clips: list[Clip]) -> Template:
        windows = [window for clip in clips for window in clip.windows()]
        shares = [1 / len(clip.track) for clip in clips for _ in clip.track]
        return shared_sketch(windows, self.n_elements, shares)

    @property
    def _template(self) -> Template:
        return check_fitted(self, self._learned, "clips")

    @property
    def velocities(self) -> NDArray[np.float64]:
        """(clips, 2): the rows and columns that the object moved by in a frame, in each clip."""
        _ = self._template
        return self._velocities.copy()

    def detect(
        self,
        frames: Iterable[ArrayLike],
        *,
        max_speed: float | tuple[float, float] | None = None,
        channel_axis: int | None = -1,
        workers: int | None = None,
        **options: Any,
    ) -> list[MovingDetection]:
        """Finds the object and its velocity in a short clip, best first.

        Parameters
        ----------
        frames : list of arrays
            Three or more, over which the velocity is about steady.
        max_speed : float or (rows, columns), optional
            The most pixels a frame, either way, at scale 1. By default, half as much again as the
            fastest example's along each axis.
        channel_axis, workers
            As for `ddcore.segment`.
        **options
            Those of `ddcore.templates.detect`.

        Returns
        -------
        list of MovingDetection
            Best first.
        """
        search = Search(self.reduction, **options)
        if max_speed is not None:
            max_speed = check_extent("max_speed", max_speed, _MOST_SPEED)
        greys = read_clip(frames, "frames", channel_axis, workers)
        return self._search(greys, search, max_speed or self._searched, workers)

    def _search(
        self, frames: list[_core.Grey], search: Search, speed: Any, workers: int | None
    ) -> list[MovingDetection]:
        found = _core.detect_moving(
            self._template.core,
            in_cells(np.minimum(np.divide(speed, self.reduction), _MOST_SPEED)),
            frames,
            self.still,
            search.options,
            check_workers(workers),
        )
        detections, size = [], frames[0].size
        for whole, pieces in found:
            track = tuple(search.detection(piece, size) for piece in pieces)
            # The elements' own shifts place the object more finely than the lattice does.
            centroids = [piece.elements[:, :2].mean(axis=0) for piece in track]
            velocity = tuple(velocity_of(centroids).tolist())
            middle = vars(search.detection(whole, size))
            detections.append(MovingDetection(**middle, velocity=velocity, track=track))
        return detections

    def _best(self, frames: Any, channel_axis: int | None, workers: int | None) -> Detection:
        greys = read_clip(frames, "frames", channel_axis, workers)
        search = Search(self.reduction, **best_only(self._template, greys[0].size))
        return self._search(greys, search, self._searched, workers)[0]

    def score(
        self,
        frames: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> float:
        """The mean log-likelihood ratio of a frame, along the best track.

        Parameters
        ----------
        frames : list of arrays
            Three or more, of one size.
        channel_axis, workers
            As for `ddcore.segment`.
        """
        return self._best(frames, channel_axis, workers).score

    def sketch(
        self,
        frames: Iterable[ArrayLike] | None = None,
        *,
        zoom: int = 1,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.uint8]:
        """The template, or how it deforms to fit a clip's middle frame, as dark bars on white.

        Parameters
        ----------
        frames : list of arrays, optional
            Three or more, of one size.
        zoom : int
            The picture's pixels along one of the image's, from 1 to 16.
        channel_axis, workers
            As for `ddcore.segment`.
        """
        if frames is None:
            return self._at_rest(zoom)
        return self._best(frames, channel_axis, workers).sketch(zoom=zoom)

    def _to_saved(self) -> tuple[Header, Arrays]:
        header = {name: getattr(self, name) for name in _SAVED} | {"searched_speed": self._searched}
        return header, pack([self._template]) | {"velocities": self._velocities}

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        [template] = unpack(arrays)
        model = cls(shift=CELL * template.shift, **{name: header[name] for name in _SAVED})
        model._learned, model._velocities = template, arrays["velocities"]
        model._searched = check_extent("max_speed", header["searched_speed"], _MOST_SPEED)
        return model
