"""The perceptrons that turn features into evidence for the graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._archive import Arrays
from ..._extras import needs_extra
from ..._progress import Advance
from .cells import Floats, Indices

_MOST_ROWS = 100_000
_ROUNDING = 1e-9
_DOUBT = 1e-3
"""Added to each probability, so that no single frame overrules all others."""


@dataclass(frozen=True)
class Measurement:
    """A classifier of one kind of variable, and each state's share of the training rows."""

    arrays: Arrays

    @staticmethod
    def shapes(kind: str) -> dict[str, tuple[str, tuple[str, ...]]]:
        """The arrays' entries in a saved format."""
        inputs, hidden, states = (f"{kind} {axis}" for axis in ("inputs", "hidden", "states"))
        axes = {
            "hidden": (inputs, hidden),
            "hidden_bias": (hidden,),
            "scores": (hidden, states),
            "scores_bias": (states,),
            "shares": (states,),
        }
        return {f"{kind}_{name}": ("float64", shape) for name, shape in axes.items()}

    @classmethod
    def fit(
        cls,
        rows: Floats,
        states: Indices,
        count: int,
        *,
        balance: float,
        examples: int,
        seed: int,
        advance: Advance,
    ) -> Measurement:
        """Learns `count` states from the rows whose state is not -1.

        `examples` says how many of them are independent, and `balance` is as for `drawn_rows`.
        """
        with needs_extra("fit", "ActivityModel.fit"):
            from ..._supervised.classifiers import fit_perceptron, usual_penalty

        rows, states = rows[states >= 0], states[states >= 0]
        seen = np.unique(states)
        arrays: Arrays = {
            "hidden": np.zeros((rows.shape[1], 1)),
            "hidden_bias": np.zeros(1),
            "scores": np.zeros((1, len(seen))),
            "scores_bias": np.zeros(len(seen)),
        }
        if len(seen) > 1:
            drawn = drawn_rows(states, balance, seed)
            # Centred here, since float32 would lose the differences of large values such as times.
            mean = rows.mean(axis=0)
            centred = (rows[drawn] - mean).astype(np.float32)
            # Standardising would blow up the rounding errors of a constant, such as a box's size.
            centred[:, np.ptp(rows, axis=0) < _ROUNDING] = 0
            arrays = fit_perceptron(
                centred, states[drawn], penalty=usual_penalty(examples), seed=seed, advance=advance
            )
            arrays["hidden_bias"] = arrays["hidden_bias"] - mean @ arrays["hidden"]
        scores, bias = np.zeros((len(arrays["scores"]), count)), np.full(count, -1e3)
        scores[:, seen], bias[seen] = arrays["scores"], arrays["scores_bias"]
        shares = (np.bincount(states, minlength=count) + 1) / (len(states) + count)
        return cls(arrays | {"scores": scores, "scores_bias": bias, "shares": shares})

    def probabilities(self, rows: Floats) -> Floats:
        arrays = self.arrays
        hidden = np.maximum(rows @ arrays["hidden"] + arrays["hidden_bias"], 0)
        scores = hidden @ arrays["scores"] + arrays["scores_bias"]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def likelihoods(self, rows: Floats, weights: NDArray[np.float64] | None) -> Floats:
        """Evidence for lone frames, or with `weights` for frames that are linked through time.

        The graph gives a lone frame its prior, so that is divided out. Linked frames are far from
        independent: each counts for its weight, and keeps the prior that its long run would lose.
        """
        probabilities = self.probabilities(rows) + _DOUBT
        if weights is None:
            return np.asarray(probabilities / self.arrays["shares"])
        return probabilities ** weights[:, None]


def drawn_rows(states: Indices, balance: float, seed: int) -> Indices:
    """Rows to train on. At `balance` 0 the states keep their shares; at 1 they get equal ones."""
    generator, counts = np.random.default_rng(seed), np.bincount(states)
    quotas = counts ** (1.0 - balance)
    quotas = np.ceil(quotas / quotas.sum() * min(len(states), _MOST_ROWS)).astype(int)
    return np.concatenate(
        [
            np.resize(generator.permutation(np.flatnonzero(states == state)), quotas[state])
            for state in np.flatnonzero(counts)
        ]
    )
