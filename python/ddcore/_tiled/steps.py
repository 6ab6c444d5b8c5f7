"""The tasks of a tiled segmentation. Each is a pure function, so a lost one can run again."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._bands import BandScaling, choose_scaling
from .._blocks import any_band
from .._pixels import CoreImage
from .._units import sample_pixels, to_core_type
from . import jogs, sampling
from .jogs import Labels

PROGRESS: ContextVar[Callable[[float], None] | None] = ContextVar("progress", default=None)
"""What this thread's tiles call as they work. By raising, it ends them, which Dask cannot do."""


@dataclass(frozen=True)
class Job:
    options: dict[str, Any]
    effort: str
    seed: int
    nodata: float | None
    data_range: tuple[float, float] | None
    standardize: bool | None


@dataclass(frozen=True, eq=False)
class Survey:
    core: bytes
    typical: NDArray[Any]
    """Pixels from which every tile chooses the same units. Grey stored as RGB has one band."""
    scaling: BandScaling | None


class Runs(NamedTuple):
    """A tile's pieces, run-length coded, since all tiles wait in memory for the join."""

    shape: tuple[int, ...]
    pieces: NDArray[np.int32]
    lengths: NDArray[np.int32]
    sides: list[NDArray[np.int32]]
    """The pieces along the top, the bottom, the left and the right."""


def sample(
    job: Job, corner: tuple[int, int], patch_side: int, block: Any, mask: Any = None
) -> sampling.Sample:
    values, valid = _unpack(job, block, mask)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        for row, column in np.argwhere(valid & ~np.isfinite(values).all(axis=2))[:1] + corner:
            raise ValueError(
                f"image has NaN or infinity at row {row}, column {column}; "
                "leave such pixels out with mask= or nodata="
            )
    return sampling.draw(values, valid, patch_side, np.random.default_rng(corner))


def survey(job: Job, tiling: bytes, sample: sampling.Sample) -> Survey:
    bands = 1 if sample.is_grey and job.options["rgb"] else sample.squares.shape[3]
    strip = (
        np.concatenate(sample.squares.swapaxes(1, 2)).swapaxes(0, 1) if len(sample.keys) else None
    )
    if strip is None:
        strip = np.zeros((1, 1, bands), sample.squares.dtype)
    typical = sample_pixels(strip[..., :bands], None)[None]
    scaling = choose_scaling(to_core_type(typical, None, job.data_range)[0], None, job.standardize)
    convert = partial(_for_core, job, typical, scaling)
    whole = convert(strip, np.ones(strip.shape[:2], bool))
    patches = [convert(values, valid) for _, values, valid in sample.patches]
    core = _core.survey_tiles(tiling, whole, patches or [whole], job.options)
    return Survey(core, typical, scaling)


def segment(
    job: Job, index: int, survey: Survey, block: Any, mask: Any = None
) -> tuple[Runs, bytes]:
    window = _for_core(job, survey.typical, survey.scaling, *_unpack(job, block, mask))
    pieces, fringe = _core.segment_tile(
        survey.core, index, window, job.options, (job.effort, job.seed), PROGRESS.get()
    )
    flat = pieces.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    sides = [view[0].copy() for view in jogs.from_each_side(pieces)]
    lengths = np.diff(ends, prepend=-1).astype(np.int32)
    return Runs(pieces.shape, flat[ends], lengths, sides), fringe


def join(job: Job, survey: Survey, fringes: list[bytes]) -> list[NDArray[np.uint32]]:
    return _core.join_tiles(survey.core, fringes, job.options)


def paint(runs: Runs, labels: NDArray[np.uint32], *beyond: Labels | None) -> Labels:
    painted = _lookup(labels)[runs.pieces].repeat(runs.lengths).reshape(runs.shape)
    jogs.smooth(painted, beyond)
    return painted


def side(runs: Runs, labels: NDArray[np.uint32], index: int) -> Labels:
    return _lookup(labels)[runs.sides[index]]


def _lookup(labels: NDArray[np.uint32]) -> Labels:
    # Masked pixels are piece -1.
    return np.append(labels, 0).astype(np.int32)


def _unpack(job: Job, block: Any, mask: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """A block's values, and which pixels count."""
    values = np.asarray(block)
    valid = np.ones(values.shape[:2], bool) if mask is None else np.asarray(mask)[..., 0] != 0
    if np.ma.is_masked(block):
        valid &= ~any_band(block.mask)
    if job.nodata is not None and np.isnan(job.nodata):
        valid &= ~any_band(np.isnan(values))
    elif job.nodata is not None:
        with np.errstate(over="ignore"):
            valid &= any_band(values != job.nodata)
    return values, valid


def _for_core(
    job: Job,
    typical: NDArray[Any],
    scaling: BandScaling | None,
    values: NDArray[Any],
    valid: NDArray[np.bool_],
) -> CoreImage:
    bands = typical.shape[2]
    converted, units = to_core_type(values[..., :bands], valid, job.data_range, like=typical)
    if scaling:
        converted = scaling.apply(converted)
    ends = job.data_range and (units.to_core(job.data_range[0]), units.to_core(job.data_range[1]))
    return converted, None if valid.all() else valid, job.options["rgb"], ends
