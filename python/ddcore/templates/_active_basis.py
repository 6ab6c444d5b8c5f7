"""The deformable template of aligned images."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._archive import Arrays, Format, Header
from .._core import Grey
from .._job import start_job
from ._checks import check_elements, check_fitted, check_shift
from ._crops import read_crops
from ._detection import Detection, best_only, search
from ._maps import CELL, SHIFT, read_grey
from ._model import StillModel
from ._saving import TEMPLATE_ARRAYS, pack, unpack
from ._template import SCORINGS, Template, shared_sketch
from ._unaligned import learn_unaligned

if TYPE_CHECKING:
    from typing_extensions import Self


class ActiveBasis(StillModel):
    """A sketch of an object, made of Gabor elements that may each shift and turn a little.

    Parameters
    ----------
    n_elements : int
        The strokes in the sketch. It has fewer if the images run out of edges.
    shift : {0, 2, 4, 6}
        The pixels by which an element may move either way, across its length, at the size at
        which it is learned.
    scoring : {"likelihood", "correlation"}
        The log-likelihood ratio against natural images, or the active correlation.

    Attributes
    ----------
    instances : list of Detection
        After `fit_unaligned`, where the object was found in each image. It is not saved.

    References
    ----------
    Wu, Si, Gong and Zhu, "Learning Active Basis Model for Object Detection and Recognition",
    IJCV 2010.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import ActiveBasis
    >>> discs = [np.hypot(*np.mgrid[-24:24, -24:24]) < radius for radius in (14, 15, 16)]
    >>> template = ActiveBasis(12).fit(discs)
    >>> [found] = template.detect(np.pad(discs[1], [(10, 30), (50, 20)]), limit=1)
    >>> np.allclose(found.bbox, (10, 50, 58, 98), atol=4)
    True
    """

    _format = Format("ActiveBasis", 1, TEMPLATE_ARRAYS)

    def __init__(
        self, n_elements: int = 50, *, shift: int = CELL * SHIFT, scoring: str = "likelihood"
    ) -> None:
        self.n_elements, self.shift = check_elements(n_elements), check_shift(shift)
        if scoring not in SCORINGS:
            raise ValueError(f"scoring must be one of {SCORINGS}, not {scoring!r}")
        self.scoring = scoring
        self.instances: list[Detection] = []
        self._learned: Template | None = None

    @classmethod
    def _of(cls, template: Template) -> Self:
        """The fitted model that holds a template."""
        model = cls(len(template), shift=CELL * template.shift, scoring=template.scoring)
        model._learned = template
        return model

    @property
    def _template(self) -> Template:
        return check_fitted(self, self._learned)

    def __repr__(self) -> str:
        return f"ActiveBasis({self.n_elements}, shift={self.shift}, scoring={self.scoring!r})"

    def fit(
        self,
        images: Iterable[ArrayLike],
        *,
        size: tuple[int, int] | None = None,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the template by the shared sketch algorithm.

        Parameters
        ----------
        images : list of arrays
            At least two pictures, each cropped to the object. Their median height and width
            become `shape`.
        size : (int, int), optional
            The height and width at which they are learned. By default it is `shape`, but over an
            area of 160 x 160 it is reduced to that of 100 x 100. Scales still refer to the crops.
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
                advance=job.stage(0, 0.7),
            )
            template = shared_sketch(crops.examples, self.n_elements, scoring=self.scoring)
        self._learned = crops.restore(template)
        self.instances = []
        return self

    def fit_unaligned(
        self,
        images: Iterable[ArrayLike],
        *,
        box: Sequence[float] | Detection | None = None,
        size: tuple[int, int] | None = None,
        scales: Iterable[float] = (1.0,),
        mirror: bool = False,
        starts: int = 32,
        channel_axis: int | None = -1,
        rng: Any = 0,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the template from images that hold the object at unknown places.

        Parameters
        ----------
        images : list of arrays
            At least two pictures, better 10 or more, of any sizes.
        box : (min_row, min_col, max_row, max_col) or Detection, optional
            Around the object in the first image. Without it, the template is of whatever the
            images have most in common.
        size : (int, int), optional
            Without a box, the object's height and width; by default two thirds of the images'.
            Beside one, the size at which it is learned. A large object is reduced as in `fit`.
        scales : list of float
            The sizes that the object may have, over that of the box, or else over `size`.
        mirror : bool
            Whether it may face either way.
        starts : int
            The random windows to start from, if there is no box.
        channel_axis, rng, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        with start_job(workers, progress) as job:
            learned = learn_unaligned(
                images,
                (self.n_elements, self.shift // CELL, self.scoring),
                job,
                box=box,
                size=size,
                scales=scales,
                mirror=mirror,
                starts=starts,
                channel_axis=channel_axis,
                rng=rng,
            )
        self._learned, self.instances = learned
        return self

    def _best(self, image: Grey, workers: int | None) -> Detection:
        options = best_only(self._template, image.size)
        return search([self._template], image, workers=workers, **options)[0]

    def detect(
        self,
        image: ArrayLike,
        *,
        scales: Iterable[float] = (1.0,),
        mirror: bool = False,
        **options: Any,
    ) -> list[Detection]:
        """Finds the object in an image.

        Parameters
        ----------
        image : array
            Grey or colour, of any type. Masked pixels count as flat.
        scales : list of float
            The object's sizes over `shape`. Steps of a tenth suffice.
        mirror : bool
            Whether to try the left-right mirror image too.
        **options
            The others of `ddcore.templates.detect`.

        Returns
        -------
        list of Detection
            Best first.
        """
        return detect([self], image, scales=scales, mirror=mirror, **options)

    def _to_saved(self) -> tuple[Header, Arrays]:
        return {"n_elements": self.n_elements}, pack([self._template])

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        [template] = unpack(arrays)
        model = cls(header["n_elements"], shift=CELL * template.shift, scoring=template.scoring)
        model._learned = template
        return model


def detect(
    templates: Iterable[ActiveBasis],
    image: ArrayLike,
    *,
    channel_axis: int | None = -1,
    workers: int | None = None,
    **options: Any,
) -> list[Detection]:
    """Finds several templates in an image, which is filtered once at each scale and reduction.

    Parameters
    ----------
    templates : list of ActiveBasis
        Fitted templates, which compete for each place.
    image : array
        Grey or colour, of any type. Masked pixels count as flat.
    scales : list of float, default (1.0,)
        The object's sizes over the template's. Steps of a tenth suffice.
    mirror : bool, default False
        Whether to try the left-right mirror image too.
    rotations : list of float, default (0.0,)
        Degrees anticlockwise. Steps of 10 suffice.
    aspects : list of float, default (1.0,)
        Factors on the ratio of width to height, from 0.25 to 4. The area stays.
    threshold : float, default 0.0
        Only higher scores are reported.
    limit : int or None, default 100
        The most detections.
    overlap : float, default 0.3
        The share of the smaller of two boxes that the other may cover, whichever their
        templates. At 1, every local maximum is kept.
    overhang : float, default 0.25
        The share of the window's height or width, up to 0.5, that may lie past a border.
    channel_axis, workers
        As for `ddcore.segment`.

    Returns
    -------
    list of Detection
        Best first. It is empty if the image has no room for a window.
    """
    models = list(templates) if isinstance(templates, Iterable) else []
    if not models or not all(isinstance(model, ActiveBasis) for model in models):
        raise TypeError("templates must be a list of at least one fitted ActiveBasis")
    grey = read_grey(image, channel_axis, workers)
    return search([model._template for model in models], grey, workers=workers, **options)
