"""The flags that `ddcore learn` and `ddcore detect` share."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from typing import Any

import numpy as np

_SCALE_STEP = 1.1


def add_pose_arguments(add: Callable[..., Any]) -> None:
    add(
        "--scales",
        type=_parse_scales,
        metavar="LIST",
        help="the object's sizes over the template's: as in 1,1.5, or 0.5:2 for steps of 10%%",
    )
    add("--mirror", action="store_true", default=None, help="the object may face either way")


def number_list(text: str) -> list[float]:
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers with commas, not {text!r}") from None


def _parse_scales(text: str) -> list[float]:
    if ":" not in text:
        return number_list(text)
    ends = number_list(text.replace(":", ","))
    if len(ends) != 2 or not 1e-3 <= ends[0] <= ends[1] <= 1e3:
        raise argparse.ArgumentTypeError(f"expected a range such as 0.5:2, not {text!r}")
    steps = math.ceil(math.log(ends[1] / ends[0], _SCALE_STEP))
    return [round(scale, 4) for scale in np.geomspace(ends[0], ends[1], steps + 1).tolist()]
