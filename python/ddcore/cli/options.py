"""The flags that stand for `segment`'s options, shared by the commands that segment."""

from __future__ import annotations

import argparse
import csv
import sys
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
    add_seed(add)


def add_image_arguments(add: Callable[..., Any]) -> None:
    """The flags that describe the image and its cues."""
    add("--region-size", type=float, metavar="PIXELS", help="typical width of a region")
    add("--cues", choices=("auto", "learned", "classic"), help="source of edges and features")
    add("--no-rgb", dest="rgb", action="store_false", default=None, help="3 bands are not colours")
    add("--data-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="black and white")


def add_seed(add: Callable[..., Any]) -> None:
    add("--seed", dest="rng", type=int, metavar="N", help="random seed (default: 0)")


def add_workers(add: Callable[..., Any], what: str = "threads") -> None:
    add("--workers", type=positive_integer, metavar="N", help=f"{what} (default: all cores)")


def add_quiet(add: Callable[..., Any]) -> None:
    add("-q", "--quiet", action="store_true", help="print only errors")


def shows_bar(arguments: argparse.Namespace) -> bool:
    """Whether a person is there to see a progress bar."""
    return not arguments.quiet and sys.stderr.isatty()


def given_options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The flags that were given, as keywords, so that the others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def model_options(
    arguments: argparse.Namespace, function: Callable[..., Any] = segment, extra: Sequence[str] = ()
) -> dict[str, Any]:
    """The options given, tried on one pixel so that a bad one is reported once, not per file."""
    given = given_options(arguments, *_OPTIONS, *extra)
    function(np.arange(3, dtype=np.uint8).reshape(1, 1, 3), workers=1, **given)
    return given


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number, 1 or more, not {text!r}")
    return int(text)


def text_list(text: str) -> list[str]:
    """Items between commas. One in double quotes may hold commas."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row]


def _parse_prior(text: str) -> Prior:
    try:
        pairs = (item.split("=") for item in text.split(","))
        return Prior(**{name: float(cost) for name, cost in pairs})
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"expected costs such as region=20,length=2, not {text!r}"
        ) from None
