"""Small classifiers, fitted by scikit-learn and kept as plain weights. It needs the `fit` extra."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from .._archive import Arrays

_RATES = (2e-3, 7e-4, 3e-4, 1e-4)
"""The learning rate of each pass over the rows."""
_LEAST_ROWS = 100_000
"""Fewer are passed over several times at each rate."""
_MOST_BORDERS = 200_000


def usual_penalty(independent: int) -> float:
    """It is the `independent` images or clips that are few, not the rows."""
    return float(min(0.5 * (400 / independent) ** 0.5, 3.0))


def fit_perceptron(
    rows: NDArray[np.float32],
    classes: NDArray[Any],
    *,
    penalty: float,
    seed: int,
    units: int = 128,
    thoroughness: float = 1.0,
    advance: Callable[[float], None] = lambda _: None,
) -> Arrays:
    """One hidden layer, from a row to the scores of the classes present. It overwrites `rows`."""
    mean, scale = _standardise(rows)
    model = MLPClassifier(
        (units,),
        alpha=penalty,
        batch_size=min(256, len(rows)),
        max_iter=min(math.ceil(thoroughness * _LEAST_ROWS / len(rows)), 50),
        warm_start=True,
        random_state=seed % 2**32,
    )
    for index, rate in enumerate(_RATES):
        # On products this small, threads mostly wait for each other, the more so on a busy machine.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            # scikit-learn turns Ctrl-C into this warning, and would go on.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                model.set_params(learning_rate_init=rate).fit(rows, classes)
            except UserWarning:
                raise KeyboardInterrupt from None
        advance((index + 1) / len(_RATES))
    (hidden, scores), (hidden_bias, scores_bias) = model.coefs_, model.intercepts_
    if scores.shape[1] == 1:
        scores, scores_bias = np.pad(scores, [(0, 0), (1, 0)]), np.pad(scores_bias, (1, 0))
    hidden = hidden / scale[:, None]
    return {
        "hidden": hidden,
        "hidden_bias": hidden_bias - mean @ hidden,
        "scores": scores,
        "scores_bias": scores_bias,
    }


def fit_contours(
    rows: NDArray[np.float32], is_contour: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The weights and bias that give the log-odds of a contour."""
    if min(is_contour.sum(), (~is_contour).sum()) < 20:
        # Strokes seldom touch. The edge cue is a probability too, and column 1 is its logarithm.
        return np.eye(rows.shape[1], 1, -1), np.zeros(1)
    step = -(-len(rows) // _MOST_BORDERS)
    kept = is_contour | (np.arange(len(rows)) % step == 0)
    rows, is_contour = rows[kept], is_contour[kept]
    mean, scale = _standardise(rows)
    with threadpool_limits(1):
        model = LogisticRegression().fit(
            rows, is_contour, sample_weight=np.where(is_contour, 1, step)
        )
    weights = model.coef_.T / scale[:, None]
    return weights, model.intercept_ - mean @ weights


def _standardise(rows: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Works in place, and returns the means and the deviations."""
    mean = rows.mean(axis=0, dtype=np.float64)
    rows -= mean.astype(np.float32)
    scale = np.sqrt(np.einsum("ij,ij->j", rows, rows, dtype=np.float64) / len(rows))
    # A column that never varied, as colour does not in grey images, must count for nothing.
    scale[scale <= 1e-5 * np.abs(mean) + 1e-30] = np.inf
    rows /= scale.astype(np.float32)
    return mean, scale
