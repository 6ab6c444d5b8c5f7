"""The Dask graph of a tiled segmentation: sample, survey, segment, join, paint.

Its two layers are written out. With `dask.delayed`, each tile would copy the graph of all others.
"""

from __future__ import annotations

from functools import partial
from itertools import product
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from .. import _core
from . import sampling, sources, steps
from .rereading import read_again

_FAN_IN = 4
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
# A batch is a row of tiles, within these bounds. Two batches are under way at once.
_LEAST_BATCH, _MOST_BATCH = 8, 128


def labels(bands: da.Array, mask: Any, job: steps.Job, side: int | None) -> da.Array:
    tiling, cuts, halo, patch_side = _core.plan_tiles(bands.shape, job.options, side)
    sides = tuple(tuple(np.diff(axis).tolist()) for axis in cuts)

    layers = [bands] if mask is None else [bands, sources.as_mask(mask, bands.shape[:2])]
    tiles = [layer.rechunk((*sides, -1), method="tasks") for layer in layers]
    token = tokenize(job, tiling, *(layer.name for layer in tiles))
    corners = list(product(cuts[0][:-1], cuts[1][:-1]))
    survey = _survey(token, job, tiling, patch_side, corners, tiles)

    depth = {axis: halo if len(sides[axis]) > 1 else 0 for axis in range(2)}
    windows = [da.overlap.overlap(layer, depth, "none", allow_rechunk=False) for layer in tiles]
    painted = _painted(token, job, survey, windows, sides)
    result: da.Array = painted.rechunk(bands.chunks[:2], method="tasks")
    return result


def _survey(
    token: str,
    job: steps.Job,
    tiling: bytes,
    patch_side: int,
    corners: list[tuple[int, int]],
    tiles: list[da.Array],
) -> Delayed:
    tasks: dict[Any, Any] = {
        (f"sample-{token}", *corner): (partial(steps.sample, job, corner, patch_side), *blocks)
        for corner, blocks in zip(corners, _blocks(tiles), strict=True)
    }
    samples = list(tasks)
    while len(samples) > 1:
        pools = {
            (f"pool-{token}", len(samples), at): (sampling.pool, *samples[at : at + _FAN_IN])
            for at in range(0, len(samples), _FAN_IN)
        }
        tasks |= pools
        samples = list(pools)
    name = f"survey-{token}"
    tasks[name] = (partial(steps.survey, job, tiling), samples[0])
    return Delayed(name, HighLevelGraph.from_collections(name, tasks, tiles))


def _painted(
    token: str,
    job: steps.Job,
    survey: Delayed,
    windows: list[da.Array],
    sides: tuple[tuple[int, ...], ...],
) -> da.Array:
    name, join = f"paint-{token}", f"join-{token}"
    places = list(product(*(range(len(axis)) for axis in sides)))
    fringes = [(f"fringe-{token}", *place) for place in places]

    # Dask would hold the whole image: from the survey on, and by reading far ahead. So the tiles
    # are read anew, each batch once the last but one is done.
    batch = min(max(len(sides[1]), _LEAST_BATCH), _MOST_BATCH)
    tasks: dict[Any, Any] = {
        (f"batch-{token}", start): (len, fringes[start : start + batch])
        for start in range(0, len(places), batch)
    }
    done = [survey.key, survey.key, *tasks]
    gates = [done[index // batch] for index in range(len(places))]
    reread = [read_again(layer, gates, tasks) for layer in windows]

    for index, (place, fringe, *blocks) in enumerate(zip(places, fringes, *reread, strict=True)):
        cut, runs, lookup = ((f"{step}-{token}", *place) for step in ("segment", "runs", "lookup"))
        tasks[cut] = (partial(steps.segment, job, index), survey.key, *blocks)
        tasks[runs], tasks[fringe] = (getitem, cut, 0), (getitem, cut, 1)
        tasks[lookup] = (getitem, join, index)
        beyond: list[Any] = []
        for side, (down, right) in enumerate(_SIDES):
            row, column = place[0] + down, place[1] + right
            is_seam = 0 <= row < len(sides[0]) and 0 <= column < len(sides[1])
            beyond.append((f"side-{token}", row, column, side ^ 1) if is_seam else None)
            if is_seam:
                tasks[(f"side-{token}", *place, side)] = (steps.side, runs, lookup, side)
        tasks[(name, *place)] = (steps.paint, runs, lookup, *beyond)
    tasks[join] = (partial(steps.join, job), survey.key, fringes)
    graph = HighLevelGraph.from_collections(name, tasks, [survey, *windows])
    return da.Array(graph, name, sides, meta=np.empty((0, 0), np.int32))


def _blocks(layers: list[da.Array]) -> list[tuple[Any, ...]]:
    """For each tile, the key of its block of each layer."""
    return list(zip(*(flatten(layer.__dask_keys__()) for layer in layers), strict=True))
