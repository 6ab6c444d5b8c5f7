"""Choosing by minimum Bayes risk (Premachandran, Tarlow and Batra, CVPR 2014)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._blocks import as_native
from .._checks import as_ids, check_array, check_number
from .._ensemble import Ensemble
from .._segmentation import Segmentation
from ._labelings import Labelings

Solutions: TypeAlias = ArrayLike | Sequence[Segmentation] | Ensemble | Labelings
Loss: TypeAlias = str | Callable[[NDArray[Any], NDArray[Any]], float] | None

_LOSSES = ("hamming", "iou", "vi", "rand", "covering")
# The numbers of a Segmentation's regions mean nothing, so these losses take their unlabelled form.
_FOR_REGIONS = {"hamming": "rand", "iou": "covering"}
_ROUNDING = 1e-12


def min_bayes_risk(
    solutions: Solutions,
    energies: ArrayLike | None = None,
    *,
    loss: Loss = None,
    temperature: float = 1.0,
    node_weights: ArrayLike | None = None,
    background: int | None = None,
) -> int:
    """The index of the solution whose expected loss is least.

    One of the solutions is taken to be right, with probability in proportion to
    ``exp(-energy / temperature)``. Of equal risks, the lowest energy wins.

    Parameters
    ----------
    solutions : (m, n) or (m, H, W) array_like of int, m Segmentations, Ensemble or Labelings
        The list to choose from.
    energies : (m,) array
        Lower is likelier. By default those of a Labelings, or an Ensemble's ``-log(weights)``.
    loss : {"hamming", "iou", "vi", "rand", "covering"} or callable
        By default "hamming", and "vi" for Segmentations. Their regions have no classes,
        so for them "hamming" is "rand" and "iou" is "covering". A callable gets two
        label arrays, the answer and the truth, and returns a number.
    temperature : float
        In units of energy. At 0 only the lowest energy counts, and at infinity all count alike.
    node_weights : (n,) or (H, W) array, optional
        How much each node counts: its area, say, or 0 to leave it out.
    background : int, optional
        A label that "iou" leaves out of its mean over labels.

    Returns
    -------
    int

    Examples
    --------
    >>> min_bayes_risk([[0, 0, 0], [1, 1, 0], [1, 1, 1]], [1.0, 1.1, 1.2])
    1
    """
    labelings = _Solutions(solutions, node_weights)
    costs = _check_energies(solutions, energies, len(labelings.arrays))
    risks = labelings.expected_losses(_chances(costs, temperature), loss, background)
    tied = np.flatnonzero(risks <= risks.min() + _ROUNDING * np.abs(risks).max())
    return int(tied[costs[tied].argmin()])


def bayes_risks(
    solutions: Solutions,
    energies: ArrayLike | None = None,
    *,
    loss: Loss = None,
    temperature: float = 1.0,
    node_weights: ArrayLike | None = None,
    background: int | None = None,
) -> NDArray[np.float64]:
    """The expected loss of each solution.

    Parameters
    ----------
    solutions, energies, loss, temperature, node_weights, background
        As for `min_bayes_risk`.

    Returns
    -------
    (m,) ndarray
    """
    labelings = _Solutions(solutions, node_weights)
    costs = _check_energies(solutions, energies, len(labelings.arrays))
    return labelings.expected_losses(_chances(costs, temperature), loss, background)


def true_losses(
    solutions: Solutions,
    truth: ArrayLike,
    *,
    loss: Loss = None,
    node_weights: ArrayLike | None = None,
    background: int | None = None,
) -> NDArray[np.float64]:
    """Each solution's loss against the truth, as `Reranker.fit` takes them.

    Parameters
    ----------
    truth : array_like of int
        The right labels, in the shape of one solution.
    solutions, loss, node_weights, background
        As for `min_bayes_risk`.

    Returns
    -------
    (m,) ndarray
    """
    labelings = _Solutions(solutions, node_weights)
    labelings.arrays.append(labelings.check_like("truth", truth, "biu"))
    chances = np.zeros(len(labelings.arrays))
    chances[-1] = 1
    return labelings.expected_losses(chances, loss, background)[:-1]


class _Solutions:
    """Solutions in any accepted form, as checked label arrays and the weights of their nodes."""

    def __init__(self, solutions: Any, node_weights: ArrayLike | None) -> None:
        if isinstance(solutions, Ensemble | Labelings):
            solutions = solutions.alternatives
        if not isinstance(solutions, list | tuple):
            solutions = check_array("solutions", solutions, "biu")
            solutions = list(np.atleast_1d(solutions))
        if not solutions:
            raise ValueError("solutions is empty; give at least one")
        self.are_regions = all(isinstance(each, Segmentation) for each in solutions)
        if self.are_regions:
            solutions = [each.labels for each in solutions]
        self.shape = check_array("solutions", solutions[0], "biu").shape
        if not self.shape or 0 in self.shape:
            raise ValueError(
                f"each of solutions has shape {self.shape}; give (m, n) or (m, H, W) labels"
            )
        self.arrays = [
            self.check_like(f"solutions[{index}]", each, "biu")
            for index, each in enumerate(solutions)
        ]
        self.weights = None
        if node_weights is not None:
            self.weights = self.check_like("node_weights", node_weights, "biuf")
            if not 0 <= self.weights.min() <= self.weights.max() < np.inf:
                raise ValueError("node_weights must be finite, and 0 or more")

    def check_like(self, name: str, value: Any, kinds: str) -> NDArray[Any]:
        array = check_array(name, value, kinds)
        if array.shape != self.shape:
            raise ValueError(f"{name} has shape {array.shape}, but a solution has {self.shape}")
        return array

    def expected_losses(
        self, chances: NDArray[np.float64], loss: Loss, background: int | None
    ) -> NDArray[np.float64]:
        if background is not None:
            if not isinstance(background, Integral | np.bool_):
                raise TypeError(f"background must be a label, not {background!r}")
            if loss != "iou" or self.are_regions:
                raise ValueError('background applies only to loss="iou" on label arrays')
        if callable(loss):
            return self._call(loss, chances)
        if loss is None:
            loss = "vi" if self.are_regions else "hamming"
        if not isinstance(loss, str) or loss not in _LOSSES:
            raise ValueError(f"loss must be a callable or one of {_LOSSES}, not {loss!r}")
        if self.are_regions:
            loss = _FOR_REGIONS.get(loss, loss)
        ids, background = self._ids(background)
        weights = self._flat_weights()
        return np.array(_core.expected_losses(ids, list(chances), weights, loss, background))

    def _call(self, loss: Callable[..., Any], chances: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.weights is not None:
            raise ValueError("node_weights does not reach a callable loss; weigh the nodes in it")
        possible = np.flatnonzero(chances)
        table = [[loss(each, self.arrays[truth]) for truth in possible] for each in self.arrays]
        losses = np.asarray(table)
        if losses.ndim != 2 or losses.dtype.kind not in "biuf" or not np.isfinite(losses).all():
            raise ValueError("loss must return one finite number for each pair of solutions")
        return np.asarray(losses @ chances[possible])

    def _ids(self, background: int | None) -> tuple[list[NDArray[np.uint32]], int | None]:
        """The labels as flat uint32, equal across solutions where they were equal."""
        arrays = [array.ravel() for array in self.arrays]
        if background is not None:
            arrays.append(np.array([background]))
        if all(array.min() >= 0 and int(array.max()) < 2**32 for array in arrays):
            # Our own labels are int32, and need no copy.
            ids = [as_ids(a.view(np.uint32) if a.dtype == np.int32 else a) for a in arrays]
        else:
            together = as_ids(np.concatenate(arrays, dtype=np.int64, casting="unsafe"))
            ids = np.split(together, np.cumsum([len(array) for array in arrays[:-1]]))
        background = None if background is None else int(ids.pop()[0])
        return ids, background

    def _flat_weights(self) -> NDArray[np.float64] | None:
        weights = self.weights
        if self.are_regions and not (unmasked := self.arrays[0] > 0).all():
            weights = unmasked if weights is None else weights * unmasked
        if weights is None:
            return None
        if not weights.any():
            raise ValueError("no node counts: node_weights is 0, or the image masked, everywhere")
        return as_native((weights / np.float64(weights.max())).ravel(), np.float64)


def _check_energies(solutions: Solutions, energies: Any, count: int) -> NDArray[np.float64]:
    if energies is None and isinstance(solutions, Labelings):
        energies = solutions.energies
    if energies is None:
        if not isinstance(solutions, Ensemble):
            raise TypeError("energies is needed, unless solutions is an Ensemble or Labelings")
        with np.errstate(divide="ignore"):
            energies = -np.log(solutions.weights)
    costs = check_array("energies", energies, "iuf").astype(np.float64)
    if costs.shape != (count,):
        raise ValueError(f"energies has shape {costs.shape}; it needs one a solution, ({count},)")
    if not np.isfinite(costs.min()):
        raise ValueError("energies must hold no NaN or -inf, and at least one finite value")
    return costs


def _chances(energies: NDArray[np.float64], temperature: float) -> NDArray[np.float64]:
    if not check_number("temperature", temperature) >= 0:
        raise ValueError(f"temperature must be 0 or more, not {temperature}")
    with np.errstate(all="ignore"):
        excess = energies - energies.min()
        # NaN arises for the lowest energy at temperature 0, and for an infinite one at infinity.
        chances = np.where(excess == 0, 1.0, np.nan_to_num(np.exp(-excess / abs(temperature))))
    return np.asarray(chances / chances.sum())
