"""Rasters that are read and written a window at a time."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._checks import check_labels
from .._extras import needs_extra
from .._files import FilePath, decoding
from .._formats.decoded import assemble, is_nodata

with needs_extra("geo", "A raster that is read by windows"):
    import rasterio
    import rasterio.transform
    from rasterio.enums import ColorInterp, MaskFlags
    from rasterio.errors import NotGeoreferencedWarning

Window: TypeAlias = Sequence[tuple[int, int]]
"""The first and the end of the rows, then of the columns."""

_WINDOW_VALUES = 2**22
_TILE_SIDE = 512
_WRITTEN_SIDE = 8 * _TILE_SIDE
_LAYOUT = {
    "tiled": True,
    "blockxsize": _TILE_SIDE,
    "blockysize": _TILE_SIDE,
    "compress": "deflate",
    "bigtiff": "if_safer",
}


class Raster:
    """A file's layout and place. It is opened for each read, so threads and processes share it."""

    def __init__(self, path: FilePath) -> None:
        # GDAL would take some names for addresses.
        os.stat(path)
        self._name, self._path = path, Path(path).absolute()
        with self.opened() as file:
            if not file.count or ColorInterp.palette in file.colorinterp:
                raise ValueError("it has a palette, or no bands; convert it with gdal_translate")
            kinds = dict(zip(file.indexes, file.colorinterp, strict=True))
            self._alphas = [band for band, kind in kinds.items() if kind == ColorInterp.alpha]
            self.bands: list[int] = [band for band in kinds if band not in self._alphas]
            self.names: list[str | None] = [file.descriptions[band - 1] for band in self.bands]
            self.size: tuple[int, int] = file.shape
            self.block: tuple[int, int] = file.block_shapes[0]
            self.dtype = np.result_type(*file.dtypes)
            self.transform, self.crs = file.transform, file.crs
            if points := file.gcps[0]:
                self.transform, self.crs = rasterio.transform.from_gcps(points), file.gcps[1]

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The rasterio dataset, within which any error names the file."""
        with decoding(self._name), rasterio.open(self._path) as file:
            try:
                yield file
            except rasterio.RasterioIOError as error:
                # Its own message only points to GDAL's.
                raise ValueError(error.__cause__ or error) from error

    def read(self, window: Window) -> NDArray[Any]:
        """A part of the image, as `read_image` would give it."""
        window = tuple(window)
        height, width = (end - first for first, end in window)
        values = np.empty((height, width, len(self.bands)), self.dtype)
        with self.opened() as file:
            if len(set(file.dtypes)) == 1:
                file.read(self.bands, out=values.transpose(2, 0, 1), window=window)
            else:
                for index, band in enumerate(self.bands):
                    values[..., index] = file.read(band, window=window)
            hidden = is_nodata(values, [file.nodatavals[band - 1] for band in self.bands])
            for band in self._alphas:
                hidden |= file.read(band, window=window) == 0
            flags = file.mask_flag_enums[0]
            if not {MaskFlags.all_valid, MaskFlags.nodata, MaskFlags.alpha} & set(flags):
                masked = self.bands[:1] if MaskFlags.per_dataset in flags else self.bands
                hidden |= ~file.read_masks(masked, window=window).all(axis=0)
        return assemble(values, hidden)

    def windows(self) -> Iterator[Window]:
        """Windows of whole blocks that cover the raster, each of some megabytes."""
        blocks = max(1, _WINDOW_VALUES // (len(self.bands) * self.block[0] * self.block[1]))
        across = min(blocks, -(-self.size[1] // self.block[1]))
        return _windows(self.size, (blocks // across * self.block[0], across * self.block[1]))


def write_tiled_labels(path: str, labels: Any, like: Raster | None, nodata: int) -> None:
    """Writes an (H, W) array that is read by slicing as a tiled GeoTIFF of int32."""
    height, width = labels.shape
    place = (like.crs, like.transform) if like and not like.transform.is_identity else (None, None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        file = rasterio.open(
            Path(path), "w", "GTiff", width, height, 1, *place, "int32", nodata, **_LAYOUT
        )
    with file:
        for window in _windows(labels.shape, (_WRITTEN_SIDE, _WRITTEN_SIDE)):
            file.write(check_labels(labels[as_slices(window)]), 1, window=window)


def as_slices(window: Window) -> tuple[slice, ...]:
    return tuple(slice(*ends) for ends in window)


def _windows(size: Sequence[int], steps: Sequence[int]) -> Iterator[Window]:
    rows, columns = (
        [(first, min(first + step, side)) for first in range(0, side, step)]
        for side, step in zip(size, steps, strict=True)
    )
    return product(rows, columns)
