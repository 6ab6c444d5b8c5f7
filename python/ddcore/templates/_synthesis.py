"""Images as sums of Gabor elements and differences of Gaussians, by matching pursuit."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._archive import Arrays, Format, Header
from .._checks import check_count, check_number
from .._job import start_job
from .._pixels import check_size, prepare_pixels
from ._checks import check_flag, check_list, check_shift, check_sides, check_up_to, check_zoom
from ._maps import CELL, ORIENTATIONS
from ._saving import Saved
from ._sketch import draw_strokes

if TYPE_CHECKING:
    from typing_extensions import Self

_ARRAYS: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "wavelets": ("int64", ("n", 4)),
    "shared": ("int64", ("n", 4)),
    "coefficients": ("float64", ("n", 2)),
    "explained": ("float64", ("n",)),
}
_MOST_ELEMENTS = 1_000_000
_DRAWN_SCALES = (1.0, 2.0)
"""Coarser elements are shading rather than edges, and their bars would hide the rest."""
_FAINTEST_DRAWN = 0.2


@dataclass(frozen=True, eq=False)
class Synthesis(Saved):
    """An image as its mean plus a sum of elements, in the order in which they were chosen.

    Attributes
    ----------
    shape : tuple of int
        The image's height and width.
    mean : float
        Its mean value.
    coefficients : (n, 2) ndarray
        Those of each element's cosine and sine, whose norms are about 1. A difference of Gaussians
        has only the first.
    explained : (n,) ndarray
        The share of the image's variance that the elements up to each one explain.
    """

    _format = Format("Synthesis", 1, _ARRAYS)

    shape: tuple[int, int]
    mean: float
    coefficients: NDArray[np.float64] = field(repr=False)
    explained: NDArray[np.float64] = field(repr=False)
    _wavelets: NDArray[np.int64] = field(repr=False)
    _shared: NDArray[np.int64] = field(repr=False)

    @property
    def elements(self) -> NDArray[np.float32]:
        """(n, 4): each element's row, column and orientation, as in `Detection`, and its scale.

        Scales are 1, 2, 4 and so on. A difference of Gaussians has the orientation NaN.
        """
        return _described(self._wavelets)

    @property
    def shared_elements(self) -> NDArray[np.float32]:
        """Likewise for the elements that the images share, before they moved in this one."""
        return _described(self._shared)

    def reconstruction(self, n_elements: int | None = None) -> NDArray[np.float64]:
        """The image as the elements explain it, in its own units.

        Parameters
        ----------
        n_elements : int, optional
            How many of the first to add up; by default all.
        """
        chosen = slice(None if n_elements is None else check_count("n_elements", n_elements, 0))
        unit = float(np.abs(self.coefficients).max(initial=0)) or 1.0
        coefficients = (self.coefficients[chosen] / unit).astype(np.float32)
        image = _core.render_wavelets(self.shape, self._wavelets[chosen], coefficients)
        return self.mean + unit * image.astype(np.float64)

    def sketch(self, *, shared: bool = False, zoom: int = 1) -> NDArray[np.uint8]:
        """The strong Gabor elements of scales 1 and 2, as dark bars on white.

        Parameters
        ----------
        shared : bool
            Whether to draw `shared_elements` instead of `elements`.
        zoom : int
            The picture's pixels along one of the image's, from 1 to 16.
        """
        elements = self.shared_elements if check_flag("shared", shared) else self.elements
        scales, zoom = elements[:, 3].copy(), check_zoom(zoom)
        drawn = np.isin(scales, _DRAWN_SCALES) & ~np.isnan(elements[:, 2])
        contrasts = drawn * np.hypot(*self.coefficients.T) / scales
        elements[:, 3] = contrasts / (contrasts.max(initial=0) or 1)
        picture = draw_strokes(self.shape, elements[:0], zoom=zoom)
        for scale in _DRAWN_SCALES:
            bars = elements[(scales == scale) & (elements[:, 3] >= _FAINTEST_DRAWN)]
            np.minimum(picture, draw_strokes(self.shape, bars, scale, zoom, 1.0), out=picture)
        return picture

    def _to_saved(self) -> tuple[Header, Arrays]:
        arrays = {name.lstrip("_"): value for name, value in vars(self).items()}
        return {"shape": self.shape, "mean": self.mean}, arrays

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        height, width = (check_count("shape", side) for side in header["shape"])
        check_size(height, width)
        names = "coefficients", "explained", "wavelets", "shared"
        mean = check_number("mean", header["mean"])
        return cls((height, width), mean, *(arrays[name] for name in names))


def _described(wavelets: NDArray[np.int64]) -> NDArray[np.float32]:
    levels, kinds, rows, columns = wavelets.T
    scales = 2.0**levels
    places = [(cells + 0.5) * CELL * scales - 0.5 for cells in (rows, columns)]
    orientations = np.where(kinds < ORIENTATIONS, kinds, np.nan)
    return np.stack([*places, orientations, scales], 1).astype(np.float32)


def synthesize(
    image: ArrayLike,
    n_elements: int = 1000,
    *,
    channel_axis: int | None = -1,
    workers: int | None = None,
    progress: bool | Callable[[float], None] = False,
) -> Synthesis:
    """Explains an image by Gabor elements and differences of Gaussians at all scales.

    Parameters
    ----------
    image : array
        Channels are averaged, and masked pixels take the mean of the others.
    n_elements : int
        There are fewer if nothing is left to explain.
    channel_axis, workers, progress
        As for `ddcore.segment`.

    Returns
    -------
    Synthesis
        The elements, the strongest first.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import synthesize
    >>> disc = np.hypot(*np.mgrid[-32:32, -32:32]) < 20
    >>> bool(synthesize(disc, 100).explained[-1] > 0.95)
    True
    """
    return _pursue({"image": image}, n_elements, 0, channel_axis, workers, progress)[0]


def synthesize_shared(
    images: Iterable[ArrayLike],
    n_elements: int = 300,
    *,
    shift: int = CELL,
    channel_axis: int | None = -1,
    workers: int | None = None,
    progress: bool | Callable[[float], None] = False,
) -> list[Synthesis]:
    """Explains aligned images by one set of elements, which shift and turn a little in each.

    Parameters
    ----------
    images : list of arrays
        They are resized to their median height and width. Each counts alike, whatever its contrast.
    shift : {0, 2, 4, 6}
        The pixels by which an element of scale 1 may move either way; larger ones move in
        proportion. With 0, elements do not turn either.
    n_elements, channel_axis, workers, progress
        As for `synthesize`.

    Returns
    -------
    list of Synthesis
        One for each image, all with the same `shared_elements`.
    """
    check_list("images", images)
    named = {f"images[{index}]": image for index, image in enumerate(images)}
    if not named:
        raise ValueError("images is empty; pass at least one")
    return _pursue(named, n_elements, check_shift(shift) // CELL, channel_axis, workers, progress)


def _standardised(
    name: str, image: Any, channel_axis: int | None
) -> tuple[NDArray[np.float32], float, float]:
    """An image's grey values with mean 0 and deviation 1, and that mean and deviation."""
    try:
        pixels, valid = prepare_pixels(image, channel_axis=channel_axis)
    except (TypeError, ValueError) as error:
        raise error if name == "image" else type(error)(f"{name}: {error}") from None
    grey = pixels.values.mean(axis=2, dtype=np.float64)
    check_sides(name, grey.shape)
    seen = grey if valid is None else grey[valid]
    if not np.isfinite(seen).all():
        raise ValueError(f"{name} holds NaN or infinity; mask those pixels")
    if seen.size == 0 or np.ptp(seen) == 0:
        raise ValueError(f"{name} is blank; pass a picture with some contrast")
    mean, deviation = float(seen.mean()), float(seen.std())
    values = np.where(True if valid is None else valid, (grey - mean) / deviation, 0)
    offset, gain = pixels.units
    return values.astype(np.float32, order="C"), mean / gain + offset, deviation / gain


def _pursue(
    images: dict[str, Any],
    count: Any,
    shift: int,
    channel_axis: int | None,
    workers: Any,
    progress: Any,
) -> list[Synthesis]:
    count = check_up_to("n_elements", count, _MOST_ELEMENTS)
    read = [_standardised(name, image, channel_axis) for name, image in images.items()]
    planes = [plane for plane, _, _ in read]
    height, width = np.median([plane.shape for plane in planes], axis=0)
    shape = round(height), round(width)
    with start_job(workers, progress) as job:
        means, totals, (shared, moved, values) = _core.pursue_wavelets(
            planes, shape, count, shift, job.workers, job.advance
        )
    fitted = values.astype(np.float64)
    return [
        Synthesis(
            shape,
            mean + deviation * means[index],
            deviation * fitted[:, index, :2],
            np.minimum(fitted[:, index, 2].cumsum() / (totals[index] or math.inf), 1),
            moved[:, index].copy(),
            shared,
        )
        for index, (_, mean, deviation) in enumerate(read)
    ]
