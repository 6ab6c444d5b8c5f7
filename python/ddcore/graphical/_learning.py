"""Learning a chain graph's parameters: densities, then counts, then what has no closed form."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import check_amount, check_count, check_workers
from .._options import draw_seed
from .._progress import Advance, part_of, reporting
from ._chain_model import ChainModel, Measurement
from ._columns import Columns, Rows, read_data
from ._contrastive import Contrast, Unknown
from ._links import Links
from ._mixture import GaussianMixture
from ._mixture_fitting import fit_mixture
from ._parameters import Parameters
from ._variables import MISSING, listing


class Settings:
    """The checked options of `fit`."""

    def __init__(
        self,
        discriminative: bool,
        prior: float,
        fixed: Iterable[str],
        keep_unseen: bool,
        sweeps: int,
        iterations: int,
        rng: Any,
        workers: int | None,
        progress: bool | Advance,
    ) -> None:
        self.discriminative = bool(discriminative)
        self.prior = check_amount("prior", prior)
        self.fixed = {fixed} if isinstance(fixed, str) else set(fixed)
        self.keep_unseen = bool(keep_unseen)
        self.sweeps = check_count("sweeps", sweeps)
        self.iterations = check_count("iterations", iterations, 0)
        self.rng = np.random.default_rng(draw_seed(rng))
        self.workers = check_workers(workers)
        self.progress = progress


def fit(
    models: Sequence[ChainModel],
    data: Sequence[Columns],
    likelihoods: Sequence[Columns | None],
    settings: Settings,
) -> None:
    """Changes the models' parameters, and only once all are learnt."""
    if not 0 < len(models) == len(data) == len(likelihoods) or hasattr(data, "keys"):
        raise ValueError("give at least one graph, and lists with the data of each")
    shared = models[0].parameters
    if any(model.parameters is not shared for model in models):
        raise ValueError("the graphs must share parameters; make each by ChainGraph(parameters)")
    examples = list(map(read_data, models, data, likelihoods))
    links = [model.links() for model in models]
    names = {block.name for blocks in links for block in blocks}
    densities = {m.name for model in models for m in model.measurements.values() if m.cardinality}
    if both := names & densities:
        raise ValueError(f"{listing(both)} names a table and a density; choose another name=")
    if unknown := settings.fixed - names - densities - set(shared):
        raise ValueError(f"fixed names {listing(unknown)}; there are {listing(names | densities)}")

    learnt = shared._copy()
    with reporting(settings.progress) as advance:
        for name in sorted(densities - settings.fixed):
            learnt._put(name, "density", _fit_density(name, examples, settings.rng))
        if not settings.discriminative:
            examples = [Rows(rows.model, rows.states, [], []) for rows in examples]
        _fit_tables(examples, links, learnt, settings, advance)
        advance(1.0)
    vars(shared).update(vars(learnt))


def _fit_density(name: str, examples: list[Rows], rng: np.random.Generator) -> GaussianMixture:
    found: list[tuple[Measurement, NDArray[np.float64], NDArray[np.int32]]] = []
    for rows in examples:
        for measurement, values in rows.measured:
            if measurement.name == name:
                states = rows.states[:, measurement.variables.ravel()]
                usable = (states != MISSING) & ~np.isnan(values).all(axis=2)
                found.append((measurement, values[usable], states[usable]))
    forms = {(m.cardinality, m.mixture, m.covariance, values.shape[1]) for m, values, _ in found}
    if len(forms) > 1:
        raise ValueError(
            f"the measurements that share {name!r} must agree in their states, mixture, "
            f"covariance and dimensions, but have {listing(sorted(forms))}"
        )
    values = np.concatenate([values for _, values, _ in found] or [np.zeros((0, 1))])
    if np.isnan(values).all(axis=0).any():
        raise _no_examples(name)
    cardinality, mixture, covariance, _ = forms.pop()
    states = np.concatenate([states for _, _, states in found])
    return fit_mixture(values, states, (cardinality, mixture), covariance == "diagonal", rng)


def _fit_tables(
    examples: list[Rows],
    links: list[list[Links]],
    learnt: Parameters,
    settings: Settings,
    advance: Advance,
) -> None:
    uses: dict[str, list[Links]] = defaultdict(list)
    counts: dict[str, Any] = defaultdict(int)
    coupled = set()
    for rows, blocks in zip(examples, links, strict=True):
        needs = rows.model.needs_normaliser(blocks)
        for block in blocks:
            if block.name in settings.fixed:
                continue
            uses[block.name].append(block)
            first = uses[block.name][0]
            if (block.kind, block.shape) != (first.kind, first.shape):
                raise ValueError(f"{block.name!r} names tables of different kinds or shapes")
            counts[block.name] += _count(block, rows.states)
            if needs[block.scopes[:, -1]].any():
                coupled.add(block.name)

    unknowns, spare = {}, set(learnt) if settings.keep_unseen else set()
    for name, blocks in uses.items():
        if not counts[name].any() and name in spare:
            continue
        if not counts[name].any() and not blocks[0].implied:
            raise _no_examples(name)
        if name in coupled:
            unknowns[name] = Unknown(blocks, counts[name], settings.prior)
        else:
            table = counts[name] + settings.prior / blocks[0].shape[-1]
            table += ~table.any(axis=-1, keepdims=True)
            learnt._put(name, "conditional", table / table.sum(axis=-1, keepdims=True))
    if unknowns:
        contrast = Contrast(examples, links, unknowns, learnt, settings.workers)
        if unseen := contrast.unseen - spare:
            raise _no_examples(min(unseen))
        point = contrast.best_pseudo_likelihood()
        point = contrast.diverge(
            point, settings.sweeps, settings.iterations, settings.rng, part_of(advance, 0.3, 1)
        )
        for name, part in contrast.split(point).items():
            if name not in contrast.unseen:
                learnt._put(name, uses[name][0].kind, unknowns[name].table(part))


def _count(block: Links, states: NDArray[np.int32]) -> NDArray[np.intp]:
    """How often each joint state of the links' variables occurs."""
    seen = states.T[block.scopes.T].reshape(len(block.cardinalities), -1)
    entries = seen[0]
    for column, count in zip(seen[1:], block.cardinalities[1:], strict=True):
        entries = entries * count + column
    if seen.size and seen.min() == MISSING:
        entries = entries[(seen != MISSING).all(axis=0)]
    size = math.prod(block.cardinalities)
    return np.bincount(entries, minlength=size).reshape(block.cardinalities)


def _no_examples(name: str) -> ValueError:
    return ValueError(
        f"data has no complete example for {name!r}, and hidden variables are not learnt; "
        "supply its columns, or give its values and list it in fixed="
    )
