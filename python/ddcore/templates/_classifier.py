"""Telling classes apart by which part templates match, and where."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._archive import Arrays, Format, Header
from .._checks import check_workers
from .._core import Grey
from .._job import start_job
from .._options import draw_seed
from ._active_basis import ActiveBasis
from ._checks import check_fitted, check_flag, check_list, check_up_to, check_zoom
from ._crops import median_size, scaled
from ._evidence import draw_evidence
from ._layer import Layer, Plan
from ._maps import filter_greys, shrunk
from ._saving import TEMPLATE_ARRAYS, Saved, pack, unpack
from ._template import Template, shared_sketch
from ._votes import LEAST_WORDS, Voters, split, width
from ._words import SCORING, SHIFT, usable_greys

if TYPE_CHECKING:
    from typing_extensions import Self


_MOST_WORDS = 10_000
_KEPT_PIXELS = 192 * 192
_BATCH = 64
_WHOLE_SIDE = 96
_WHOLE_ELEMENTS = 50
_WHOLE_EXAMPLES = 100
_SHARPNESS = 7.0
"""From scores to log-probabilities."""


class Classifier(Saved):
    """Tells classes of cropped objects apart, by active basis templates of their parts.

    Small templates, or words, are sketched from the training images. Each is matched in every
    zone of an image, and votes on each class with a weight that a support vector machine sets.

    Parameters
    ----------
    n_words : int
        The part templates, each of which is also used mirrored. Time and memory grow with it.
    mirror : bool
        Whether a mirror image is likely to be of the same class. It is only a leaning: classes that
        face left and right are told apart either way.
    rng : int or numpy.random.Generator
        As for `ddcore.segment`.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import Classifier
    >>> down, right = np.abs(np.mgrid[-32:32, -32:32])
    >>> square, kite = np.maximum(down, right), down + right
    >>> model = Classifier(48).fit([square < 18, kite < 24], ["square", "kite"])
    >>> model.predict([kite < 22, square < 20]).tolist()
    ['kite', 'square']
    """

    _format = Format(
        "Classifier", 1, TEMPLATE_ARRAYS | {"votes": ("float32", ("classes", "features"))}
    )

    def __init__(self, n_words: int = 600, *, mirror: bool = True, rng: Any = 0) -> None:
        self.n_words = check_up_to("n_words", n_words, _MOST_WORDS, LEAST_WORDS)
        self.mirror = check_flag("mirror", mirror)
        self._seed = draw_seed(rng)
        self._model: _Model | None = None

    def __repr__(self) -> str:
        return f"Classifier({self.n_words}, mirror={self.mirror})"

    @property
    def _fitted(self) -> _Model:
        return check_fitted(self, self._model, "images, labels")

    @property
    def classes(self) -> NDArray[Any]:
        """The distinct labels, sorted. The columns of scores and probabilities follow them."""
        return _label_array(self._fitted.classes)

    @property
    def templates(self) -> list[ActiveBasis]:
        """A whole template for each of `classes`, to show or detect it. Only words vote."""
        return [ActiveBasis._of(whole) for whole in self._fitted.wholes]

    def fit(
        self,
        images: Iterable[ArrayLike],
        labels: Iterable[int | str],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the words and their votes.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object. Each is read once and let go.
        labels : iterable of int or str
            Each image's class. There must be two classes or more; one image of each will do.
        channel_axis, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        classes, targets = _read_labels(labels)
        with start_job(workers, progress) as job:
            greys: list[Grey] = []
            sizes = []
            read = usable_greys(images, channel_axis, job.workers)
            for grey in itertools.islice(read, len(targets) + 1):
                job.advance(0.25 * len(greys) / len(targets))
                greys.append(shrunk(grey, _KEPT_PIXELS))
                sizes.append(grey.size)
            if len(greys) != len(targets):
                found = "more" if len(greys) > len(targets) else len(greys)
                raise ValueError(
                    f"labels has {len(targets)} entries and images has {found}; "
                    "pass one label an image"
                )
            voters = Voters.learn(greys, targets, self.n_words, self.mirror, self._seed, job)
            wholes = _sketch_classes(median_size(sizes), greys, targets, job.workers)
        self._model = _Model(classes, voters, wholes)
        return self

    def decision_function(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.float32]:
        """Each class's score against the rest.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n, C) ndarray
            About 1 for the image's own class, and -1 for the others.
        """
        voters, workers = self._fitted.voters, check_workers(workers)
        greys = _small_greys(images, channel_axis, workers)
        scores = [np.empty((0, len(voters.votes)), np.float32)]
        while batch := list(itertools.islice(greys, _BATCH)):
            scores.append(voters.scores(batch, workers))
        return np.concatenate(scores)

    def predict(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[Any]:
        """Each image's class.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n,) ndarray
            The classes, as the labels gave them.
        """
        scores = self.decision_function(images, channel_axis=channel_axis, workers=workers)
        found: NDArray[Any] = self.classes[scores.argmax(axis=1)]
        return found

    def predict_proba(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.float32]:
        """Each class's probability, if all were equally common.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n, C) ndarray
            Each row sums to 1.
        """
        scores = self.decision_function(images, channel_axis=channel_axis, workers=workers)
        odds = np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True)))
        shares: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def sketch(
        self,
        image: ArrayLike,
        label: int | str | None = None,
        *,
        zoom: int = 1,
        channel_axis: int | None = -1,
    ) -> NDArray[np.uint8]:
        """Why an image looks like a class: the finest words that vote most for it, as they matched.

        Parameters
        ----------
        image : array
            A picture that is cropped to its object.
        label : int or str, optional
            One of `classes`; by default the predicted one.
        zoom : int
            From 1 to 16.
        channel_axis
            As for `ddcore.segment`.

        Returns
        -------
        2-D ndarray of uint8
            Dark bars on white, at `zoom` times the size at which those words see images.
        """
        classes, voters, _ = self._fitted
        if label is None:
            label = self.predict([image], channel_axis=channel_axis, workers=1)[0]
        if not np.isscalar(label) or label not in classes:
            raise ValueError(f"label must be one of the classes, {classes}, not {label!r}")
        own = split(voters.layers, voters.votes)[-1][classes.index(label)]
        [grey] = _small_greys([image], channel_axis, 1)
        return draw_evidence(voters.layers[-1], own, grey, check_zoom(zoom))

    def _to_saved(self) -> tuple[Header, Arrays]:
        classes, voters, wholes = self._fitted
        layers = voters.layers
        header = {
            "classes": classes,
            "layers": [(astuple(layer.plan), len(layer.words)) for layer in layers],
            "n_words": self.n_words,
            "mirror": self.mirror,
            "seed": self._seed,
        }
        words = [word for layer in layers for word in layer.words]
        return header, pack(words + wholes) | {"votes": voters.votes}

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        plans = [(Plan(tuple(tiles), *rest), n) for (tiles, *rest), n in header["layers"]]
        classes, votes = header["classes"], arrays["votes"]
        words = iter(unpack(arrays, alike=False))
        layers = [Layer(plan, list(itertools.islice(words, count))) for plan, count in plans]
        wholes = list(words)
        sizes = {(w.size, layer.plan.side) for layer in layers for w in layer.words}
        if len(wholes) != len(classes) or any(size != (side, side) for size, side in sizes):
            raise ValueError("it is damaged: its words do not fit its layers and classes")
        if votes.shape != (len(classes), width(layers)) or not np.isfinite(votes).all():
            raise ValueError("it is damaged: its votes do not fit its classes and words")
        _ = [layer.core for layer in layers]  # The core refuses a damaged one.
        model = cls(header["n_words"], mirror=header["mirror"])
        model._seed = header["seed"]
        model._model = _Model(classes, Voters(layers, votes), wholes)
        return model


class _Model(NamedTuple):
    classes: list[int | str]
    voters: Voters
    wholes: list[Template]


def _read_labels(labels: Any) -> tuple[list[int | str], NDArray[np.intp]]:
    """The sorted classes, numbers first, and each label's index among them."""
    check_list("labels", labels, "ints or strings")
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for index, label in enumerate(plain):
        if not isinstance(label, Integral | str):
            raise TypeError(f"labels[{index}] must be an int or a string, not {label!r}")
    classes = sorted(set(plain), key=lambda label: (isinstance(label, str), label))
    if len(classes) < 2:
        raise ValueError(
            f"labels has too few classes: {len(classes)}; pass images of at least 2. "
            "To find one class in other images, use ActiveBasis"
        )
    index_of = {label: index for index, label in enumerate(classes)}
    return classes, np.array([index_of[label] for label in plain])


def _label_array(classes: list[int | str]) -> NDArray[Any]:
    """An array of numbers or strings, or of objects where that would change a label."""
    array = np.array(classes)
    same = array.dtype.kind != "f" and array.tolist() == classes
    return array if same else np.array(classes, object)


def _small_greys(
    images: Iterable[ArrayLike], channel_axis: int | None, workers: int | None
) -> Iterator[Grey]:
    return (shrunk(grey, _KEPT_PIXELS) for grey in usable_greys(images, channel_axis, workers))


def _sketch_classes(
    usual: tuple[int, int], greys: Sequence[Grey], targets: NDArray[np.intp], workers: int | None
) -> list[Template]:
    """Each class's shared sketch, for images of this `usual` size."""
    size, wholes = scaled(usual, _WHOLE_SIDE / math.sqrt(math.prod(usual))), []
    for index in range(targets.max() + 1):
        members = np.flatnonzero(targets == index)[:_WHOLE_EXAMPLES].tolist()
        examples = filter_greys([greys[member] for member in members], size, SHIFT, workers)
        whole = shared_sketch(examples, _WHOLE_ELEMENTS, scoring=SCORING)
        wholes.append(replace(whole, stands_for=usual))
    return wholes
