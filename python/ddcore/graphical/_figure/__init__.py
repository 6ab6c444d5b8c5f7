"""Figure and ground, or more classes, by a chain graph of regions, edges and vertices."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core
from ..._extras import needs_extra
from ..._progress import reporting
from ..._supervised.labeler import Labeler, checked_ignore
from .._chain_graph import ChainGraph
from . import graph, weights


class FigureGround(Labeler):
    """Tells a kind of object from its background (Zhang, Zeng and Ji, 2011).

    Neighbouring regions are linked, each edge is a child of its two regions, and each vertex is a
    child of its edges. All have measurements from the image.

    Parameters
    ----------
    region_size, mirror, channel_axis, rgb, data_range, cues, rng, workers
        As for `ddcore.scene.SceneLabeler`.

    Attributes
    ----------
    classes : (C,) ndarray of int32
        After `fit`: the values that the masks held, in rising order.
    ignore : int
        The class of masked pixels: the value given to `fit`, or -1.
    names, colours : dict
        As for `ddcore.scene.SceneLabeler`.

    Examples
    --------
    >>> mask = np.hypot(*np.ogrid[-30:30, -40:40]) < 20
    >>> image = np.where(mask[..., None], [150, 90, 40], [60, 130, 50]).astype(np.uint8)
    >>> bool((FigureGround().fit([image], [mask]).predict(image) == mask).mean() > 0.99)
    True
    """

    _FORMAT = weights.FORMAT

    def fit(
        self,
        images: Iterable[Any],
        masks: Iterable[Any],
        ignore: int | str | None = None,
        *,
        progress: bool | Callable[[float], None] = False,
    ) -> FigureGround:
        """Learn from images and their masks. This needs the `fit` extra.

        Parameters
        ----------
        images : sequence of array_like, or of paths
            Of any sizes. None is kept, so a sequence may load them on demand.
        masks : sequence of (H, W) arrays of bool or int, or of paths
            The figure is True, or one value above 0. Other whole numbers from 0 are classes of
            their own, up to 32.
        ignore : int or str, optional
            The value of unlabelled pixels, such as the 128 of a trimap; -1 for none.
            Files, and the colours that they may ignore, are as for `SceneLabeler.fit`.
        progress : bool or callable
            As for `ddcore.segment`.

        Returns
        -------
        FigureGround
            This model.
        """
        with needs_extra("fit", "FigureGround.fit"):
            from .fitting import fit

        ignore = None if ignore is None else checked_ignore(ignore)
        examples = self._examples(images, masks, "masks", ignore)
        with reporting(progress) as advance:
            self._adopt(examples, *fit(examples, advance))
        return self

    def predict(self, image: Any, *, mask: ArrayLike | None = None) -> NDArray[Any]:
        """The figure in an image.

        Parameters
        ----------
        image : array_like
            With the bands that the model was fitted on, at any size.
        mask : (H, W) array_like of bool, optional
            True where pixels count.

        Returns
        -------
        (H, W) ndarray of bool
            Masked pixels are no part of it. If the masks had further classes, this is what
            `predict_classes` gives.
        """
        if self._is_binary():
            return self._indices(image, mask) == 1  # type: ignore[no-any-return]
        return self.predict_classes(image, mask=mask)

    def predict_classes(self, image: Any, *, mask: ArrayLike | None = None) -> NDArray[np.int32]:
        """Each pixel's class.

        Parameters
        ----------
        image, mask
            As for `predict`.

        Returns
        -------
        (H, W) ndarray of int32
            In the masks' own values, and `ignore` where it is masked.
        """
        return np.append(self.classes, np.int32(self.ignore))[self._indices(image, mask)]

    def predict_proba(self, image: Any, *, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """The probability of the figure at each pixel.

        Each pixel has that of its atom. `predict` goes on to place the outline pixel by pixel, so
        the two can differ there.

        Parameters
        ----------
        image, mask
            As for `predict`.

        Returns
        -------
        (H, W) ndarray of float32
            With further classes, (H, W, C) for `classes`. It is 0 where masked.
        """
        model, figure = weights.core_model(self._fitted()), self._figure(image, mask)
        by_atom = np.pad(figure.probabilities(model), [(1, 0), (0, 0)])
        return (by_atom[:, 1] if self._is_binary() else by_atom)[figure.atoms()]

    def to_chain_graph(
        self, image: Any, *, mask: ArrayLike | None = None
    ) -> tuple[ChainGraph, dict[str, NDArray[Any]], NDArray[np.int32]]:
        """The model of one image, to inspect or to add evidence to.

        Parameters
        ----------
        image, mask
            As for `predict`.

        Returns
        -------
        graph : ChainGraph
            With the groups "region", whose states index `classes`, "edge" and "vertex".
        likelihoods : dict
            The measurements, as `ChainGraph.marginals` takes them.
        regions : (H, W) ndarray of int32
            Each pixel's index in "region", or -1 where it is masked.
        """
        arrays, figure = self._fitted(), self._figure(image, mask)
        structure = figure.structure()
        likelihoods = {"region": np.exp(figure.measure(weights.core_model(arrays)))}
        for kind in weights.CONTOURS:
            slopes, bias = weights.contour_layer(arrays, kind)
            likelihoods[kind] = np.exp(np.pad(structure[kind] @ slopes + bias, [(0, 0), (1, 0)]))
        chain = graph.build(structure, weights.tables(arrays))
        return chain, likelihoods, figure.atoms() - np.int32(1)

    def _is_binary(self) -> bool:
        return len(self.classes) == 2 and bool(self.classes[0] == 0)

    def _figure(self, image: Any, mask: ArrayLike | None = None) -> _core.Figure:
        inputs = self._reading.inputs(image, mask, self.workers)
        return _core.Figure(inputs.image, inputs.options)

    def _indices(self, image: Any, mask: ArrayLike | None) -> NDArray[np.int32]:
        model, figure = weights.core_model(self._fitted()), self._figure(image, mask)
        return figure.paint(figure.probabilities(model).argmax(axis=1).astype(np.uint32))
