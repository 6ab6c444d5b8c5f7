"""Scores of a segmentation against one or several true ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import check_array, check_mask, check_number, check_plane

__all__ = [
    "adjusted_rand_index",
    "boundary_f",
    "covering",
    "rand_index",
    "variation_of_information",
]

# The Berkeley benchmark's tolerance, as a share of the image's diagonal.
_BOUNDARY_TOLERANCE = 0.0075


def covering(labels: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """Each true region's best intersection over union, averaged by area and over truths.

    Parameters
    ----------
    labels : array of int
        The segmentation. Every value is a region, 0 too.
    truth : array of int, or a sequence of them
        One or several true segmentations, each of the same shape.
    mask : array of bool, optional
        True where pixels count, as in ``mask=labels > 0``.

    Examples
    --------
    >>> covering([[1, 1, 1, 1]], [[1, 1, 2, 2]])
    0.5
    """

    def score(table: _Overlaps) -> float:
        unions = table.ours[table.rows] + table.theirs[table.columns] - table.shared
        best = np.zeros(len(table.theirs))
        np.maximum.at(best, table.columns, table.shared / unions)
        return float(np.average(best, weights=table.theirs))

    return _average(score, labels, truth, mask)


def rand_index(labels: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """The share of pixel pairs that both join or both part; over several truths, the PRI.

    Parameters
    ----------
    labels, truth, mask
        As for `covering`.
    """

    def score(table: _Overlaps) -> float:
        both, ours, theirs, total = table.count_pairs()
        return 1 - (ours + theirs - 2 * both) / total if total else 1.0

    return _average(score, labels, truth, mask)


def adjusted_rand_index(
    labels: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """The Rand index rescaled so that chance scores 0, averaged over truths.

    Parameters
    ----------
    labels, truth, mask
        As for `covering`.
    """

    def score(table: _Overlaps) -> float:
        both, ours, theirs, total = table.count_pairs()
        if both == ours == theirs:
            return 1.0
        chance = ours * theirs / total
        return (both - chance) / ((ours + theirs) / 2 - chance)

    return _average(score, labels, truth, mask)


def variation_of_information(
    labels: ArrayLike, truth: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """H(labels | truth) + H(truth | labels) in bits, averaged over truths. Lower is better.

    Parameters
    ----------
    labels, truth, mask
        As for `covering`.
    """

    def score(table: _Overlaps) -> float:
        bits = np.log2(table.ours[table.rows] * table.theirs[table.columns] / table.shared**2)
        return float(np.average(bits, weights=table.shared))

    return _average(score, labels, truth, mask)


def boundary_f(
    labels: ArrayLike,
    truth: ArrayLike,
    *,
    tolerance: float | None = None,
    mask: ArrayLike | None = None,
) -> float:
    """The harmonic mean of the precision and recall of boundary pixels.

    A pixel is on a boundary if its right or lower neighbour has another label. It is
    matched if the other side has one within `tolerance`. Precision counts a match in any
    truth, and recall is pooled over truths.

    The Berkeley benchmark pairs pixels one to one, so its figures are lower than these.

    Parameters
    ----------
    labels, truth, mask
        As for `covering`, in two dimensions.
    tolerance : float, optional
        In pixels. By default it is 0.75% of the diagonal.
    """
    ours, truths, valid = _check(labels, truth, mask)
    if ours.ndim != 2:
        raise ValueError(f"labels must be a 2-D label image, not of shape {ours.shape}")
    if tolerance is None:
        tolerance = _BOUNDARY_TOLERANCE * math.hypot(*ours.shape)
    if not 0 <= check_number("tolerance", tolerance) < math.inf:
        raise ValueError(f"tolerance must be a distance in pixels, 0 or more, not {tolerance}")
    found = _boundary(ours, valid)
    wanted = [_boundary(each, valid) for each in truths]
    right = _is_near(found, reduce(np.logical_or, wanted), tolerance)
    recalled = np.concatenate([_is_near(each, found, tolerance) for each in wanted])
    precision, recall = (hits.mean() if len(hits) else 1.0 for hits in (right, recalled))
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


class _Overlaps(NamedTuple):
    """The cells of a contingency table that are not empty, and its margins."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    shared: NDArray[Any]
    ours: NDArray[Any]
    theirs: NDArray[Any]

    def count_pairs(self) -> tuple[float, ...]:
        """The pairs of pixels joined by both, by us and by them, and all pairs."""
        groups = (self.shared, self.ours, self.theirs, self.shared.sum())
        return tuple(float(np.sum(sizes * (sizes - 1))) / 2 for sizes in groups)


def _tabulate(ours: NDArray[Any], theirs: NDArray[Any]) -> _Overlaps:
    # Label images are long runs of one pair, which are far quicker to sort than pixels.
    starts = np.flatnonzero(np.r_[True, (ours[1:] != ours[:-1]) | (theirs[1:] != theirs[:-1])])
    row, column = (np.unique(side[starts], return_inverse=True)[1] for side in (ours, theirs))
    width = column.max() + 1
    cells, cell = np.unique(row * width + column, return_inverse=True)
    shared = np.bincount(cell, np.diff(starts, append=len(ours)))
    rows, columns = np.divmod(cells, width)
    return _Overlaps(rows, columns, shared, np.bincount(rows, shared), np.bincount(columns, shared))


def _average(score: Callable[[_Overlaps], float], labels: Any, truth: Any, mask: Any) -> float:
    ours, truths, valid = _check(labels, truth, mask)
    return float(np.mean([score(_tabulate(ours[valid], each[valid])) for each in truths]))


def _check(
    labels: Any, truth: Any, mask: Any
) -> tuple[NDArray[Any], list[NDArray[Any]], NDArray[np.bool_]]:
    ours, stack = check_array("labels", labels, "biu"), check_array("truth", truth, "biu")
    several = stack.ndim == ours.ndim + 1 and len(stack) > 0
    truths = [check_plane("truth", each, ours.shape) for each in (stack if several else [stack])]
    valid = np.ones(ours.shape, bool) if mask is None else check_mask(mask, ours.shape)
    if not valid.any():
        raise ValueError("there is nothing to score: labels is empty, or mask is False everywhere")
    return ours, truths, valid


def _boundary(labels: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
    boundary = np.zeros(labels.shape, bool)
    boundary[:-1] = (labels[:-1] != labels[1:]) & valid[:-1] & valid[1:]
    boundary[:, :-1] |= (labels[:, :-1] != labels[:, 1:]) & valid[:, :-1] & valid[:, 1:]
    return boundary


def _is_near(points: NDArray[np.bool_], targets: Any, distance: float) -> NDArray[np.bool_]:
    """For each of the points, whether a target lies in the disc around it."""
    height, width = points.shape
    rows, columns = np.divmod(np.flatnonzero(points), width)
    # In raster order, each row of a disc is one interval of the sorted targets.
    places = np.flatnonzero(targets)
    near = np.zeros(len(rows), bool)
    reach = min(int(distance), height)
    for step in range(-reach, reach + 1):
        half = min(int(math.sqrt(distance**2 - step**2)), width)
        first = (rows + step) * width + np.maximum(columns - half, 0)
        last = (rows + step) * width + np.minimum(columns + half, width - 1)
        near |= places.searchsorted(first) < places.searchsorted(last, "right")
    return near
