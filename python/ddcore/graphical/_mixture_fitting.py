"""Fitting a measurement's density by EM, with values that may be missing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._logarithms import log_sum
from ._mixture import Floats, GaussianMixture, gaussian_logs, known_patterns

_MOST_STEPS = 200
_TOLERANCE = 1e-5
"""EM stops when an example's mean log-likelihood changes by less."""


def fit_mixture(
    values: Floats,
    states: NDArray[Any],
    shape: tuple[int, int],
    diagonal: bool,
    rng: np.random.Generator,
) -> GaussianMixture:
    """The best density of `shape` (states, Gaussians). Each column of `values` needs a number.

    Every Gaussian counts one imagined example of the spread within states, which keeps it proper.
    A state without examples gets the mean and spread of all values. So do all states in a column
    that never varied, whose spreads would otherwise differ by their counts, and decide everything.
    """
    centre, scale = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    varies = scale > 1e-12 * np.abs(centre)
    scale = np.where(varies, scale, 1.0)
    groups = [(values[states == state] - centre) / scale for state in range(shape[0])]
    squares = sum(((_filled(rows) - _centre(rows)) ** 2).sum(axis=0) for rows in groups)
    within = np.diag(squares / (~np.isnan(values)).sum(axis=0) + 1e-6)
    size = len(centre)
    weights, means = np.zeros(shape), np.zeros((*shape, size))
    covariances = np.tile(np.eye(size), (*shape, 1, 1))
    weights[:, 0] = 1
    for state, rows in enumerate(groups):
        if count := min(shape[1], -(-len(rows) // (size + 1))):
            found = _maximise(rows, count, within / count**2, diagonal, rng)
            weights[state, :count], means[state, :count], covariances[state, :count] = found
    covariances = np.where(np.outer(varies, varies), covariances, np.eye(size))
    return GaussianMixture(centre + means * scale, covariances * np.outer(scale, scale), weights)


def _maximise(
    rows: Floats, count: int, imagined: Floats, diagonal: bool, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """EM over the choice of Gaussian and the missing entries. With neither, it is a closed form."""
    size, patterns = rows.shape[1], list(known_patterns(rows))
    means, previous = _seeds(_filled(rows), count, rng), -np.inf
    weights, covariances = np.full(count, 1 / count), np.tile(imagined, (count, 1, 1))
    for _ in range(_MOST_STEPS if count > 1 or np.isnan(rows).any() else 1):
        mass, score = np.full(count, 1e-9), 0.0
        shift, scatter = np.zeros_like(means), np.zeros_like(covariances)
        for chosen, known in patterns:
            logs = gaussian_logs(rows[chosen], known, means, covariances) + np.log(weights)[:, None]
            totals = log_sum(logs, 0)
            shares = np.exp(logs - totals)
            offsets = rows[chosen] - means[:, None]
            if not known.all():
                across = covariances[:, known]
                slopes = np.linalg.solve(across[:, :, known], across)
                offsets = offsets[:, :, known] @ slopes
                doubt = covariances - across.swapaxes(1, 2) @ slopes
                scatter += shares.sum(axis=1)[:, None, None] * doubt
            weighted = offsets * shares[:, :, None]
            score += totals.sum() / len(rows)
            mass += shares.sum(axis=1)
            shift += weighted.sum(axis=1)
            scatter += weighted.swapaxes(1, 2) @ offsets
        scatter -= shift[:, :, None] * shift[:, None] / mass[:, None, None]
        weights, means = mass / mass.sum(), means + shift / mass[:, None]
        scatter = (scatter + scatter.swapaxes(1, 2)) / 2
        covariances = (scatter + imagined) / (mass + 1)[:, None, None]
        if diagonal:
            covariances *= np.eye(size)
        if abs(score - previous) < _TOLERANCE:
            break
        previous = score
    return weights, means, covariances


def _seeds(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each seed is the best of a few that are drawn far from the earlier ones."""
    if count == 1:
        return np.asarray(rows.mean(axis=0, keepdims=True))
    picks, nearest = [], np.full(len(rows), 1e30)
    for _ in range(count):
        tries = rng.choice(len(rows), 5, p=nearest / nearest.sum())
        gaps = [np.minimum(nearest, ((rows - rows[t]) ** 2).sum(axis=1) + 1e-12) for t in tries]
        best = int(np.sum(gaps, axis=1).argmin())
        picks.append(tries[best])
        nearest = gaps[best]
    return rows[picks]


def _centre(rows: Floats) -> Floats:
    return np.asarray(np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1))


def _filled(rows: Floats) -> Floats:
    return np.where(np.isnan(rows), _centre(rows), rows)
