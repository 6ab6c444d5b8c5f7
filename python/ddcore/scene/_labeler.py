"""A semantic segmenter that learns from a few labelled images."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._archive import Arrays, Format
from .._checks import check_count
from .._extras import needs_extra
from .._files import FilePath
from .._progress import part_of, reporting
from .._supervised.examples import MOST_CLASSES, View
from .._supervised.labeler import Labeler, checked_ignore
from ..diverse import Labelings

FEATURES: tuple[str, ...] = tuple(_core.SCENE_TRAITS)
"""The names of the first features of a labeling. Each class's share of the image follows."""

_FORMAT = Format(
    "SceneLabeler",
    version=1,
    arrays={
        "classes": ("int32", ("classes",)),
        "hidden": ("float32", ("inputs", "hidden")),
        "hidden_bias": ("float32", ("hidden",)),
        "scores": ("float32", ("hidden", "classes")),
        "scores_bias": ("float32", ("classes",)),
        "border": ("float32", ("border", 1)),
        "border_bias": ("float32", (1,)),
        "stacked": ("float32", ("classes", "classes")),
        "abreast": ("float32", ("classes", "classes")),
        "weights": ("float32", (4,)),
    },
)
_WEIGHTS = {"atoms": 0.7, "region": 4e-4, "border": 0.003, "neighbours": 0.007}
_THOROUGHNESS = 0.3
"""On a few images, more passes over their rows take longer and label no better."""
_DESCRIBING = 0.75
"""The share of the time of fitting that goes into describing the images."""


