"""The part of an image that a window shows. Drawing it costs screen pixels, not image pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from .._colouring import label_colours
from .._drawing import find_boundaries
from .markers import LARGEST_LABEL, Markers

_LARGEST_ZOOM = 32
_TINT = 70
_RIM = (20, 20, 25, 255)
# Each label's RGBA as one number, so that a plane is coloured by a single look-up.
_RGBA = np.pad(label_colours(np.arange(LARGEST_LABEL + 1)), ((0, 0), (0, 1)))
_RGBA[1:, 3] = _TINT
_TINTS = _RGBA.view(np.uint32)[:, 0]


class View:
    """Maps (row, column) on the screen, from its top left corner, to the image and back."""

    def __init__(self, picture: NDArray[np.uint8], size: tuple[int, int]) -> None:
        self._pyramid = [Image.fromarray(picture)]
        while min(self._pyramid[-1].size) > 256:
            self._pyramid.append(self._pyramid[-1].reduce(2))
        self._shape = np.array(picture.shape[:2])
        self._backdrop: tuple[Any, Image.Image] | None = None
        self.fit(size)

    def fit(self, size: tuple[int, int] | None = None) -> None:
        """Shows the whole image, on a screen of a new size if one is given."""
        if size is not None:
            self._size = np.maximum(size, 1)
        self.zoom: float = self._least_zoom()
        self._place(np.zeros(2))

    def magnify(self, factor: float, at: ArrayLike) -> None:
        fixed = self.to_image(at) + 0.5
        self.zoom = max(min(self.zoom * factor, _LARGEST_ZOOM), self._least_zoom())
        self._place(at - fixed * self.zoom)

    def pan(self, shift: ArrayLike) -> None:
        self._place(self._corner + np.asarray(shift))

    def to_image(self, points: ArrayLike) -> NDArray[Any]:
        """Whole numbers in the result are the centres of pixels."""
        return np.asarray((np.asarray(points) - self._corner) / self.zoom - 0.5)

    def render(
        self, markers: Markers | None, labels: NDArray[np.int32] | None
    ) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        """The RGBA of what is visible, and where on the screen its top left corner goes."""
        first = np.maximum(self._corner, 0)
        last = np.minimum(self._corner + np.maximum(self._shape * self.zoom // 1, 1), self._size)
        picture = self._photograph(first, last)
        if markers is not None:
            picture = Image.alpha_composite(picture, self._annotation(markers, labels, first, last))
        return np.asarray(picture), first

    def _least_zoom(self) -> float:
        return float(min(self._size / self._shape))

    def _place(self, corner: NDArray[Any]) -> None:
        """Puts the image's corner there, but leaves no gap that the image could fill."""
        spare = self._size - self._shape * self.zoom
        self._corner = np.ceil(np.where(spare >= 0, spare // 2, np.clip(corner, spare, 0)))

    def _photograph(self, first: NDArray[Any], last: NDArray[Any]) -> Image.Image:
        key = (self.zoom, *self._corner, *self._size)
        if self._backdrop is None or self._backdrop[0] != key:
            level = int(np.clip(-np.log2(self.zoom), 0, len(self._pyramid) - 1))
            source = self._pyramid[level]
            ends = (self.to_image([first, last]) + 0.5)[:, ::-1] / 2**level
            method = Image.Resampling.NEAREST if self.zoom >= 4 else Image.Resampling.BILINEAR
            height, width = (last - first).astype(int).tolist()
            part = source.resize((width, height), method, tuple(ends.clip(0, source.size).flat))
            self._backdrop = key, part.convert("RGBA")
        return self._backdrop[1]

    def _annotation(
        self, markers: Markers, labels: Any, first: NDArray[Any], last: NDArray[Any]
    ) -> Image.Image:
        rows, columns = (
            ((np.arange(start, stop) + 0.5 - corner) / self.zoom).astype(np.intp).clip(0, side - 1)
            for start, stop, corner, side in zip(
                first, last, self._corner, self._shape, strict=True
            )
        )
        marks = markers.labels[rows].take(columns, axis=1)
        if self.zoom < 1:
            # Sampling would miss clicks and thin strokes.
            places = np.flatnonzero(markers.labels != 0)
            points = np.column_stack(np.divmod(places, self._shape[1]))
            points = np.floor((points + 0.5) * self.zoom + self._corner - first).astype(np.intp)
            seen = ((points >= 0) & (points < marks.shape)).all(axis=1)
            marks[tuple(points[seen].T)] = markers.labels.flat[places[seen]]
        marked = marks != 0
        shown = marks if labels is None else labels[rows].take(columns, axis=1)
        layer = _TINTS.take(np.where(marked, marks, shown))[..., None].view(np.uint8)
        layer[marked | find_boundaries(shown), 3] = 255
        layer[find_boundaries(marked) & ~marked] = _RIM
        picture = Image.fromarray(layer)
        if markers.box is not None:
            ends = np.reshape(markers.box, (2, 2)) * self.zoom + self._corner - first
            frame = ends[:, ::-1].ravel().tolist()
            ImageDraw.Draw(picture).rectangle(frame, outline=_RIM, width=3)
            ImageDraw.Draw(picture).rectangle(frame, outline="white", width=2)
        return picture
