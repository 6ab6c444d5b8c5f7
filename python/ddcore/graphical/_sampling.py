"""Examples drawn from a chain graph, as named columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import check_count, check_workers
from .._options import draw_seed
from ._chain_model import ChainModel
from ._flat import flat

_MOST_STATES = 2**29


def sample(
    model: ChainModel, n: int, sweeps: int, rng: Any, workers: int | None
) -> dict[str, NDArray[Any]]:
    n, sweeps, seed = check_count("n", n, 0), check_count("sweeps", sweeps), draw_seed(rng)
    workers = check_workers(workers)
    variables, links = model.variables, model.links()
    if n * variables.count > _MOST_STATES:
        raise ValueError(f"n times the variables must be at most {_MOST_STATES:,}; draw in batches")
    jointly = model.normalise == "global" and bool(model.needs_normaliser(links).any())
    components = np.zeros(variables.count, np.uint32) if jointly else model.components()
    logs = flat([block.logs(model.parameters) for block in links])
    shape = model.core_shape(links, jointly)
    drawn, impossible = _core.sample_chain(shape, logs, components, n, sweeps, seed, workers)
    if impossible is not None:
        raise ValueError(
            f"no possible state was found for the component of {variables.name(impossible)!r}; "
            "remove zeros from its tables, or raise sweeps= if it is large"
        )
    states, generator = drawn.reshape(n, variables.count), np.random.default_rng(seed)
    columns = {
        name: group.decode(states[:, group.span].reshape(n, *group.shape))
        for name, group in variables.groups.items()
    }
    for column, measurement in model.measurements.items():
        if measurement.variables.size:
            density = model.parameters._get(measurement.name, "density", (measurement.cardinality,))
            draws = density.sample(states[:, measurement.variables], generator)
            columns[column] = draws[..., 0] if draws.shape[-1] == 1 else draws
    return columns
