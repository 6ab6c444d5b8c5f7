"""The options that define a posterior, shared by everything that builds one."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._bands import BandScaling, choose_scaling
from ._checks import (
    as_ids,
    check_array,
    check_number,
    check_plane,
    check_switch,
    check_text,
    check_workers,
)
from ._pixels import CoreImage, Pixels, check_range, prepare_pixels

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Prior:
    """The prior's costs, in nats. Fields left out keep their fitted defaults.

    A partition costs ``region + area * |R|**0.9 + complexity * parameters`` for each
    region R, and ``length`` for each pixel of boundary, as measured in an image of
    481 x 321 pixels.

    Attributes
    ----------
    region : float, optional
        The cost of each region. More gives fewer regions.
    length : float, optional
        The cost of each pixel of boundary. More gives smoother boundaries.
    area : float, optional
        The weight of ``|R|**0.9``. More favours a few large regions over even ones.
    complexity : float, optional
        The cost of each parameter of a region's model. More favours the simple models.

    Examples
    --------
    >>> smoother = Prior(length=4.0)
    """

    region: float | None = None
    length: float | None = None
    area: float | None = None
    complexity: float | None = None

    def __post_init__(self) -> None:
        for name, cost in _given_costs(self).items():
            if not math.isfinite(cost):
                raise ValueError(f"prior {name} must be finite, not {cost}")


class ModelOptions(TypedDict, total=False):
    """The keywords of `check_inputs`, for type checkers. `segment` describes them."""

    scale: float
    region_size: float | None
    mask: ArrayLike | None
    channel_axis: int | None
    rgb: bool | None
    data_range: tuple[float, float] | None
    standardize: bool | None
    cues: str
    models: Iterable[str] | None
    prior: Prior | None
    edges: ArrayLike | None
    features: ArrayLike | None
    atoms: ArrayLike | None
    workers: int | None


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that a posterior is made from, in the core's types. Unlike the posterior, it pickles."""

    pixels: Pixels
    options: dict[str, Any]
    scaling: BandScaling | None = None

    def posterior(self, exact: bool) -> _core.Posterior:
        edges, features, atoms = (self.options[name] for name in ("edges", "features", "atoms"))
        return _core.Posterior(self.image, self.options, edges, features, atoms, exact)

    @property
    def image(self) -> CoreImage:
        options = self.options
        values = self.scaling.apply(self.pixels.values) if self.scaling else self.pixels.values
        return values, options["mask"], options["rgb"], options["data_range"]

    def snapshot(self) -> Inputs:
        """These inputs, safe from later changes to the user's arrays."""
        arrays = {k: v.copy() for k, v in self.options.items() if isinstance(v, np.ndarray)}
        return Inputs(self.pixels.snapshot(), self.options | arrays, self.scaling)


def check_inputs(
    image: Any,
    /,
    *,
    scale: float = 1.0,
    region_size: float | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = -1,
    rgb: bool | None = None,
    data_range: tuple[float, float] | None = None,
    standardize: bool | None = None,
    cues: str = "auto",
    models: Iterable[str] | None = None,
    prior: Prior | None = None,
    edges: ArrayLike | None = None,
    features: ArrayLike | None = None,
    atoms: ArrayLike | None = None,
    workers: int | None = None,
    **unknown: Any,
) -> Inputs:
    """Checks types and shapes, and leaves names and the ranges of numbers to the core."""
    if unknown:
        raise TypeError(
            f"there is no option {next(iter(unknown))!r}; "
            f"the model's options are {', '.join(ModelOptions.__annotations__)}"
        )
    if prior is not None and not isinstance(prior, Prior):
        raise TypeError(f"prior must be a ddcore.Prior, such as Prior(length=2.0), not {prior!r}")
    ends = None if data_range is None else check_range(data_range)
    if standardize := check_switch("standardize", standardize):
        if rgb or ends:
            raise ValueError("standardize=True scales each band itself; omit rgb and data_range")
        rgb = False
    pixels, valid = prepare_pixels(
        image, mask=mask, channel_axis=channel_axis, rgb=rgb, data_range=ends
    )
    size = pixels.values.shape[:2]
    options = {
        "mask": valid,
        "rgb": pixels.values.shape[2] == 3 and (rgb is None or bool(rgb)),
        "data_range": ends and (pixels.units.to_core(ends[0]), pixels.units.to_core(ends[1])),
        "scale": check_number("scale", scale),
        "region_size": None if region_size is None else check_number("region_size", region_size),
        "cues": check_text("cues", cues),
        "models": None if models is None else _model_names(models),
        "prior": {} if prior is None else _given_costs(prior),
        "edges": None if edges is None else _as_float32(check_plane("edges", edges, size)),
        "features": None if features is None else _feature_planes(features, size),
        "atoms": None if atoms is None else as_ids(check_plane("atoms", atoms, size, "biu")),
        "workers": check_workers(workers),
    }
    return Inputs(
        pixels, options, None if ends else choose_scaling(pixels.values, valid, standardize)
    )


def shows_model_options(function: _Function) -> _Function:
    """Spells out a function's `**options` in its signature, for `help` and for notebooks."""
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    shared = inspect.signature(check_inputs).parameters
    parameters = own + [shared[name] for name in ModelOptions.__annotations__]
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def draw_seed(rng: Any) -> int:
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a non-negative integer, a numpy Generator or None, not {rng!r}"
        ) from None
    return int(generator.integers(2**63))


def _given_costs(prior: Prior) -> dict[str, float]:
    given = {name: cost for name, cost in vars(prior).items() if cost is not None}
    return {name: check_number(f"prior {name}", cost) for name, cost in given.items()}


def _model_names(models: Any) -> list[str]:
    if not np.iterable(models):
        raise TypeError(f"models must be a list of names, such as ['gaussian'], not {models!r}")
    names = [models] if isinstance(models, str) else models
    return [check_text("each of models", name) for name in names]


def _feature_planes(features: Any, size: tuple[int, ...]) -> NDArray[np.float32]:
    array = check_array("features", features)
    if array.ndim > 3 or array.shape[:2] != size or array.size == 0:
        raise ValueError(
            f"features has shape {array.shape}; it must be {size}, with any planes on a last axis"
        )
    return _as_float32(np.atleast_3d(array))


def _as_float32(array: NDArray[Any]) -> NDArray[np.float32]:
    # What overflows becomes infinite, and the core then reports it unless it is masked.
    with np.errstate(over="ignore"):
        return np.require(array, np.float32, ["C", "A"])
