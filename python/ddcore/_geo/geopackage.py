"""Regions as a layer of polygons in their raster's own coordinates, with its statistics."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import needs_extra
from .._files import FilePath
from .statistics import BandStatistics

with needs_extra("geo", "A GeoPackage"):
    import pyogrio.raw
    import rasterio
    import rasterio.features
    import shapely

from .raster import Raster, as_slices

# SQLite allows 2,000 columns, and each band takes four.
_MOST_BANDS = 498


def open_mapped(path: FilePath) -> Raster:
    """The raster, if a GeoPackage can be made of its regions."""
    raster = Raster(path)
    if raster.transform.is_identity:
        raise ValueError(f"{path}: it has no georeferencing; GeoJSON takes polygons in pixels")
    if len(raster.bands) > _MOST_BANDS:
        raise ValueError(
            f"{path}: it has over {_MOST_BANDS} bands, too many for a GeoPackage's table"
        )
    return raster


def write_layer(path: str, labels: NDArray[np.int32] | Raster, image: Raster) -> None:
    size = labels.size if isinstance(labels, Raster) else labels.shape
    if size != image.size:
        raise ValueError(f"like has {image.size} pixels, but labels has {size}")
    pieces = _trace(labels, image.transform)
    ids = np.array(sorted(pieces), np.int32)
    is_simple = all(len(each) == 1 for each in pieces.values())
    shapes = [pieces[id_][0] if is_simple else shapely.MultiPolygon(pieces[id_]) for id_ in ids]

    statistics = BandStatistics(ids, len(image.bands))
    for window in image.windows():
        part = labels.read(window) if isinstance(labels, Raster) else labels[as_slices(window)]
        values = np.ma.atleast_3d(image.read(window))
        part = np.where(np.ma.getmaskarray(values)[..., 0], 0, np.ma.filled(part, 0))
        statistics.add(part, np.ma.getdata(values))
    columns = {"label": ids, "pixels": statistics.counts}
    if not (image.crs and image.crs.is_geographic):
        columns["area"] = shapely.area(np.array(shapes, object))
    for band, name in enumerate(_band_names(image)):
        columns |= {f"{name}_{kind}": column for kind, column in statistics.of_band(band).items()}

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            path,
            shapely.to_wkb(np.array(shapes, object)),
            list(columns.values()),
            list(columns),
            layer="regions",
            driver="GPKG",
            geometry_type="Polygon" if is_simple else "MultiPolygon",
            crs=image.crs.to_wkt() if image.crs else None,
            # The GDAL of many installed programs warns of any later version.
            dataset_options={"VERSION": "1.2"},
        )


def _trace(labels: NDArray[np.int32] | Raster, transform: Any) -> dict[int, list[Any]]:
    """The polygons of each label but 0."""
    if not isinstance(labels, Raster):
        return _by_label(rasterio.features.shapes(labels, transform=transform), 0)
    with labels.opened() as file:
        if file.count != 1 or not np.can_cast(labels.dtype, np.int32):
            raise ValueError("labels must be one band of integers, as write_labels writes them")
        if file.transform.is_identity:
            # The image is placed by control points or a world file, so the labels are read whole.
            return _trace(np.ma.filled(file.read(1, masked=True, out_dtype=np.int32), 0), transform)
        if not file.transform.almost_equals(transform, 1e-6 * min(file.res)):
            raise ValueError("it lies elsewhere on the map than like; write it with the same like=")
        # GDAL goes through the file row by row.
        return _by_label(rasterio.features.shapes(rasterio.band(file, 1)), file.nodata)


def _by_label(shapes: Iterable[tuple[Any, float]], nodata: float | None) -> dict[int, list[Any]]:
    pieces = defaultdict(list)
    for geometry, label in shapes:
        if label not in (0, nodata):
            outline, *holes = map(np.array, geometry["coordinates"])
            pieces[int(label)].append(shapely.Polygon(outline, holes))
    return pieces


def _band_names(image: Raster) -> list[str]:
    """The bands' descriptions if they tell all apart, and else band1, band2 and so on."""
    names = [name for name in image.names if name]
    if len({name.casefold() for name in names}) == len(image.bands):
        return names
    return [f"band{band}" for band in image.bands]
