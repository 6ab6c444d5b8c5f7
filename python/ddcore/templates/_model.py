"""What every fitted template tells about itself."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import Grey
from ._checks import check_zoom
from ._detection import Detection
from ._maps import read_grey
from ._saving import Saved
from ._sketch import draw_strokes
from ._template import Template


class TemplateModel(Saved):
    """Lengths are in the examples' own pixels, even if they were reduced for learning."""

    @property
    @abstractmethod
    def _template(self) -> Template:
        """All elements, at rest. It raises ValueError before fitting."""

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the window, which is the object's size at scale 1."""
        return self._template.full_size

    @property
    def reduction(self) -> float:
        """The factor by which the examples were reduced, and by which elements are longer."""
        return self._template.reduction

    @property
    def typical_score(self) -> float:
        """Roughly what a new example scores. Try 0.45 of it as the threshold of `detect`.

        A template flatters its own examples, so if there were under 40, this is below their mean
        score: as if about three natural images had been among them.
        """
        return self._template.typical_score

    @property
    def elements(self) -> NDArray[np.float32]:
        """(n, 4): each element's row, column and orientation, as in `Detection`, and its weight."""
        strokes, ratios = self._template.strokes(), np.divide(self.shape, self._template.size)
        strokes[:, :2] = (strokes[:, :2] + 0.5) * ratios - 0.5
        return strokes

    def _at_rest(self, zoom: int) -> NDArray[np.uint8]:
        return draw_strokes(self.shape, self.elements, self.reduction, check_zoom(zoom))


class StillModel(TemplateModel):
    """A template that is found in one image."""

    @abstractmethod
    def _best(self, image: Grey, workers: int | None) -> Detection:
        """At the best place inside the image."""

    def score(
        self, image: ArrayLike, *, channel_axis: int | None = -1, workers: int | None = None
    ) -> float:
        """How well the template fits at the best place inside an image.

        Parameters
        ----------
        image : array
            One that is too small for the window is first enlarged to hold it.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        float
            The log-likelihood ratio, or the correlation, less the cost of any parts' moves.
        """
        return self._best(read_grey(image, channel_axis, workers), workers).score

    def sketch(
        self,
        image: ArrayLike | None = None,
        *,
        zoom: int = 1,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.uint8]:
        """The template at rest, or as it deforms to fit an image.

        Parameters
        ----------
        image : array, optional
            The template is drawn at its best place in it.
        zoom : int
            The picture's pixels along one of the image's, from 1 to 16.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        2-D ndarray of uint8
            Dark bars on white, at `zoom` times the size of the image, or else of the template.
        """
        if image is None:
            return self._at_rest(zoom)
        return self._best(read_grey(image, channel_axis, workers), workers).sketch(zoom=zoom)
