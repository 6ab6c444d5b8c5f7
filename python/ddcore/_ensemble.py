"""An ensemble of segmentations: its alternatives, its probabilities and its hierarchy."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._checks import check_array, check_count
from ._diagnostics import Diagnostics, diagnose
from ._drawing import notebook_png
from ._extras import needs_extra
from ._options import Inputs
from ._segmentation import Segmentation, read_only

_NOTEBOOK_SIDE = 2048


class Ensemble:
    """Draws of an image's segmentation over levels of detail, as `explore` returns them.

    It keeps its own copy of the inputs, and works out from them and from the draws
    whatever is asked for later, without sampling again. Its arrays are read-only.
    """

    def __init__(
        self, result: dict[str, Any], inputs: Inputs, posterior: _core.Posterior | None = None
    ) -> None:
        self._result = result
        self._inputs = inputs
        if posterior is not None:
            self._posterior = posterior

    @property
    def alternatives(self) -> list[Segmentation]:
        """At most k distinct segmentations that stand for the draws, the heaviest first."""
        return list(self._alternatives)

    @property
    def weights(self) -> NDArray[np.float64]:
        """For each alternative, the share of the draws that are nearest to it. They sum to 1."""
        return read_only(self._result["weights"])

    @cached_property
    def consensus(self) -> Segmentation:
        """The segmentation of least expected loss, which is variation of information."""
        return Segmentation(self._result["consensus"], self._inputs.pixels)

    @cached_property
    def boundary_probability(self) -> NDArray[np.float32]:
        """(H, W): the probability of a boundary at each pixel; 0 where masked."""
        return read_only(self._posterior.boundary_probability(self._result["draws"]))

    def separation(self, p: ArrayLike, q: ArrayLike) -> Any:
        """The probability that pixels lie in different regions; NaN if either is masked.

        Parameters
        ----------
        p, q : (..., 2) arrays of int
            Rows and columns, counted from 0. The two are broadcast against each other,
            so one pixel can be compared with many.

        Returns
        -------
        (...) float64 array, or a float for one pair
        """
        first, second = _check_pixels("p", p), _check_pixels("q", q)
        try:
            shape = np.broadcast_shapes(first.shape, second.shape)
        except ValueError:
            raise ValueError(
                f"p has shape {first.shape} and q has {second.shape}; "
                "give as many pixels in each, or one pixel in either"
            ) from None
        first, second = (
            np.require(np.broadcast_to(pixels, shape).reshape(-1, 2), np.int64, ["C", "A"])
            for pixels in (first, second)
        )
        chances = self._posterior.separation(self._result["draws"], first, second)
        return chances.reshape(shape[:-1]) if len(shape) > 1 else float(chances[0])

    def cut(self, n_regions: int) -> Segmentation:
        """The segmentation into exactly `n_regions` regions, from a nested hierarchy.

        Its boundaries are those of the atoms, since refining them would break the nesting.

        Parameters
        ----------
        n_regions : int
            If the hierarchy has no such level, ValueError says which counts are possible.
        """
        count = check_count("n_regions", n_regions, least=0)
        return Segmentation(self._posterior.cut(self._result["draws"], count), self._inputs.pixels)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Acceptance for each move; R-hat and effective sample size for each rung. Print it."""
        return diagnose(self._result["moves"], self._result["scales"], self._result["traces"])

    def to_arviz(self) -> Any:
        """The traces of the label-free summaries, as the posterior group of ArviZ data.

        Each has the dimensions chain, draw and scale, the last in multiples of the
        `scale` that `explore` was given. This needs the `arviz` extra.
        """
        with needs_extra("arviz", "to_arviz"):
            import arviz
        traces = {name: t.swapaxes(1, 2).copy() for name, t in self._result["traces"].items()}
        layout = {
            "coords": {"scale": self._result["scales"].copy()},
            "dims": {name: ["scale"] for name in traces},
        }
        # From version 1, groups are the keys of one dict.
        groups = traces if arviz.__version__.startswith("0.") else {"posterior": traces}
        return arviz.from_dict(groups, **layout)

    def figure(self) -> NDArray[np.uint8]:
        """An RGB picture of the alternatives, their weights and the boundary probability.

        Regions that match from one alternative to another have the same colour.
        """
        from ._figure import draw_figure

        labels = [alternative.labels for alternative in self._alternatives]
        values = self._inputs.pixels.values
        return draw_figure(values, labels, self.weights, self.boundary_probability)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._result, self._inputs)

    def __repr__(self) -> str:
        height, width = self.consensus.labels.shape
        pairs = zip(self._alternatives, self.weights, strict=True)
        listed = ", ".join(f"{found.n_regions} ({weight:.0%})" for found, weight in pairs)
        return f"<Ensemble of {height} x {width} pixels; regions in each alternative: {listed}>"

    def _repr_png_(self) -> bytes:
        return notebook_png(self.figure(), _NOTEBOOK_SIDE)

    @cached_property
    def _alternatives(self) -> list[Segmentation]:
        return [Segmentation(found, self._inputs.pixels) for found in self._result["alternatives"]]

    @cached_property
    def _posterior(self) -> _core.Posterior:
        # A posterior does not pickle, but the same inputs make the same one again.
        return self._inputs.posterior(exact=False)


def _check_pixels(name: str, pixels: ArrayLike) -> NDArray[Any]:
    array = check_array(name, pixels, "iu")
    if array.shape[-1:] != (2,):
        raise ValueError(
            f"{name} has shape {array.shape}; it must be (row, column), or an (n, 2) array of them"
        )
    return array
