"""Whether chains have mixed: rank-normalised split R-hat and bulk effective sample size.

Both follow A. Vehtari, A. Gelman, D. Simpson, B. Carpenter and P.-C. Bürkner, "Rank-normalization,
folding, and localization: an improved R-hat for assessing convergence of MCMC", 2021.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]

# Each half of a chain needs a variance.
_LEAST_DRAWS_FOR_R_HAT = 4
# With fewer, the sum of autocorrelations has no terms, and the estimate ignores the data.
_LEAST_DRAWS_FOR_ESS = 10
_MIXED_R_HAT = 1.05


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """How well an ensemble was sampled. NaN stands for what the draws cannot tell."""

    chains: int
    draws: int
    """The number kept from each rung of each chain."""
    moves: dict[str, tuple[int, int]]
    """How often each move was proposed, and how often accepted."""
    acceptance: dict[str, float]
    """The share of each move's proposals that were accepted."""
    scales: _Floats
    """Each rung's scale, as a multiple of the one asked for."""
    r_hat: dict[str, _Floats]
    """For each summary, R-hat at each rung: near 1 if the chains agree."""
    ess: dict[str, _Floats]
    """For each summary, the bulk effective sample size at each rung, over all chains."""

    def __repr__(self) -> str:
        moves = [["move", "proposed", "accepted"]]
        for name, (proposed, _) in self.moves.items():
            moves.append([name, f"{proposed:,}", _show(self.acceptance[name], ".1%")])
        rungs = [["scale", *(title for name in self.r_hat for title in (f"{name} R-hat", "ESS"))]]
        for rung, scale in enumerate(self.scales):
            rungs.append([f"{scale:.2f}"])
            for name, values in self.r_hat.items():
                rungs[-1] += [_show(values[rung], ".2f"), _show(self.ess[name][rung], ".0f")]
        parts = [f"chains: {self.chains}, draws a rung: {self.draws}", _table(moves), _table(rungs)]
        if any((values > _MIXED_R_HAT).any() for values in self.r_hat.values()):
            parts.append(f'R-hat is over {_MIXED_R_HAT}: try more draws, or effort="thorough".')
        return "\n\n".join(parts)


def diagnose(
    moves: dict[str, tuple[int, int]], scales: _Floats, traces: dict[str, _Floats]
) -> Diagnostics:
    """The diagnostics of traces of shape (chains, rungs, draws)."""

    def by_rung(statistic: Callable[[_Floats], float]) -> dict[str, _Floats]:
        return {
            name: np.array([statistic(rung) for rung in trace.swapaxes(0, 1)])
            for name, trace in traces.items()
        }

    chains, _, draws = next(iter(traces.values())).shape
    rates = {name: taken / tried if tried else math.nan for name, (tried, taken) in moves.items()}
    return Diagnostics(
        chains, draws, dict(moves), rates, scales.copy(), by_rung(r_hat), by_rung(bulk_ess)
    )


def r_hat(trace: _Floats) -> float:
    """The larger of the bulk and the folded split R-hat of a (chains, draws) trace.

    One chain is compared with itself, half against half. The result is NaN for a constant
    trace, and infinite for chains that are stuck at different values.
    """
    if trace.shape[1] < _LEAST_DRAWS_FOR_R_HAT:
        return math.nan
    halves = _split(trace)
    folded = abs(halves - np.median(halves))
    return float(np.fmax(_scale_reduction(halves), _scale_reduction(folded)))


def bulk_ess(trace: _Floats) -> float:
    """How many independent draws a (chains, draws) trace is worth; NaN if it is constant."""
    if trace.shape[1] < _LEAST_DRAWS_FOR_ESS or np.ptp(halves := _split(trace)) == 0:
        return math.nan
    scores = _normal_scores(halves)
    length = scores.shape[1]
    spectrum = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(abs(spectrum) ** 2)[:, :length].mean(axis=0) / length
    within, pooled = _variances(scores)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1

    # Geyer's rule: sums of two successive lags count while positive, and may not rise.
    pairs = correlation[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else len(pairs) - 1
    # Half of the next pair steadies the estimate for chains that alternate.
    last = correlation[2 * end] if pairs[end] >= 0 else max(correlation[2 * end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return float(scores.size / max(time, 1 / math.log10(scores.size)))


def _split(trace: _Floats) -> _Floats:
    half = trace.shape[1] // 2
    return np.concatenate([trace[:, :half], trace[:, -half:]])


def _normal_scores(values: _Floats) -> _Floats:
    """The normal quantile of each value's rank. Ties share their mean rank."""
    from statistics import NormalDist

    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - (counts - 1) / 2
    shares = (ranks - 3 / 8) / (values.size + 1 / 4)
    return np.fromiter(map(NormalDist().inv_cdf, shares), np.float64)[places].reshape(values.shape)


def _variances(scores: _Floats) -> tuple[float, float]:
    """The mean variance within chains, and the estimate that adds the one between them."""
    within, length = float(scores.var(axis=1, ddof=1).mean()), scores.shape[1]
    return within, within * (length - 1) / length + float(scores.mean(axis=1).var(ddof=1))


def _scale_reduction(halves: _Floats) -> float:
    if not np.ptp(halves, axis=1).any():
        return math.inf if np.ptp(halves) else math.nan
    within, pooled = _variances(_normal_scores(halves))
    return math.sqrt(pooled / within)


def _show(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style)


def _table(rows: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line) for line in lines)
