"""Turns a user's image and mask into Dask arrays, without reading them."""

from __future__ import annotations

import os
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._checks import check_array
from .._pixels import check_size, find_channel_axis

# The labels are chunked alike, so this counts four bytes a value whatever the image's type.
_CHUNK_BYTES = 64 << 20


def as_bands(image: Any, channel_axis: int | None) -> da.Array:
    """The image as a lazy array with its bands last."""
    if isinstance(image, str | bytes | os.PathLike):
        raise TypeError("image must be an array, not a path; open it with ddcore.open_image(path)")
    array = lazy("image", image, "biuf")
    axis = find_channel_axis(array.shape, channel_axis)
    bands: da.Array = _one_band(array) if axis is None else da.moveaxis(array, axis, 2)
    height, width, count = bands.shape
    check_size(min(height, 1), min(width, 1), count)
    return bands


def as_mask(mask: Any, size: tuple[int, ...]) -> da.Array:
    array = lazy("mask", mask, "biu")
    if array.shape != size:
        raise ValueError(f"mask has shape {array.shape}; it needs one value a pixel, {size}")
    return _one_band(array)


def lazy(name: str, value: Any, kinds: str) -> da.Array:
    if not hasattr(value, "dtype"):
        value = _in_memory(name, value)
    check_array(name, np.empty(0, value.dtype), kinds)
    array: da.Array = da.asanyarray(value) if dask.is_dask_collection(value) else _chunked(value)
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes()")
    return array


class _Stored:
    """An array that is read by slicing. Dask would load a memory map, and keep xarray's type."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.ndim = len(array.shape)

    def __getitem__(self, box: Any) -> Any:
        return np.asanyarray(self.array[box])


def choose_chunks(shape: tuple[int, ...], stored: Any, bands: int = 1) -> tuple[Any, ...]:
    """Chunks that are made of the `stored` ones, for an array with so many values an entry."""
    sizes, limit = "auto" if all(shape) else -1, _CHUNK_BYTES // bands
    return tuple(da.core.normalize_chunks(sizes, shape, limit, np.int32, stored))


def _chunked(array: Any) -> da.Array:
    stored = getattr(array, "shards", None) or getattr(array, "chunks", None)
    chunks = choose_chunks(array.shape, stored)
    source = array if type(array) in (np.ndarray, np.ma.MaskedArray) else _Stored(array)
    meta = np.empty((0,) * len(array.shape), array.dtype)
    # Hashing a large array for a name would read all of it.
    chunked: da.Array = da.from_array(source, chunks, name=False, asarray=False, meta=meta)
    return chunked


def _in_memory(name: str, value: Any) -> Any:
    if hasattr(value, "keys"):
        raise TypeError(f"{name} is a group of arrays; pass one of them: {sorted(value.keys())}")
    if hasattr(value, "getbands"):
        from .._formats.pillow import from_pillow

        return from_pillow(value)
    return np.asanyarray(value)


def _one_band(array: da.Array) -> da.Array:
    # Indexing would list every chunk, before the image's size has been checked.
    layer: da.Array = array.map_blocks(
        np.expand_dims, 2, new_axis=2, meta=np.empty((0, 0, 0), array.dtype)
    )
    return layer
