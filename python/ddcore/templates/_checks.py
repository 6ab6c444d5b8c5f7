"""Checks on the arguments that several kinds of template take."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._checks import check_amount, check_count

_Learned = TypeVar("_Learned")

LEAST_SIDE = 16
"""The pixels along a filter's side."""


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_up_to(name: str, value: Any, most: int, least: int = 1) -> int:
    if (count := check_count(name, value, least)) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value}")
    return count


def check_elements(n_elements: Any) -> int:
    return check_up_to("n_elements", n_elements, 10_000)


def check_zoom(zoom: Any) -> int:
    return check_up_to("zoom", zoom, 16)


def check_shift(shift: Any) -> int:
    if check_count("shift", shift, least=0) not in (0, 2, 4, 6):
        raise ValueError(f"shift must be 0, 2, 4 or 6 pixels, not {shift}")
    return int(shift)


def check_extent(name: str, value: Any, most: int) -> tuple[float, float]:
    """Pixels down and across, from a pair or from one number for both."""
    pair = list(value) if isinstance(value, tuple | list | np.ndarray) else [value, value]
    if len(pair) != 2:
        raise ValueError(f"{name} must be a number or a pair (rows, columns), not {value!r}")
    rows, columns = (check_amount(name, each) for each in pair)
    if max(rows, columns) > most:
        raise ValueError(f"{name} must be at most {most} pixels, not {value}")
    return rows, columns


def check_list(name: str, value: Any, of: str = "arrays", remedy: str = "") -> None:
    if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of {of}, not {type(value).__name__}{remedy}")


def check_sides(name: str, size: Sequence[int], least: int = LEAST_SIDE) -> None:
    if min(size) < least:
        raise ValueError(
            f"{name} is too small: {size[0]} x {size[1]} pixels; enlarge it to at least "
            f"{least} x {least}"
        )


def check_fitted(model: object, learned: _Learned | None, given: str = "images") -> _Learned:
    if learned is None:
        raise ValueError(f"this {type(model).__name__} is not fitted; call fit({given}) first")
    return learned
