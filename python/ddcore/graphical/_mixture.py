"""The density of a measurement under each state: Gaussians or their mixtures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_array
from ._logarithms import log_sum, logarithm

Floats: TypeAlias = NDArray[np.float64]
_BLOCK = 8192


class GaussianMixture:
    """For each state of a variable, a Gaussian or a mixture of Gaussians.

    Parameters
    ----------
    means : (states,) or (states, d) array
        The mean of a measurement of d values under each state.
    covariances : array
        Variances in the shape of `means`, or matrices of shape (states, d, d).
    weights : (states, m) array, optional
        The shares of m Gaussians. `means` and `covariances` then have a second axis of length m.

    Attributes
    ----------
    means, covariances, weights : arrays
        Always of shapes (states, m, d), (states, m, d, d) and (states, m).
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        centres, spreads = _finite("means", means), _finite("covariances", covariances)
        shares = np.ones(len(centres)) if weights is None else _finite("weights", weights)
        axes = 1 if weights is None else 2
        if centres.shape[:axes] != shares.shape or centres.ndim not in (axes, axes + 1):
            raise ValueError(
                f"means has shape {centres.shape}; it must be (states,) or (states, d), "
                "or (states, m) or (states, m, d) with (states, m) weights"
            )
        size = centres.size // shares.size
        if spreads.shape == centres.shape:
            spreads = spreads.reshape(*shares.shape, size, 1) * np.eye(size)
        if spreads.shape != (*shares.shape, size, size):
            raise ValueError(
                f"covariances has shape {spreads.shape}; it must be {centres.shape} "
                f"for variances, or {(*shares.shape, size, size)}"
            )
        self.weights = shares.reshape(len(shares), -1)
        self.means = centres.reshape(*self.weights.shape, size)
        self.covariances = spreads.reshape(*self.weights.shape, size, size)
        if (self.weights < 0).any() or not np.allclose(self.weights.sum(axis=1), 1):
            raise ValueError("weights must not be negative, and must sum to 1 for each state")
        if not _are_covariances(self.covariances):
            raise ValueError("covariances must be symmetric and positive definite")

    def __repr__(self) -> str:
        return "<GaussianMixture: {} states, {} Gaussians, {} dimensions>".format(*self.means.shape)

    def logs(self, values: ArrayLike) -> Floats:
        """The log-density of measurements under each state.

        Parameters
        ----------
        values : (..., d) array_like
            NaNs are integrated out.

        Returns
        -------
        (..., states) ndarray
        """
        points, (states, _, size) = np.asarray(values, np.float64), self.means.shape
        if points.shape[-1:] != (size,):
            raise ValueError(f"values has shape {points.shape}; its last axis needs length {size}")
        rows = points.reshape(-1, size)
        logs, log_weights = np.zeros((len(rows), states)), logarithm(self.weights)[..., None]
        for chosen, known in known_patterns(rows):
            each = gaussian_logs(rows[chosen], known, self.means, self.covariances)
            logs[chosen] = log_sum(each + log_weights, 1)[:, 0].T
        return logs.reshape(*points.shape[:-1], states)

    def sample(self, states: NDArray[Any], rng: np.random.Generator) -> Floats:
        """Draws a measurement for each of some states.

        Parameters
        ----------
        states : ndarray of int
            Numbered from 0, in any shape.
        rng : numpy.random.Generator
            The source of randomness.

        Returns
        -------
        (..., d) ndarray
        """
        bounds = self.weights.cumsum(axis=1)[states, :-1]
        picks = (rng.random((*states.shape, 1)) >= bounds).sum(axis=-1)
        draws = rng.standard_normal((*states.shape, self.means.shape[2]))
        for state, pick in np.ndindex(self.weights.shape):
            chosen = (states == state) & (picks == pick)
            root = np.linalg.cholesky(self.covariances[state, pick])
            draws[chosen] = self.means[state, pick] + draws[chosen] @ root.T
        return draws


def known_patterns(rows: Floats) -> Iterator[tuple[NDArray[np.intp], NDArray[np.bool_]]]:
    """Blocks of rows that know the same entries, and which those are. Blank rows are left out."""
    known = ~np.isnan(rows)
    order, starts = np.arange(len(rows)), np.zeros(0, np.intp)
    if not known.all():
        order = np.lexsort(np.packbits(known, axis=1).T)
        starts = np.flatnonzero(np.diff(known[order], axis=0).any(axis=1)) + 1
    for block in np.split(order, np.union1d(starts, np.arange(_BLOCK, len(rows), _BLOCK))):
        if len(block) and known[block[0]].any():
            yield block, known[block[0]]


def gaussian_logs(
    rows: Floats, known: NDArray[np.bool_], means: Floats, covariances: Floats
) -> Floats:
    """The (..., rows) log-densities of the `known` entries, under (..., d) Gaussians."""
    roots = np.linalg.cholesky(covariances[..., known, :][..., known])
    white = np.linalg.inv(roots) @ (rows.T[known] - means[..., known, None])
    volumes = np.log(np.diagonal(roots, axis1=-2, axis2=-1) * np.sqrt(2 * np.pi)).sum(axis=-1)
    return np.asarray(-0.5 * np.einsum("...dn,...dn->...n", white, white) - volumes[..., None])


def _finite(name: str, value: Any) -> Floats:
    array = np.array(check_array(name, value), np.float64, ndmin=1)
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, and not empty")
    return array


def _are_covariances(matrices: Floats) -> bool:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    spreads = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    skew = np.abs(matrices - matrices.swapaxes(-1, -2))
    return bool((skew <= 1e-6 * spreads[..., None] * spreads[..., None, :]).all())
