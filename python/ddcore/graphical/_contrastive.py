"""Tables without a closed form: the best pseudo-likelihood, then contrastive divergence."""

from __future__ import annotations

import math
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._optimising import minimise
from .._progress import Advance
from ._columns import Rows, evidence_starts
from ._flat import flat, reader
from ._links import Links
from ._logarithms import log_sum
from ._parameters import Parameters

Floats: TypeAlias = NDArray[np.float64]
_PRECISION = 0.1
"""Of the Gaussian prior on a log-potential, for one imagined example."""
_STEPS = (0.1, 0.002)
"""The first and last step of contrastive divergence, in log-potential."""
_CERTAIN = 50.0
"""The log-odds that stand in for certainty, so that one wrong label cannot swamp the score."""


class Unknown:
    """One table as a function of free numbers, which all have the scale of a log-potential."""

    def __init__(self, uses: list[Links], counts: NDArray[Any], prior: float) -> None:
        first = uses[0]
        self.kind, self.shape, self._prior = first.kind, first.shape, prior
        axes = range(len(self.shape))
        heads = len(first.cardinalities) - first.given if first.symmetric else 1
        self._orders = [(*axes[:-heads], *order) for order in permutations(axes[-heads:])]
        self._whitening = _whitening([use.features for use in uses])
        counts = self._symmetric(np.broadcast_to(counts, self.shape))
        self.start = np.log(counts + 1) if self.kind == "conditional" else np.zeros(self.shape)
        rare = np.minimum(counts, counts.sum() / counts.size * self.shape[-1])
        self.spread = 1 / np.sqrt(rare + 1)
        """Roughly each number's standard error."""

    def logs(self, free: Floats) -> Floats:
        """The table's logarithms, or the weights of features."""
        if self.kind == "conditional":
            return free - log_sum(free, -1)
        free = self._symmetric(free)
        return np.tensordot(self._whitening, free, 1) if self.kind == "weights" else free

    def table(self, free: Floats) -> Floats:
        return self.logs(free) if self.kind == "weights" else np.exp(self.logs(free))

    def with_prior(self, free: Floats, gradient: Floats) -> tuple[float, Floats]:
        """The log-prior, and the whole gradient in `free`, from the data's gradient in `logs`."""
        if self.kind == "conditional":
            logs, imagined = self.logs(free), self._prior / self.shape[-1]
            gradient = gradient + imagined
            return imagined * logs.sum(), gradient - np.exp(logs) * gradient.sum(-1, keepdims=True)
        if self.kind == "weights":
            gradient = np.tensordot(self._whitening.T, gradient, 1)
        pull = _PRECISION * self._prior * free
        return -0.5 * (pull * free).sum(), self._symmetric(gradient) - pull

    def _symmetric(self, table: Floats) -> Floats:
        return np.asarray(sum(table.transpose(order) for order in self._orders) / len(self._orders))


