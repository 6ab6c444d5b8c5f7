"""Files as Dask arrays, whose errors, even of one damaged chunk, name the file."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
import zarr

from .._files import FilePath, decoding
from .sources import choose_chunks, lazy

if TYPE_CHECKING:
    from .._geo.raster import Raster


def open_zarr(path: FilePath) -> da.Array:
    image = lazy("image", _ZarrArray(path), "biuf")
    if image.ndim > 3:
        # OME-Zarr keeps axes of time and depth even for one plane.
        image = image.squeeze(tuple(i for i, side in enumerate(image.shape[:-2]) if side == 1))
    return image


def open_raster(path: FilePath) -> da.Array:
    from .._geo.raster import Raster

    raster = Raster(path)
    chunks = choose_chunks(raster.size, raster.block, len(raster.bands))
    chunks += ((len(raster.bands),),) * (len(raster.bands) > 1)
    meta = np.empty((0,) * len(chunks), raster.dtype)
    image: da.Array = da.map_blocks(partial(_read_chunk, raster), chunks=chunks, meta=meta)
    return image


def _read_chunk(raster: Raster, block_info: Any = None) -> Any:
    return raster.read(block_info[None]["array-location"][:2])


class _ZarrArray:
    def __init__(self, path: FilePath) -> None:
        with decoding(path):
            array = zarr.open(os.fspath(path), mode="r")
            if isinstance(array, zarr.Group):
                raise ValueError(f"it is a group; add the name of an array: {sorted(array.keys())}")
        self.path, self.array, self.shape, self.dtype = path, array, array.shape, array.dtype
        self.chunks = getattr(array, "shards", None) or array.chunks

    def __getitem__(self, box: Any) -> Any:
        with decoding(self.path):
            return self.array[box]
