"""Several templates for a collection that holds several kinds of object."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._archive import Arrays, Format, Header
from .._checks import check_count, check_indices, check_workers
from .._extras import needs_extra
from .._job import start_job
from .._options import draw_seed
from ._active_basis import ActiveBasis, detect
from ._checks import check_elements, check_fitted, check_shift, check_up_to
from ._clustering import METHODS, Clusters, cluster, joint_elements
from ._crops import IN_GROUPS, check_size, read_crops
from ._detection import Detection
from ._maps import CELL, SHIFT, each_grey, filter_greys, read_grey
from ._saving import TEMPLATE_ARRAYS, Saved, pack, unpack
from ._template import score_matrix

if TYPE_CHECKING:
    from typing_extensions import Self

_SAVED = "method", "n_elements", "size", "starts"
_MOST_TEMPLATES = 1000
_BATCH = 256
"""The images whose maps are held at once, in prediction."""


class Mixture(Saved):
    """Sorts unlabelled crops into clusters, and learns a template of each.

    Parameters
    ----------
    n_templates : int
        The clusters, at most 1,000.
    method : {"em", "independent-em", "kmeans"}
        How a crop is assigned. "em" weighs the responses of all templates' elements together, so a
        stroke that is missing counts too. "independent-em" compares each template's own
        log-likelihood ratio, and "kmeans" its active correlation.
    n_elements, shift
        Of each template, as for `ActiveBasis`.
    size : (int, int), optional
        The height and width at which crops are learned. By default it is their median, reduced to
        the area of 80 x 80 if it is larger. Scales still refer to the crops.
    starts : int
        The tries at the first clusters.
    rng : int or numpy.random.Generator
        Whatever `numpy.random.default_rng` takes. The default makes results repeat.

    Examples
    --------
    >>> import numpy as np
    >>> from ddcore.templates import Mixture
    >>> down, right = np.abs(np.mgrid[-24:24, -24:24])
    >>> squares = [np.maximum(down, right) < reach for reach in (14, 15, 16)]
    >>> kites = [down + right < reach for reach in (18, 19, 20)]
    >>> labels = Mixture(2, n_elements=12).fit(squares + kites).labels
    >>> (labels == labels[0]).tolist()
    [True, True, True, False, False, False]
    """

    _format = Format(
        "Mixture",
        1,
        TEMPLATE_ARRAYS
        | {
            "weights": ("float64", ("templates",)),
            "slopes": ("float64", ("joint", "templates")),
            "offsets": ("float64", ("templates",)),
            "labels": ("int64", ("images",)),
        },
    )

    def __init__(
        self,
        n_templates: int,
        *,
        method: str = "em",
        n_elements: int = 50,
        shift: int = CELL * SHIFT,
        size: tuple[int, int] | None = None,
        starts: int = 10,
        rng: Any = 0,
    ) -> None:
        self.n_templates = check_up_to("n_templates", n_templates, _MOST_TEMPLATES)
        if method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}, not {method!r}")
        self.method = method
        self.n_elements, self.shift = check_elements(n_elements), check_shift(shift)
        self.size = None if size is None else check_size(size)
        self.starts, self._seed = check_count("starts", starts), draw_seed(rng)
        self._learned: tuple[Clusters, NDArray[np.intp]] | None = None

    def __repr__(self) -> str:
        return f"Mixture({self.n_templates}, method={self.method!r})"

    @property
    def _fitted(self) -> tuple[Clusters, NDArray[np.intp]]:
        return check_fitted(self, self._learned)

    @property
    def templates(self) -> list[ActiveBasis]:
        """The template of each cluster."""
        return [ActiveBasis._of(template) for template in self._fitted[0].templates]

    @property
    def weights(self) -> NDArray[np.float64]:
        """The share of the images in each cluster."""
        return self._fitted[0].weights.copy()

    @property
    def labels(self) -> NDArray[np.intp]:
        """The cluster of each image that was fitted."""
        return self._fitted[1].copy()

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the templates' window, in the crops' pixels."""
        return self._fitted[0].templates[0].full_size

    @property
    def typical_score(self) -> float:
        """The mean of the templates' typical scores, by their shares of the images."""
        clusters = self._fitted[0]
        return float(clusters.weights @ [each.typical_score for each in clusters.templates])

    def fit(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
        progress: bool | Callable[[float], None] = False,
    ) -> Self:
        """Learns the clusters and their templates. It needs the ``fit`` extra.

        Parameters
        ----------
        images : list of arrays
            Pictures of any sizes, each cropped to its object: at least two for each template.
        channel_axis, workers, progress
            As for `ddcore.segment`.

        Returns
        -------
        self
            Fitted.
        """
        with needs_extra("fit", "Mixture.fit"):
            from threadpoolctl import threadpool_limits

            from ._spectral import first_clusters

        # The sums of threaded matrix products depend on the number of cores.
        with start_job(workers, progress) as job, threadpool_limits(1):
            count = self.n_templates
            crops = read_crops(
                images,
                2 * count,
                self.shift // CELL,
                size=self.size,
                sides=IN_GROUPS,
                channel_axis=channel_axis,
                workers=job.workers,
                advance=job.stage(0, 0.2),
            )
            labels = first_clusters(crops.greys, crops.examples, count, self.starts, self._seed)
            job.advance(0.4)
            found, labels = cluster(
                crops.examples, labels, count, self.n_elements, self.method, job
            )
        self._learned = replace(found, templates=list(map(crops.restore, found.templates))), labels
        return self

    def predict_proba(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.float64]:
        """How much each crop belongs to each cluster.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n, n_templates) ndarray
            Each row sums to 1. It is not calibrated.
        """
        clusters, workers = self._fitted[0], check_workers(workers)
        size = clusters.templates[0].size
        greys = (grey.resized(size) for grey in each_grey(images, channel_axis, workers=workers))
        shares = [np.empty((0, self.n_templates))]
        while batch := list(islice(greys, _BATCH)):
            examples = filter_greys(batch, None, self.shift // CELL, workers)
            shares.append(clusters.shares(examples, workers))
        return np.vstack(shares)

    def predict(
        self,
        images: Iterable[ArrayLike],
        *,
        channel_axis: int | None = -1,
        workers: int | None = None,
    ) -> NDArray[np.intp]:
        """The cluster of each crop.

        Parameters
        ----------
        images : iterable of arrays
            Pictures of any sizes, each cropped to its object.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        (n,) ndarray of int
            Indices into `templates`.
        """
        shares = self.predict_proba(images, channel_axis=channel_axis, workers=workers)
        return np.asarray(shares.argmax(axis=1))

    def score(
        self, image: ArrayLike, *, channel_axis: int | None = -1, workers: int | None = None
    ) -> float:
        """The log-likelihood ratio of a crop against natural images.

        Parameters
        ----------
        image : array
            It is resized to the window.
        channel_axis, workers
            As for `ddcore.segment`.

        Returns
        -------
        float
            ``log(sum(weights * exp(scores)))`` over the templates, or under K-means their best
            correlation.
        """
        clusters, grey = self._fitted[0], read_grey(image, channel_axis, workers)
        examples = filter_greys([grey], clusters.templates[0].size, self.shift // CELL, workers)
        scores = score_matrix(clusters.templates, examples)[0]
        if self.method == "kmeans":
            return float(scores.max())
        return float(np.logaddexp.reduce(scores + np.log(clusters.weights)))

    def detect(self, image: ArrayLike, **options: Any) -> list[Detection]:
        """Finds objects of every cluster in an image.

        Parameters
        ----------
        image : array
            Grey or colour, of any type. Masked pixels count as flat.
        **options
            Those of `ddcore.templates.detect`.

        Returns
        -------
        list of Detection
            Best first. A detection's `template` is its cluster.
        """
        return detect(self.templates, image, **options)

    def _to_saved(self) -> tuple[Header, Arrays]:
        clusters, labels = self._fitted
        arrays = pack(clusters.templates) | {"labels": labels.astype(np.int64)}
        header = {name: getattr(self, name) for name in _SAVED} | {"seed": self._seed}
        return header, arrays | vars(clusters)

    @classmethod
    def _from_saved(cls, header: Header, arrays: Arrays) -> Self:
        templates = unpack(arrays)
        options = {name: header[name] for name in _SAVED}
        model = cls(len(templates), shift=CELL * templates[0].shift, **options)
        model._seed = header["seed"]
        weights, slopes, offsets = (arrays[name] for name in ("weights", "slopes", "offsets"))
        sound = all(np.isfinite(each).all() for each in (weights, slopes, offsets))
        joint = joint_elements(templates).shape[1] * (model.method == "em")
        if not sound or weights.min() <= 0 or len(slopes) != joint:
            raise ValueError("it is damaged: its weights do not suit its templates")
        check_indices("labels", arrays["labels"], model.n_templates, "the clusters")
        clusters = Clusters(model.method, templates, weights, slopes, offsets)
        model._learned = clusters, arrays["labels"]
        return model