class Contrast:
    """The examples of all graphs, as a function of one vector that holds all the unknowns."""

    def __init__(
        self,
        examples: list[Rows],
        links: list[list[Links]],
        unknowns: dict[str, Unknown],
        known: Parameters,
        workers: int | None,
    ) -> None:
        self._unknowns, self._core = unknowns, _core.ChainExamples(workers)
        self._graphs: list[list[tuple[Links, Floats | None]]] = []
        self.unseen = set(unknowns)
        """The tables that missing values leave without an example."""
        for rows, blocks in zip(examples, links, strict=True):
            self._add(rows, blocks, known)

    def split(self, point: Floats) -> dict[str, Floats]:
        read = reader(point)
        return {name: read(unknown.shape) for name, unknown in self._unknowns.items()}

    def best_pseudo_likelihood(self) -> Floats:
        spread = flat([unknown.spread for unknown in self._unknowns.values()])
        start = flat([unknown.start for unknown in self._unknowns.values()])

        def loss(scaled: Floats) -> tuple[float, Floats]:
            score, slopes = self._core.pseudo_likelihood(self._logs(scaled * spread))
            log_prior, gradient = self._gather(scaled * spread, slopes)
            return -score - log_prior, -gradient * spread

        # In units of standard errors, a gradient this small leaves nothing to gain.
        purpose = "fitting a chain graph's undirected links"
        return spread * minimise(
            purpose, loss, start / spread, gtol=0.01, ftol=1e-10, maxiter=300, maxcor=30
        )

    def diverge(
        self,
        point: Floats,
        sweeps: int,
        iterations: int,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Floats:
        """Steps are scaled by the gradient's running size, and shrink through all useful scales.

        The result is the mean over the second half, which cancels most of the sampling noise.
        """
        squares, mean = np.zeros_like(point), point
        for done, step in enumerate(np.geomspace(*_STEPS, iterations)):
            advance(done / iterations)
            slopes = self._core.contrast(self._logs(point), sweeps, int(rng.integers(2**63)))
            gradient = self._gather(point, slopes)[1]
            squares += (gradient**2 - squares) / min(done + 1, 10)
            point = point + step * gradient / np.sqrt(squares + 1)
            mean = mean + (point - mean) / max(done + 1 - iterations // 2, 1)
        return mean

    def _add(self, rows: Rows, blocks: list[Links], known: Parameters) -> None:
        model = rows.model
        jointly = model.normalise == "global"
        chosen = model.in_components_of(b for b in blocks if b.name in self._unknowns)
        chosen |= jointly and chosen.any()
        blocks = [block for block in blocks if chosen[block.scopes[:, -1]].any()]
        if not blocks:
            return
        evidence = rows.evidence(known)
        if evidence.size:
            starts = evidence_starts(model)
            best = np.maximum.reduceat(np.nan_to_num(evidence), starts[:-1], axis=1)
            evidence = np.maximum(evidence - best.repeat(np.diff(starts), axis=1), -_CERTAIN)
        shape, states = model.core_shape(blocks, jointly), rows.states.astype(np.uint32, order="C")
        taking_part = self._core.add(shape, states, chosen, evidence)
        self.unseen -= {b.name for b in blocks if taking_part[b.scopes[:, b.given :]].any()}
        self._graphs.append(
            [(b, None if b.name in self._unknowns else _softened(b.logs(known))) for b in blocks]
        )

    def _logs(self, point: Floats) -> list[Floats]:
        tables = {name: self._unknowns[name].logs(part) for name, part in self.split(point).items()}

        def logs(block: Links) -> Floats:
            table = tables[block.name]
            return table if block.tied else block.features @ table.reshape(len(table), -1)

        return [
            flat([logs(block) if fixed is None else fixed for block, fixed in graph])
            for graph in self._graphs
        ]

    def _gather(self, point: Floats, slopes: list[Floats]) -> tuple[float, Floats]:
        """The log-prior, and the gradient in `point` from each graph's gradient in its tables."""
        sums = self.split(np.zeros_like(point))
        for graph, slope in zip(self._graphs, slopes, strict=True):
            read = reader(slope)
            for block, fixed in graph:
                copies = 1 if block.tied else len(block.scopes)
                part = read((copies, math.prod(block.cardinalities)))
                if fixed is None:
                    part = part if block.tied else block.features.T @ part
                    sums[block.name] += part.reshape(block.shape)
        parts = self.split(point)
        terms = [one.with_prior(parts[name], sums[name]) for name, one in self._unknowns.items()]
        return sum(term[0] for term in terms), flat([term[1] for term in terms])


def _softened(logs: Floats) -> Floats:
    return np.maximum(logs, float(logs[np.isfinite(logs)].min()) - _CERTAIN)


def _whitening(features: list[Floats]) -> Floats:
    """A matrix that leaves the features uncorrelated and of size 1, whatever their units."""
    moments = sum(rows.T @ rows for rows in features) / sum(map(len, features))
    sizes = np.sqrt(np.diagonal(moments))
    inverse = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)[:, None]
    values, vectors = np.linalg.eigh(moments * inverse * inverse.T)
    return np.asarray(inverse * vectors * (values > 1e-10) / np.sqrt(np.maximum(values, 1e-10)))
