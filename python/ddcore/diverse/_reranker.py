"""Large-margin re-ranking (Yadollahpour, Batra and Shakhnarovich, CVPR 2013)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._archive import Arrays, Format, Header
from .._checks import check_array, check_number
from .._ensemble import Ensemble
from .._files import FilePath
from .._optimising import minimise
from .._segmentation import Segmentation
from ._risk import bayes_risks

_FORMAT = Format("Reranker", version=1, arrays={"weights": ("float64", ("features",))})
# The maximum in each slack is softened by these amounts in turn, each fit starting the next.
_SOFTNESS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)


class Reranker:
    """A linear score that learns to pick the best solution from each list.

    It minimises ``regularization / 2 * |w|**2`` plus each list's slack, which is the
    largest of ``regret * (1 - w @ (best - other))`` over its solutions. Regret is the
    loss beyond the list's best, so ranking a poor solution first costs more than a near miss.
    Features and regrets are standardised first, so their units do not matter.

    Parameters
    ----------
    regularization : float
        Larger keeps the weights smaller, which suits few lists or many features.

    Attributes
    ----------
    weights : (F,) array, or None before `fit`
        In the features' own units: a solution's score is ``features @ weights``.

    Examples
    --------
    >>> model = Reranker().fit([[[0.0], [1.0]], [[5.0], [3.0], [4.0]]], [[1, 0], [0, 2, 1]])
    >>> model.predict([[2.0], [7.0], [1.0]])
    1
    """

    def __init__(self, *, regularization: float = 1.0) -> None:
        self.regularization = check_number("regularization", regularization)
        if not 0 < self.regularization < math.inf:
            raise ValueError(f"regularization must be finite and above 0, not {regularization}")
        self.weights: NDArray[np.float64] | None = None

    def fit(self, features: Iterable[Any], losses: Iterable[ArrayLike]) -> Reranker:
        """Learn from lists, whose lengths may differ. This needs the `fit` extra.

        Parameters
        ----------
        features : sequence
            For each list: a (k, F) array with a row for each solution, an Ensemble, or k
            Segmentations.
        losses : sequence of (k,) array_like
            For each list. Lower is better. `true_losses` computes them.

        Returns
        -------
        Reranker
            This model.
        """
        tables = [_table(f"features[{i}]", each) for i, each in _numbered("features", features)]
        costs = [_finite(f"losses[{i}]", each) for i, each in _numbered("losses", losses)]
        if len(tables) != len(costs) or not tables:
            raise ValueError(
                f"features has {len(tables)} lists and losses has {len(costs)}; "
                "give as many of each, and at least one"
            )
        for index, (table, cost) in enumerate(zip(tables, costs, strict=True)):
            _check_width(f"features[{index}]", table, tables[0].shape[1], "features[0] has")
            if cost.shape != (len(table),):
                raise ValueError(
                    f"losses[{index}] has shape {cost.shape}; "
                    f"it needs one value for each of the {len(table)} solutions"
                )
        # Only differences within a list can rank it, so those are what is standardised.
        gaps = np.concatenate([t[c.argmin()] - t for t, c in zip(tables, costs, strict=True)])
        regrets = [cost - cost.min() for cost in costs]
        worst = np.mean([regret.max() for regret in regrets])
        if worst == 0:
            raise ValueError("losses are equal within every list, so there is nothing to learn")
        spread = np.hypot.reduce(gaps, axis=0) / math.sqrt(len(gaps))
        spread[spread == 0] = 1
        lengths = np.array([len(cost) for cost in costs])
        fitted = _best_weights(
            gaps / spread, np.concatenate(regrets) / worst, lengths, self.regularization
        )
        self.weights = fitted / spread
        return self

    def scores(self, features: Any) -> NDArray[np.float64]:
        """The score of each solution in one list. Higher is better.

        Parameters
        ----------
        features : (k, F) array_like, Ensemble or k Segmentations
            One list, described as in `fit`.

        Returns
        -------
        (k,) ndarray
        """
        weights, table = self._fitted(), _table("features", features)
        _check_width("features", table, len(weights), "this Reranker was fitted on")
        # Row by row, so that equal solutions score exactly alike.
        return np.asarray((table * weights).sum(axis=1))

    def predict(self, features: Any) -> Any:
        """The index of the best solution in a list. Of equal scores the first wins.

        Parameters
        ----------
        features : (k, F) array_like, Ensemble or k Segmentations
            One list, described as in `fit`. Or a list of such lists.

        Returns
        -------
        int or ndarray of int
            For several lists, an index into each.
        """
        self._fitted()
        if _is_one_list(features):
            return int(self.scores(features).argmax())
        return np.array([self.scores(each).argmax() for each in features], np.intp)

    def save(self, path: FilePath) -> None:
        """Write the fitted model to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path
            It is replaced in one step, so it is never left half written.
        """
        _FORMAT.save(path, {"regularization": self.regularization}, {"weights": self._fitted()})

    @classmethod
    def load(cls, path: FilePath) -> Reranker:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Reranker

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or is from a later version.
        """

        def build(header: Header, arrays: Arrays) -> Reranker:
            model = cls(regularization=header["regularization"])
            model.weights = _finite("weights", arrays["weights"])
            return model

        return _FORMAT.load(path, build)

    def __repr__(self) -> str:
        state = "not fitted" if self.weights is None else f"on {len(self.weights)} features"
        return f"<Reranker {state}>"

    def _fitted(self) -> NDArray[np.float64]:
        if self.weights is None:
            raise ValueError("this Reranker is not fitted; call fit, or Reranker.load, first")
        return self.weights


