"""Writes results for other programs. Each file appears whole or not at all."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import check_array, check_count
from ._files import FilePath, write_atomically, write_table
from ._png import encode_png
from ._reading import is_tiff
from ._segmentation import Segmentation

__all__ = [
    "labels_suffix",
    "write_csv",
    "write_geojson",
    "write_labels",
    "write_picture",
    "write_probability",
]

_LARGEST_PNG_LABEL = 2**16 - 1


def labels_suffix(labels: ArrayLike, *, like: FilePath | None = None) -> str:
    """The suffix ".png", or ".tif" if the labels or the georeferencing of `like` need it."""
    return ".tif" if np.max(labels) > _LARGEST_PNG_LABEL or _geo_tags(like) else ".png"


def write_labels(
    path: FilePath, labels: ArrayLike, *, like: FilePath | None = None, nodata: int = 0
) -> None:
    """Write a label image as a 16-bit PNG or a 32-bit TIFF, as the path's suffix says.

    `like` is the file that was segmented. If it is a GeoTIFF, a TIFF gets its
    georeferencing, and the label `nodata` is declared as such.
    """
    array = check_array("labels", labels, "iu")
    if array.ndim != 2 or array.size == 0 or not 0 <= array.min() <= array.max() < 2**31:
        raise ValueError("labels must be a 2-D array of values from 0 to 2**31 - 1")
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".tif", ".tiff"):
        from ._tiff import NODATA_TAG

        tags = _geo_tags(like)
        if tags:
            tags.append((NODATA_TAG, "s", 0, str(check_count("nodata", nodata, 0)), True))
        _write_tiff(path, array.astype(np.int32, copy=False), tags)
    elif suffix != ".png":
        raise ValueError(f"path must end in .png or .tif, not {os.fspath(path)!r}")
    elif labels_suffix(array, like=like) != ".png":
        raise ValueError("path must end in .tif: PNG holds no georeferencing or label over 65535")
    else:
        write_picture(path, array.astype(np.uint16))


def write_probability(
    path: FilePath, probability: ArrayLike, *, like: FilePath | None = None
) -> None:
    """Write a map, such as `Ensemble.boundary_probability`, as a float32 TIFF.

    `like` is the file that was explored. If it is a GeoTIFF, the map gets its georeferencing.
    """
    array = check_array("probability", probability, "f")
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"probability has shape {array.shape}; it must be 2-D and not empty")
    if os.path.splitext(path)[1].lower() not in (".tif", ".tiff"):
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
    """Write the table of regions, with a header row."""
    write_table(path, {name: column.tolist() for name, column in segmentation.regions.items()})


def write_geojson(
    path: FilePath, segmentation: Segmentation, *, like: FilePath | None = None
) -> None:
    """Write each region as a polygon, with its row of the table as properties.

    `like` is the file that was segmented. If it is a GeoTIFF, coordinates are longitude
    and latitude; otherwise they are x and y in pixels. This needs the `geo` extra.
    """
    import json

    from ._polygons import trace_polygons

    rows = _rows(segmentation)
    polygons = trace_polygons(segmentation.labels, like if _geo_tags(like) else None)
    features = [
        {"type": "Feature", "id": row["label"], "properties": row, "geometry": polygon}
        for row, polygon in zip(rows, polygons, strict=True)
    ]
    with write_atomically(path) as file:
        file.write(json.dumps({"type": "FeatureCollection", "features": features}).encode())


def _rows(segmentation: Segmentation) -> list[dict[str, Any]]:
    table = segmentation.regions
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def _write_tiff(path: FilePath, values: NDArray[Any], tags: list[Any]) -> None:
    import tifffile

    with write_atomically(path) as file:
        tifffile.imwrite(file, values, compression="zlib", extratags=tags, metadata=None)


def _geo_tags(path: FilePath | None) -> list[Any]:
    if path is None or not is_tiff(path):
        return []
    from ._tiff import read_geo_tags

    return read_geo_tags(path)
