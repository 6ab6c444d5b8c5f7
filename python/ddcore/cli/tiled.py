"""`ddcore tiled`: labels for an image that need not fit in memory."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from .. import export, open_image, segment_tiled
from .._core import available_cores
from .._extras import needs_extra
from .._files import build_atomically
from .._wording import counted
from .batch import Stop, configure_decoders
from .options import (
    add_model_arguments,
    add_quiet,
    add_workers,
    model_options,
    positive_integer,
    shows_bar,
)

SUMMARY = "Segment a GeoTIFF or a Zarr array of any size, tile by tile."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a GeoTIFF, a VRT, or a Zarr array: scan.zarr/0")
    add("-o", "--output", required=True, type=Path, metavar="PATH", help="labels: .tif, or Zarr")
    add("--gpkg", type=Path, metavar="FILE", help="also write polygons, with bands' statistics")
    add("--channel-axis", type=int, default=-1, metavar="N", help="axis of the bands (default: -1)")
    add("--nodata", type=float, metavar="VALUE", help="the value of masked pixels; may be nan")
    add("--tile-size", type=positive_integer, metavar="PIXELS", help="the longest side of a tile")
    add_workers(add, "tiles at once")
    add_quiet(add)
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("tiled", "ddcore tiled"):
        import dask
        import zarr
        from tqdm.dask import TqdmCallback

    options, output, polygons = model_options(arguments), arguments.output, arguments.gpkg
    if "region_size" not in options:
        raise ValueError("--region-size is required: it sets the level of detail of all tiles")
    configure_decoders()
    is_tiff = output.suffix.lower() in (".tif", ".tiff")
    like = arguments.input if arguments.input.is_file() else None
    # What can fail for want of an extra or a map does so now, and not after the work.
    if is_tiff:
        import_module("ddcore._geo.raster")
    if polygons:
        from .._geo.geopackage import open_mapped

        if not (is_tiff and like and polygons.suffix.lower() == ".gpkg"):
            raise ValueError("--gpkg needs a name that ends in .gpkg, a GeoTIFF, and -o NAME.tif")
        open_mapped(like)
    outputs = [output, *[polygons] * bool(polygons)]
    for path in filter(os.path.lexists, outputs):
        raise ValueError(f"{path} exists; remove it, or choose another name")
    labels = segment_tiled(
        open_image(arguments.input),
        channel_axis=arguments.channel_axis,
        nodata=arguments.nodata,
        tile_size=arguments.tile_size,
        **options,
    )

    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
    with build_atomically(output) as unfinished:
        store = f"{unfinished}.zarr" if is_tiff else unfinished
        with (
            _threads(arguments.workers or available_cores()) as pool,
            TqdmCallback(disable=not shows_bar(arguments), leave=False),
        ):
            stored = labels.to_zarr(store, compute=False)
            _, count = dask.compute(stored, labels.max(), scheduler=pool)
        if is_tiff:
            export.write_labels(unfinished, zarr.open_array(store, mode="r"), like=like)
    if polygons:
        export.write_geopackage(polygons, output, like=arguments.input)
    if not arguments.quiet:
        print(f"{counted(count, 'region')} in {' and '.join(map(str, outputs))}")
    return 0


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that ends its tiles when it is left, so that none computes or writes after Ctrl-C."""
    from .._tiled.steps import PROGRESS

    stopped = Stop()
    with ThreadPoolExecutor(count, initializer=partial(PROGRESS.set, stopped)) as pool:
        try:
            yield pool
        finally:
            stopped.set()
