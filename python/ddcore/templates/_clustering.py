"""EM and K-means over templates: each round learns a template from each cluster, and reassigns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Filtered
from .._job import Job
from ._template import Template, score_matrix, shared_sketch

METHODS = ("em", "independent-em", "kmeans")
_MOST_ROUNDS = 20
_SETTLED = 0.002
"""The share of the images that may still change cluster in the last round."""
_LEAST_SHARE = 0.02
"""An image that belongs less than this to a cluster is left out of its sketch."""
_JOINT_ELEMENTS = 1500
_SHRINKAGE = 0.7
"""Of the covariance, towards equal and independent variances."""
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Clusters:
    """The templates, their shares of the images, and the rule that assigns an image to them.

    Under "em", the MAX1 of all templates' elements is Gaussian, with a mean for each cluster and
    one covariance. Its log-likelihood is then linear, with `slopes` by (element, cluster) and
    `offsets`. The other methods compare the templates' own scores, and have no slopes.
    """

    method: str
    templates: list[Template]
    weights: NDArray[np.float64]
    slopes: NDArray[np.float64]
    offsets: NDArray[np.float64]

    def shares(self, examples: Sequence[Filtered], workers: int | None) -> NDArray[np.float64]:
        """(example, cluster): the posterior, which under K-means is 0 or 1."""
        if self.method == "em":
            return self.posterior(_responses(self.templates, examples) @ self.slopes + self.offsets)
        return self.posterior(score_matrix(self.templates, examples, workers))

    def posterior(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        if self.method == "kmeans":
            return _memberships(scores.argmax(axis=1), len(self.templates))
        logs = scores + np.log(self.weights)
        odds: NDArray[np.float64] = np.exp(logs - logs.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def cluster(
    examples: Sequence[Filtered],
    labels: NDArray[np.intp],
    count: int,
    n_elements: int,
    method: str,
    job: Job,
) -> tuple[Clusters, NDArray[np.intp]]:
    """The clusters that grow from these labels, of which -1 is none, and the new labels."""
    scoring = "correlation" if method == "kmeans" else "likelihood"

    def sketch(shares: NDArray[np.float64]) -> Template:
        members = np.flatnonzero(shares > min(_LEAST_SHARE, shares.max() / 2)).tolist()
        return shared_sketch([examples[i] for i in members], n_elements, shares[members], scoring)

    shares, labels = _memberships(labels, count), labels.copy()
    fits = np.zeros(len(examples))
    for done in range(1, _MOST_ROUNDS + 1):
        _refill(shares, labels, fits)
        templates = job.each(sketch, shares.T)
        scores: NDArray[Any] = score_matrix(templates, examples, job.workers)
        fits = scores.max(axis=1)
        slopes, offsets = np.empty((0, count)), np.zeros(count)
        if method == "em":
            responses = _responses(templates, examples)
            slopes, offsets = _fit_gaussians(responses, shares)
            scores = responses @ slopes + offsets
        clusters = Clusters(method, templates, shares.sum(axis=0) / shares.sum(), slopes, offsets)
        shares = clusters.posterior(scores)
        before, labels = labels, shares.argmax(axis=1)
        job.advance(1 - 0.6 * 0.8**done)
        if np.mean(before != labels) <= _SETTLED:
            break
    return clusters, labels


def joint_elements(templates: Sequence[Template]) -> NDArray[np.int64]:
    """The orientations, rows and columns of each template's first elements, as three rows."""
    each = max(_JOINT_ELEMENTS // len(templates), 1)
    return np.hstack([np.stack([t.orientations, t.rows, t.columns])[:, :each] for t in templates])


def _responses(templates: Sequence[Template], examples: Sequence[Filtered]) -> NDArray[np.float64]:
    places = list(map(tuple, joint_elements(templates).T.tolist()))
    return _core.responses_at(list(examples), places).astype(np.float64)


def _fit_gaussians(
    responses: NDArray[np.float64], shares: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    sizes = shares.sum(axis=0)
    means = responses.T @ shares / sizes
    counted = responses * np.sqrt(shares.sum(axis=1, keepdims=True))
    covariance = (counted.T @ counted - (means * sizes) @ means.T) / sizes.sum()
    variance = max(covariance.diagonal().mean(), _LEAST_VARIANCE)
    shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * variance * np.eye(len(covariance))
    slopes = np.asarray(np.linalg.solve(shrunk, means), np.float64)
    return slopes, -0.5 * (means * slopes).sum(axis=0)


def _memberships(labels: NDArray[np.intp], count: int) -> NDArray[np.float64]:
    return np.asarray(labels[:, None] == np.arange(count), np.float64)


def _refill(shares: NDArray[np.float64], labels: NDArray[np.intp], fits: NDArray[Any]) -> None:
    """Gives each empty cluster the half of the largest that fits it worst."""
    count = shares.shape[1]
    for empty in np.setdiff1d(np.arange(count), labels):
        largest = np.flatnonzero(labels == np.bincount(labels[labels >= 0]).argmax())
        worst = largest[np.argsort(fits[largest], kind="stable")[: len(largest) // 2]]
        labels[worst], shares[worst] = empty, np.arange(count) == empty
