"""Type checks on arguments, with errors that name them."""

from __future__ import annotations

import math
import os
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blocks import as_native, by_blocks

_KIND_NAMES = {"b": "booleans", "i": "integers", "f": "floats"}


def check_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= int(value) < 2**31:
        raise ValueError(f"{name} must be at least {least} and under 2**31, not {value}")
    return int(value)


def check_workers(workers: Any) -> int | None:
    return None if workers is None else check_count("workers", workers)


def check_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def check_switch(name: str, value: Any) -> bool | None:
    if value is not None and not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True, False or None, not {value!r}")
    return None if value is None else bool(value)


def check_path(name: str, value: Any) -> None:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a string or a Path, not {type(value).__name__}")


def check_array(name: str, value: Any, kinds: str = "biuf") -> NDArray[Any]:
    """`value` as an array, whose dtype must be of one of these numpy kinds."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if array.dtype.kind not in kinds:
        wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds if kind in _KIND_NAMES)
        found = f"{array.dtype} values" if array.ndim else type(value).__name__
        raise TypeError(f"{name} must be an array of {wanted}, not {found}")
    return array


def check_indices(name: str, values: NDArray[Any], count: int, what: str) -> None:
    for extreme in (int(values.min()), int(values.max())) if values.size else ():
        if not 0 <= extreme < count:
            raise ValueError(f"{name} holds {extreme}, but {what} run from 0 to {count - 1}")


def check_amount(name: str, value: Any) -> float:
    amount = check_number(name, value)
    if not 0 <= amount < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value}")
    return amount


def check_plane(name: str, value: Any, size: tuple[int, ...], kinds: str = "biuf") -> NDArray[Any]:
    """`value` as an array with one entry for each pixel."""
    array = check_array(name, value, kinds)
    if array.shape != size:
        raise ValueError(f"{name} has shape {array.shape}; it needs one value a pixel, {size}")
    return array


def check_mask(mask: Any, size: tuple[int, ...]) -> NDArray[np.bool_]:
    # Comparing, unlike casting, also repairs boolean bytes other than 0 and 1, as Pillow's are.
    array = check_plane("mask", mask, size, "biu")
    numbers = np.atleast_1d(array.view(np.uint8) if array.dtype == bool else array)
    return by_blocks(lambda rows: rows != 0, numbers).reshape(size)


def check_labels(labels: Any) -> NDArray[np.int32]:
    """A label image, as files hold one."""
    array = check_array("labels", labels, "iu")
    if array.ndim != 2 or array.size == 0 or not 0 <= array.min() <= array.max() < 2**31:
        raise ValueError("labels must be a 2-D array of values from 0 to 2**31 - 1")
    return as_native(array, np.int32)


def as_ids(labels: NDArray[Any]) -> NDArray[np.uint32]:
    """Integer labels of any range as uint32, equal where they were equal."""
    if labels.dtype.itemsize > 4 and labels.size and not 0 <= labels.min() <= labels.max() < 2**32:
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    return as_native(labels, np.uint32)
