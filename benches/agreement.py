"""How often annotators separate two atoms or two pixels, and how well probabilities foretell it."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

REACH = 60
BINS = 10


class Cases(NamedTuple):
    """Edges or pairs: the calibration's terms, the share of annotators who separate, a weight."""

    terms: np.ndarray
    shares: np.ndarray
    weights: np.ndarray


def pooled(cases):
    return Cases(*map(np.concatenate, zip(*cases, strict=True)))


def edge_cases(bench, atoms, draws, truths):
    """The edges between atoms, weighted by length. An atom takes its commonest true label."""
    ends, lengths, terms = map(np.array, zip(*bench.boundary_terms(draws), strict=True))
    ones, atoms = np.ones(atoms.size), atoms.ravel() - 1
    labels = np.array(
        [sparse.csr_array((ones, (atoms, truth.ravel()))).toarray().argmax(1) for truth in truths]
    )
    return Cases(terms, (labels[:, ends[:, 0]] != labels[:, ends[:, 1]]).mean(0), lengths)


def random_pairs(shape, count, rng, reach=REACH):
    """Pixels at most `reach` apart along each axis."""
    p = rng.integers(0, shape, (count, 2))
    q = p + rng.integers(-reach, reach + 1, (count, 2))
    inside = ((q >= 0) & (q < shape)).all(1) & (p != q).any(1)
    return p[inside], q[inside]


def pair_cases(bench, draws, truths, p, q):
    shares = np.mean([truth[tuple(p.T)] != truth[tuple(q.T)] for truth in truths], axis=0)
    return Cases(np.array(bench.pair_terms(draws, p, q)), shares, np.ones(len(p)))


def fit_logistic(cases):
    """The weights of least cross-entropy."""
    weights = cases.weights / cases.weights.sum()

    def loss(coefficients):
        log_odds = cases.terms @ coefficients
        entropy = weights @ (np.logaddexp(0, log_odds) - cases.shares * log_odds)
        return entropy, (weights * (special.expit(log_odds) - cases.shares)) @ cases.terms

    return optimize.minimize(loss, np.zeros(cases.terms.shape[1]), jac=True, tol=1e-9).x


def brier(probabilities, cases):
    return np.average((probabilities - cases.shares) ** 2, weights=cases.weights)


def reliability(probabilities, cases):
    """For each bin in use: its weight, its mean probability and the annotators' mean share."""
    bins = np.minimum((probabilities * BINS).astype(int), BINS - 1)
    weight, foretold, seen = (
        np.bincount(bins, cases.weights * values) for values in (1, probabilities, cases.shares)
    )
    used = weight > 0
    return weight[used] / weight.sum(), foretold[used] / weight[used], seen[used] / weight[used]


def calibration_error(probabilities, cases):
    weight, foretold, seen = reliability(probabilities, cases)
    return weight @ np.abs(foretold - seen)
