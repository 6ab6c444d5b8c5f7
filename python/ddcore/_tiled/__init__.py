"""Segmenting an image that is larger than memory, or than one machine."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._checks import check_count, check_number, check_path, check_switch, check_text
from .._extras import needs_extra
from .._files import FilePath
from .._options import Prior, check_inputs, draw_seed
from .._pixels import check_range

if TYPE_CHECKING:
    import dask.array


def segment_tiled(
    image: Any,
    *,
    region_size: float,
    scale: float = 1.0,
    mask: Any = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    rgb: bool | None = None,
    data_range: tuple[float, float] | None = None,
    standardize: bool | None = None,
    cues: str = "auto",
    effort: str = "default",
    models: Iterable[str] | None = None,
    prior: Prior | None = None,
    tile_size: int | None = None,
    rng: Any = 0,
    workers: int | None = 1,
) -> dask.array.Array:
    """Segment a Dask or Zarr array tile by tile, into regions that cross the tiles' seams.

    Nothing is computed until the result is. Every label depends on the whole image, which
    is read twice, so store the result once, as with ``labels.to_zarr(path)``. It is the
    same for any chunks, scheduler and number of workers. Needs the extra ``tiled``.

    Parameters
    ----------
    image : dask.array.Array, zarr.Array, xarray.DataArray, numpy.memmap or array_like
        Grey or with channels, as for `segment`. Its chunks may be masked arrays.
        `open_image` gives one from a file.
    region_size : float
        The typical width of a region in pixels, up to 3,000.
    mask : (H, W) array of bool, optional
        True where pixels count. It may be lazy too.
    nodata : float, optional
        Pixels with this value in all bands are masked; if it is NaN, in any band.
    tile_size : int, optional
        The most pixels along a tile's side. By default a tile takes 0.5 to 2 GB.
    workers : int or None
        The threads of each task. Dask runs the tasks side by side.
    scale, channel_axis, rgb, data_range, standardize, cues, effort, models, prior, rng
        As for `segment`.

    Returns
    -------
    dask.array.Array
        (H, W) int32, chunked like the image. Regions are connected and numbered 1..K in
        raster order over the whole image; 0 means masked.

    Examples
    --------
    >>> import dask.array as da
    >>> image = da.arange(900)[None, :] // 500 + da.zeros((300, 1))
    >>> int(segment_tiled(image, region_size=100, tile_size=320).max())
    2
    """
    with needs_extra("tiled", "segment_tiled"):
        from . import graph, sources, steps

    if region_size is None:
        raise TypeError("region_size must be a number: tiles cannot take it from the image's size")
    bands = sources.as_bands(image, channel_axis)
    # The options are tried on one pixel of as many bands.
    low, high = (0.0, 1.0) if data_range is None else check_range(data_range)
    inputs = check_inputs(
        np.linspace(low, high, int(bands.shape[2])).reshape(1, 1, -1),
        channel_axis=2,
        region_size=region_size,
        scale=scale,
        rgb=rgb,
        data_range=data_range,
        standardize=standardize,
        cues=cues,
        models=models,
        prior=prior,
        workers=workers,
    )
    job = steps.Job(
        options=inputs.options,
        effort=check_text("effort", effort),
        seed=draw_seed(rng),
        nodata=None if nodata is None else check_number("nodata", nodata),
        data_range=None if data_range is None else (low, high),
        standardize=False if data_range else check_switch("standardize", standardize),
    )
    inputs.posterior(False).segment(job.effort, job.seed, None)
    side = None if tile_size is None else check_count("tile_size", tile_size)
    return graph.labels(bands, mask, job, side)


def open_image(path: FilePath) -> dask.array.Array:
    """Open an image of any size without reading it, for `segment_tiled`.

    Parameters
    ----------
    path : str or path-like
        A Zarr array, which needs the `tiled` extra; or a GeoTIFF, a VRT mosaic or another
        raster that GDAL reads, which need the `geo` extra too.

    Returns
    -------
    dask.array.Array
        A raster is (H, W) or (H, W, B), masked as by `read_image` but never turned. A Zarr
        array keeps its axes, but one with more than three loses the leading ones of length 1.
    """
    with needs_extra("tiled", "open_image"):
        from . import files

    check_path("path", path)
    is_raster = os.path.isfile(path) and not os.fspath(path).endswith(".zip")
    return files.open_raster(path) if is_raster else files.open_zarr(path)