def _best_weights(
    gaps: NDArray[Any], regrets: NDArray[Any], lengths: NDArray[Any], regularization: float
) -> NDArray[np.float64]:
    """The weights. Each list's best has a regret of 0, which keeps its slack from going below."""
    starts = np.cumsum(lengths) - lengths

    def objective(weights: NDArray[Any], softness: float) -> tuple[float, NDArray[Any]]:
        violations = regrets * (1 - gaps @ weights) / softness
        slacks = np.logaddexp.reduceat(violations, starts)
        shares = np.exp(violations - slacks.repeat(lengths))
        value = regularization / 2 * weights @ weights + softness * slacks.sum()
        return value, regularization * weights - (shares * regrets) @ gaps

    weights = np.zeros(gaps.shape[1])
    for softness in _SOFTNESS:
        loss = partial(objective, softness=softness)
        weights = minimise("Reranker.fit", loss, weights, maxiter=1000, maxcor=20, ftol=1e-12)
    return weights


def _numbered(name: str, lists: Any) -> enumerate[Any]:
    if not isinstance(lists, Iterable):
        raise TypeError(f"{name} must hold an entry for each list, not {type(lists).__name__}")
    return enumerate(lists)


def _is_one_list(features: Any) -> bool:
    if not isinstance(features, list | tuple):
        return isinstance(features, Ensemble) or np.ndim(features) != 3
    if not features or isinstance(features[0], Ensemble):
        return False
    first = features[0]
    return np.ndim(first) < 2 and not _are_segmentations(first)


def _are_segmentations(value: Any) -> bool:
    listed = isinstance(value, list | tuple) and len(value) > 0
    return listed and all(isinstance(each, Segmentation) for each in value)


def _table(name: str, features: Any) -> NDArray[np.float64]:
    if isinstance(features, Ensemble) or _are_segmentations(features):
        return _describe(features)
    table = _finite(name, features)
    if table.ndim != 2 or table.size == 0:
        raise ValueError(
            f"{name} has shape {table.shape}; a list needs a row of features for each solution"
        )
    return table


def _describe(found: Ensemble | list[Segmentation]) -> NDArray[np.float64]:
    """The features of alternatives. Saved models depend on their number and order."""
    alternatives = found.alternatives if isinstance(found, Ensemble) else found
    columns = [bayes_risks(alternatives, np.zeros(len(alternatives)), loss="vi")]
    if isinstance(found, Ensemble):
        columns += [found.weights, *(bayes_risks(found, loss=loss) for loss in ("vi", "covering"))]
    return np.column_stack([[_describe_one(each) for each in alternatives], *columns])


def _describe_one(found: Segmentation) -> list[float]:
    areas, borders = found._result["area"], found.adjacency
    pixels, length = max(areas.sum(), 1), borders["length"].sum()
    return [
        math.log1p(len(areas)),
        -(areas / pixels) @ np.log2(areas / pixels),
        length / math.sqrt(pixels),
        borders["length"] @ borders["strength"] / max(length, 1),
        found.log_prob,
    ]


def _finite(name: str, value: Any) -> NDArray[np.float64]:
    array = check_array(name, value).astype(np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    return array


def _check_width(name: str, table: NDArray[Any], width: int, source: str) -> None:
    if table.shape[1] != width:
        raise ValueError(
            f"{name} has {table.shape[1]} features a solution, but {source} {width}; "
            "describe every list in the same way"
        )
