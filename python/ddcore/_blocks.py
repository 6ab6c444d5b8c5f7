"""Work on large arrays a block of rows at a time, since numpy hears no Ctrl-C within a call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BLOCK_SIZE = 2**20
_FEW_BANDS = 16


def row_blocks(array: NDArray[Any]) -> Iterator[slice]:
    """Slices of the first axis that cover the array. There is at least one."""
    step = max(1, _BLOCK_SIZE * len(array) // max(1, array.size))
    return (slice(start, start + step) for start in range(0, max(1, len(array)), step))


def by_blocks(function: Callable[[NDArray[Any]], Any], array: NDArray[Any]) -> NDArray[Any]:
    """`function(array)` as a new C-contiguous array, for a function that treats each row alone."""
    empty = function(array[:0])
    result = np.empty((len(array), *empty.shape[1:]), empty.dtype)
    for rows in row_blocks(array):
        result[rows] = function(array[rows])
    return result


def copy_of(array: NDArray[Any]) -> NDArray[Any]:
    return by_blocks(lambda rows: rows, array)


def as_native(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The array as the extension takes it: C-contiguous, aligned, and copied only if need be."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return by_blocks(lambda rows: rows.astype(dtype, copy=False), array)


def any_band(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`flags.any(axis=2)`, at which numpy is ten times slower if that axis is short."""
    if flags.shape[2] > _FEW_BANDS:
        return np.asarray(flags.any(axis=2))
    return np.asarray(reduce(np.logical_or, np.moveaxis(flags, 2, 0)))