class SceneLabeler(Labeler):
    """Gives each pixel a class, by selecting and labelling regions (Kumar and Koller, 2010).

    Parameters
    ----------
    region_size : float, optional
        The typical width of an object in pixels. By default it follows each image's size.
    mirror : bool
        Whether to learn from mirror images too. Turn it off if left and right matter.
    channel_axis, rgb, data_range, cues, rng, workers
        As for `ddcore.segment`. Grey images are stretched one by one, so give
        `data_range` if it is their absolute brightness that tells the classes apart.

    Attributes
    ----------
    classes : (C,) ndarray of int32
        After `fit`: the values that the labels held, in rising order.
    ignore : int
        The value of unlabelled pixels, which masked pixels get too.
    workers : int or None
        The number of threads. Set it to 1 before the model goes to a pool of processes.
    names : dict of int to str
        Yours to fill in. It is saved, and `ddcore label` shows it in its legends.
    colours : dict of int to str
        Likewise, as in ``{3: "#4080ff"}``. Other classes get colours of their own.

    Examples
    --------
    >>> labels = np.repeat([[3], [5]], 30, axis=0).repeat(80, axis=1)
    >>> image = np.where(labels[..., None] == 3, [90, 140, 220], [60, 130, 50]).astype(np.uint8)
    >>> bool((SceneLabeler().fit([image], [labels]).predict(image) == labels).all())
    True
    """

    _FORMAT = _FORMAT

    def fit(
        self,
        images: Iterable[Any],
        labels: Iterable[ArrayLike | FilePath],
        ignore: int | str = 255,
        *,
        progress: bool | Callable[[float], None] = False,
    ) -> SceneLabeler:
        """Learn from labelled images, and return self. This needs the `fit` extra.

        Parameters
        ----------
        images : sequence of array_like, or of paths
            Of any sizes. Each is read once and let go, so a sequence may load them on demand.
        labels : sequence of (H, W) arrays of int, or of paths
            Each pixel's class, from 0, or `ignore`. A few strokes a class will do. Files are
            read as by ``ddcore train``: greys and a shared palette's indices are the classes,
            and colours become 1, 2, ... and are kept in `colours`.
        ignore : int or str
            The value of unlabelled pixels; for files, a colour such as "black" will do too.
            Files that hold 255 and just one other value are masks, in which both are classes.
        progress : bool or callable
            As for `ddcore.segment`.
        """
        with needs_extra("fit", "SceneLabeler.fit"):
            from .._supervised.classifiers import fit_perceptron, usual_penalty
            from . import _fitting

        examples = self._examples(images, labels, "labels", checked_ignore(ignore))

        def draw(view: View) -> Arrays:
            scene = _core.Scene(view.image, view.options)
            return scene.examples(view.truth, examples.rows_a_view, view.seed)

        with reporting(progress) as advance:
            parts = examples.visit(draw, part_of(advance, 0, _DESCRIBING))
            rows = {key: np.concatenate([part.pop(key) for part in parts]) for key in [*parts[0]]}
            classes, targets = np.unique(rows["classes"], return_inverse=True)
            if not 2 <= len(classes) <= MOST_CLASSES:
                raise ValueError(
                    f"labels has {len(classes)} classes besides ignore={ignore}; it needs 2 to "
                    f"{MOST_CLASSES}. For masks of 0 and 255, pass ignore=-1"
                )
            arrays = fit_perceptron(
                rows.pop("regions"),
                targets,
                penalty=usual_penalty(len(examples)),
                seed=self._seed,
                thoroughness=_THOROUGHNESS,
                advance=part_of(advance, _DESCRIBING, 1),
            )
        sides = np.searchsorted(classes, rows["sides"])
        arrays |= _fitting.fit_borders(rows["borders"], sides[:, 0] != sides[:, 1])
        arrays |= _fitting.fit_neighbours(sides, rows["lengths"], len(classes))
        arrays["weights"] = np.array(list(_WEIGHTS.values()))
        self._adopt(examples, classes, arrays)
        return self

    def predict(self, image: Any, *, mask: ArrayLike | None = None) -> NDArray[np.int32]:
        """(H, W): each pixel's class, and `ignore` where it is masked.

        Parameters
        ----------
        image : array_like
            Of any size, with the bands of the training images.
        mask : (H, W) array of bool, optional
            True where pixels count.
        """
        model, scene = self._model(), self._scene(image, mask)
        [found] = scene.label(model, "selection", 1)
        return self._painted(scene, found["classes"])

    def predict_proba(self, image: Any, *, mask: ArrayLike | None = None) -> NDArray[np.float32]:
        """(H, W, C): each pixel's probability of each of `classes`, and 0 where it is masked.

        They are those of its atom and its selected region. `predict` also weighs the
        neighbours, so now and then it differs from the likeliest class.

        Parameters
        ----------
        image, mask
            As for `predict`.
        """
        model, scene = self._model(), self._scene(image, mask)
        [found] = scene.label(model, "selection", 1)
        by_atom: NDArray[np.float32] = np.pad(found["probabilities"], [(1, 0), (0, 0)])
        return by_atom[scene.atoms()]

    def alternatives(self, image: Any, k: int = 5, *, mask: ArrayLike | None = None) -> Labelings:
        """At most `k` labelings, `predict`'s first, of which any two differ in 2% of the pixels.

        `ddcore.diverse` can choose among them. Energies are in nats a pixel, and the features
        are those named by `FEATURES`, then each class's share of the image.

        Parameters
        ----------
        image, mask
            As for `predict`.
        k : int
            The most labelings to return.
        """
        model, scene = self._model(), self._scene(image, mask)
        found = scene.label(model, "selection", check_count("k", k))
        return Labelings(
            np.stack([self._painted(scene, each["classes"]) for each in found]),
            np.array([each["energy"] for each in found]),
            np.array([each["traits"] for each in found]),
        )

    def _model(self) -> _core.SceneModel:
        arrays = self._fitted()
        hidden, scores, border = (
            (arrays[name], arrays[f"{name}_bias"]) for name in ("hidden", "scores", "border")
        )
        tables = arrays["stacked"], arrays["abreast"]
        return _core.SceneModel([hidden, scores], [border], *tables, arrays["weights"].tolist())

    def _scene(self, image: Any, mask: ArrayLike | None = None) -> _core.Scene:
        inputs = self._reading.inputs(image, mask, self.workers)
        return _core.Scene(inputs.image, inputs.options)

    def _painted(self, scene: _core.Scene, by_atom: NDArray[np.uint32]) -> NDArray[np.int32]:
        return scene.paint(self._fitted()["classes"][by_atom], self.ignore)

    def _dictionaries(self, image: Any) -> list[tuple[Any, Any, tuple[Any, Any]]]:
        """The arguments of `select_regions` at each move, for benchmarks."""
        problems = []
        for found in self._scene(image).dictionaries(self._model()):
            regions = np.zeros((len(found["regions"]), found["superpixels"]), bool)
            for row, members in zip(regions, found["regions"], strict=True):
                row[members] = True
            count = found["unary"].shape[1]
            tables = found["tables"].reshape(-1, count, count)
            problems.append((regions, found["unary"], (found["pairs"], tables)))
        return problems
