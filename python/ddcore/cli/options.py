"""The flags that stand for `segment`'s options, shared by the commands that segment."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import Prior, _core, segment

_OPTIONS = (
    *("scale", "region_size", "effort", "cues", "models", "prior", "rng"),
    *("rgb", "data_range", "standardize"),
)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("segmentation").add_argument
    add("--scale", type=float, help="level of detail: larger is coarser (default: 1)")
    add("--effort", choices=("fast", "default", "thorough"), help="how long to search")
    add(
        "--models",
        type=lambda text: text.split(","),
        metavar="NAME,...",
        help=f"region models, from {', '.join(_core.MODELS)}",
    )
    add(
        "--prior",
        type=_parse_prior,
        metavar="NAME=NATS,...",
        help="costs to override, from region, length, area, complexity",
    )
    add_image_arguments(add)
    add(
        "--standardize",
        action=argparse.BooleanOptionalAction,
        help="give each band the same spread, for bands of unlike units",
    )
    add("--seed", dest="rng", type=int, metavar="N", help="random seed (default: 0)")


def add_image_arguments(add: Callable[..., Any]) -> None:
    """The flags that describe the image and its cues."""
    add("--region-size", type=float, metavar="PIXELS", help="typical width of a region")
    add("--cues", choices=("auto", "learned", "classic"), help="source of edges and features")
    add("--no-rgb", dest="rgb", action="store_false", default=None, help="3 bands are not colours")
    add("--data-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="black and white")


def model_options(
    arguments: argparse.Namespace, function: Callable[..., Any] = segment, extra: Sequence[str] = ()
) -> dict[str, Any]:
    """The options given, tried on one pixel so that a bad one is reported once, not per file."""
    names = (*_OPTIONS, *extra)
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    function(np.arange(3, dtype=np.uint8).reshape(1, 1, 3), workers=1, **given)
    return given


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number, 1 or more, not {text!r}")
    return int(text)


def _parse_prior(text: str) -> Prior:
    try:
        pairs = (item.split("=") for item in text.split(","))
        return Prior(**{name: float(cost) for name, cost in pairs})
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"expected costs such as region=20,length=2, not {text!r}"
        ) from None
