"""Writes results for other programs. Each file appears whole or not at all."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import check_array, check_count, check_labels
from ._files import FilePath, build_atomically, write_atomically, write_table, write_text
from ._formats.png import encode_png
from ._reading import is_tiff
from ._segmentation import Segmentation

__all__ = [
    "labels_suffix",
    "write_csv",
    "write_geojson",
    "write_geopackage",
    "write_labels",
    "write_picture",
    "write_probability",
]

_LARGEST_PNG_LABEL = 2**16 - 1
_TIFF = (".tif", ".tiff")


def labels_suffix(labels: ArrayLike, *, like: FilePath | None = None) -> str:
    """The suffix ".png", or ".tif" if the labels or the georeferencing of `like` need it.

    Parameters
    ----------
    labels, like
        As for `write_labels`.
    """
    return ".tif" if np.max(labels) > _LARGEST_PNG_LABEL or _geo_tags(like) else ".png"


def write_labels(
    path: FilePath, labels: ArrayLike, *, like: FilePath | None = None, nodata: int = 0
) -> None:
    """Write a label image as a 16-bit PNG or a 32-bit TIFF, as the path's suffix says.

    Parameters
    ----------
    path : str or path-like
        A name that ends in .png or .tif.
    labels : (H, W) array of int
        From 0 up. A Dask or Zarr array, as from `segment_tiled`, goes to a tiled TIFF
        without being held in memory, which needs the `geo` extra.
    like : str or path-like, optional
        The file that was segmented. If it is a GeoTIFF, a TIFF gets its georeferencing.
    nodata : int
        The label that a GeoTIFF declares as nodata.
    """
    suffix = _suffix(path)
    if suffix in _TIFF and getattr(labels, "chunks", None):
        return _write_chunked(path, labels, like, check_count("nodata", nodata, 0))
    array = check_labels(labels)
    if suffix in _TIFF:
        from ._formats.tiff import NODATA_TAG

        tags = _geo_tags(like)
        if tags:
            tags.append((NODATA_TAG, "s", 0, str(check_count("nodata", nodata, 0)), True))
        _write_tiff(path, array, tags)
    elif suffix != ".png":
        raise ValueError(f"path must end in .png or .tif, not {os.fspath(path)!r}")
    elif labels_suffix(array, like=like) != ".png":
        raise ValueError("path must end in .tif: PNG holds no georeferencing or label over 65535")
    else:
        write_picture(path, array.astype(">u2"))


def write_probability(
    path: FilePath, probability: ArrayLike, *, like: FilePath | None = None
) -> None:
    """Write a map, such as `Ensemble.boundary_probability`, as a float32 TIFF.

    Parameters
    ----------
    path : str or path-like
        A name that ends in .tif.
    probability : (H, W) array of float
        The map.
    like : str or path-like, optional
        The file that was explored. If it is a GeoTIFF, the map gets its georeferencing.
    """
    array = check_array("probability", probability, "f")
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"probability has shape {array.shape}; it must be 2-D and not empty")
    if _suffix(path) not in _TIFF:
        raise ValueError(f"path must end in .tif, not {os.fspath(path)!r}")
    _write_tiff(path, array.astype(np.float32, copy=False), _geo_tags(like))


def write_picture(path: FilePath, picture: ArrayLike) -> None:
    """Write a picture or a mask as a PNG.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    picture : (H, W) or (H, W, C) array of uint8, uint16 or bool
        Grey, RGB, or either with alpha, such as `Segmentation.overlay` returns.
        A mask, such as ``labels == 3``, becomes black and white.
    """
    array = check_array("picture", picture)
    if array.dtype == bool:
        array = np.multiply(array, 255, dtype=np.uint8)
    if array.dtype.type not in (np.uint8, np.uint16):
        raise TypeError(
            f"picture must be of uint8, uint16 or bool, not {array.dtype}; "
            "convert it, or use write_labels or write_probability"
        )
    if array.ndim not in (2, 3) or array.size == 0 or np.atleast_3d(array).shape[2] > 4:
        raise ValueError(f"picture has shape {array.shape}; it must be (H, W) or (H, W, 1 to 4)")
    with write_atomically(path) as file:
        file.write(encode_png(array))


def write_csv(path: FilePath, segmentation: Segmentation) -> None:
    """Write the table of regions, with a header row.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    segmentation : Segmentation
        The result whose `regions` are written.
    """
    write_table(path, {name: column.tolist() for name, column in segmentation.regions.items()})


def write_geojson(
    path: FilePath, segmentation: Segmentation, *, like: FilePath | None = None
) -> None:
    """Write each region as a polygon, with its row of the table as properties.

    This needs the `geo` extra.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    segmentation : Segmentation
        The result whose `regions` are written.
    like : str or path-like, optional
        The file that was segmented. If it is a GeoTIFF, coordinates are longitude and
        latitude; otherwise they are x and y in pixels.
    """
    import json

    from ._geo.geojson import trace_polygons

    rows = _rows(segmentation)
    polygons = trace_polygons(segmentation.labels, like if _geo_tags(like) else None)
    features = [
        {"type": "Feature", "id": row["label"], "properties": row, "geometry": polygon}
        for row, polygon in zip(rows, polygons, strict=True)
    ]
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}))


def write_geopackage(
    path: FilePath, labels: Segmentation | ArrayLike | FilePath, *, like: FilePath
) -> None:
    """Write each region as a polygon in a raster's own coordinates, with that raster's statistics.

    The layer "regions" has the columns label; pixels, those of the region that the raster does
    not mask; area, in map units unless those are degrees; and NAME_mean, NAME_std, NAME_min and
    NAME_max of each band's stored values. NAME is the band's description, or band1, band2 and
    so on. Files are read by windows, so they may be larger than memory. This needs the `geo`
    extra.

    Parameters
    ----------
    path : str or path-like
        A name that ends in .gpkg.
    labels : Segmentation, (H, W) array of int, or path
        The regions, or a TIFF of them from `write_labels`. Label 0 is left out. If any
        label has several pieces, all features are multipolygons.
    like : str or path-like
        A georeferenced raster of the same size, usually the one that was segmented.
    """
    from ._geo.geopackage import open_mapped, write_layer
    from ._geo.raster import Raster

    if _suffix(path) != ".gpkg":
        raise ValueError(f"path must end in .gpkg, not {os.fspath(path)!r}")
    image, source = open_mapped(like), getattr(labels, "labels", labels)
    regions = Raster(source) if isinstance(source, str | os.PathLike) else check_labels(source)
    with build_atomically(path) as partial:
        write_layer(partial, regions, image)


def _write_chunked(path: FilePath, labels: Any, like: FilePath | None, nodata: int) -> None:
    from ._geo.raster import Raster, write_tiled_labels

    image = None if like is None else Raster(like)
    check_labels(np.zeros([min(side, 1) for side in labels.shape], labels.dtype))
    if image and image.size != labels.shape:
        raise ValueError(f"like has {image.size} pixels, but labels has {labels.shape}")
    with build_atomically(path) as partial:
        if hasattr(labels, "to_zarr"):
            import dask.array as da
            import zarr

            # Each window of a Dask array would be computed from the start. Zarr takes only plain
            # chunks of one size: no xarray, no masked array and no crop.
            plain = da.asarray(labels).map_blocks(np.asarray)
            plain.rechunk(plain.chunksize).to_zarr(f"{partial}.zarr")
            labels = zarr.open_array(f"{partial}.zarr", mode="r")
        write_tiled_labels(partial, labels, image, nodata)


def _suffix(path: FilePath) -> str:
    return os.path.splitext(path)[1].lower()


def _rows(segmentation: Segmentation) -> list[dict[str, Any]]:
    table = segmentation.regions
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def _write_tiff(path: FilePath, values: NDArray[Any], tags: list[Any]) -> None:
    from ._formats.tiff import write_plane

    with write_atomically(path) as file:
        write_plane(file, values, tags)


def _geo_tags(path: FilePath | None) -> list[Any]:
    if path is None or not is_tiff(path):
        return []
    from ._formats.tiff import read_geo_tags

    return read_geo_tags(path)
