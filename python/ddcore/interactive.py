"""Segmentation from a few strokes, clicks or a box, with alternatives to choose from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._checks import check_array, check_count
from ._options import Inputs, check_inputs
from .diverse import Labelings

if TYPE_CHECKING:
    from .templates import Detection

__all__ = ["FEATURES", "Canvas", "segment"]

FEATURES: tuple[str, ...] = tuple(_core.TRAITS)
"""The names of the columns of a result's `features`."""


class Canvas:
    """An image that is ready for strokes: all that does not depend on them is done once.

    Parameters
    ----------
    image : array_like
        Grey or with channels, as for `ddcore.segment`.
    region_size : float, optional
        The typical width of an object in pixels. Give it if objects are small for the image.
    mask, channel_axis, rgb, data_range, cues, workers
        As for `ddcore.segment`.

    Examples
    --------
    >>> image = np.repeat([[40, 200]], 30, axis=1).repeat(40, axis=0)
    >>> canvas, markers = Canvas(image), np.zeros((40, 60), int)
    >>> markers[20, 5], markers[20, 50] = 1, 2
    >>> int((canvas.solve(markers).labels == 1).sum())
    1200
    """

    def __init__(
        self,
        image: Any,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = -1,
        rgb: bool | None = None,
        data_range: tuple[float, float] | None = None,
        cues: str = "auto",
        region_size: float | None = None,
        workers: int | None = None,
    ) -> None:
        inputs = check_inputs(
            image,
            mask=mask,
            channel_axis=channel_axis,
            rgb=rgb,
            data_range=data_range,
            standardize=False,
            cues=cues,
            region_size=region_size,
            workers=workers,
        )
        self.__setstate__(inputs.snapshot())

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the image, and so of markers."""
        height, width, _ = self._inputs.pixels.values.shape
        return height, width

    def solve(
        self,
        markers: ArrayLike | None = None,
        k: int = 1,
        *,
        box: Sequence[int] | Detection | None = None,
    ) -> Labelings:
        """Label every pixel. The result depends on these arguments alone, not on earlier calls.

        Parameters
        ----------
        markers : (H, W) array of int, optional
            0 where unmarked, and else a positive label, of which there are 2 to 255.
            A marked pixel always gets its label, unless it is masked.
        k : int
            The most alternatives to return, up to 32.
        box : (min_row, min_col, max_row, max_col), optional
            A half-open box round an object. The object gets label 1 and stays inside;
            the rest gets label 2. Markers are then optional, and overrule the box.
            A `ddcore.templates.Detection`, or anything else with such a `bbox`, will do too.

        Returns
        -------
        ddcore.diverse.Labelings
            In the markers' own values, with 0 where masked. Energies are in nats for each
            pixel of the best labeling's smallest label, and `FEATURES` names the features.
        """
        if markers is None and box is None:
            raise TypeError("pass markers, a box, or both")
        alternatives, energies, features = self._core.solve(
            None if markers is None else _check_markers(markers, self.shape),
            None if box is None else _check_box(box, self.shape),
            check_count("k", k),
        )
        return Labelings(alternatives, np.array(energies), features)

    def __getstate__(self) -> Inputs:
        return self._inputs

    def __setstate__(self, inputs: Inputs) -> None:
        self._inputs, self._core = inputs, _core.Canvas(inputs.image, inputs.options)


def segment(
    image: Any,
    markers: ArrayLike | None = None,
    k: int = 1,
    *,
    box: Sequence[int] | Detection | None = None,
    **options: Any,
) -> Labelings:
    """Label every pixel from markers or a box, as `Canvas.solve` does.

    Keep a `Canvas` instead if more strokes will follow.

    Parameters
    ----------
    image, **options
        As for `Canvas`.
    markers, k, box
        As for `Canvas.solve`.

    Returns
    -------
    ddcore.diverse.Labelings
    """
    return Canvas(image, **options).solve(markers, k, box=box)


def _check_markers(markers: Any, shape: tuple[int, int]) -> NDArray[Any]:
    array = check_array(
        "markers", np.ma.filled(markers, 0) if np.ma.is_masked(markers) else markers
    )
    if array.shape != shape:
        raise ValueError(f"markers has shape {array.shape}; it needs one label a pixel, {shape}")
    if array.dtype not in (np.uint8, np.int32, np.int64):
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.int64)
        for value in array[whole != array][:1]:
            raise ValueError(f"markers holds {value}; use 0 for unmarked, and labels 1, 2, ...")
        array = whole
    return np.require(array, requirements=["C", "A"])


def _check_box(box: Any, shape: tuple[int, int]) -> list[int]:
    box = getattr(box, "bbox", box)
    ends = check_array("box", box, "iuf")
    if ends.shape != (4,) or not np.isfinite(ends).all():
        raise ValueError(f"box must be (min_row, min_col, max_row, max_col), not {box!r}")
    # Detectors give boxes with fractions, and ones that reach past the image.
    first, last = np.floor(ends[:2]).clip(0, shape), np.ceil(ends[2:]).clip(0, shape)
    if (first >= last).any() or (ends[:2] >= ends[2:]).any():
        raise ValueError(
            f"box {tuple(ends.tolist())} holds no pixel of the {shape[0]} x {shape[1]} image; "
            "pass (min_row, min_col, max_row, max_col)"
        )
    return [int(end) for end in (*first, *last)]
