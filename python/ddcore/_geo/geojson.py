"""Regions as GeoJSON geometries, by way of rasterio."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import needs_extra
from .._files import FilePath

with needs_extra("geo", "GeoJSON"):
    import rasterio
    import rasterio.features
    import rasterio.transform
    import rasterio.warp


def trace_polygons(labels: NDArray[np.int32], geotiff: FilePath | None) -> list[dict[str, Any]]:
    """Each region's outline and holes, in order of label."""
    transform, crs = rasterio.Affine.identity(), None
    if geotiff is not None:
        with rasterio.open(geotiff) as source:
            if source.shape != labels.shape:
                raise ValueError(f"like has {source.shape} pixels, but labels has {labels.shape}")
            transform, crs = source.transform, source.crs
            if points := source.gcps[0]:
                transform, crs = rasterio.transform.from_gcps(points), source.gcps[1]
    shapes = rasterio.features.shapes(labels, labels > 0, connectivity=4, transform=transform)
    polygons = [polygon for polygon, _ in sorted(shapes, key=lambda shape: shape[1])]
    if polygons and crs and (crs.is_geographic or crs.is_projected):
        try:
            polygons = rasterio.warp.transform_geom(crs, "EPSG:4326", polygons)
        except Exception as error:  # GDAL's errors have no public class.
            raise ValueError(
                "GeoJSON needs longitude and latitude on Earth, and some regions have none; "
                "mask the pixels that are off the globe, or use the labels' GeoTIFF"
            ) from error
    return [_wind(polygon) for polygon in polygons]


def _wind(geometry: dict[str, Any]) -> dict[str, Any]:
    """GeoJSON wants outlines anticlockwise and holes clockwise."""
    # A region that crosses the antimeridian has been cut into several polygons.
    several = geometry["type"] == "MultiPolygon"
    polygons = [
        [
            ring if _is_anticlockwise(ring) == (index == 0) else ring[::-1]
            for index, ring in enumerate(rings)
        ]
        for rings in (geometry["coordinates"] if several else [geometry["coordinates"]])
    ]
    return {"type": geometry["type"], "coordinates": polygons if several else polygons[0]}


def _is_anticlockwise(ring: list[tuple[float, float]]) -> bool:
    x, y = np.subtract(ring, ring[0]).T
    return bool(x[:-1] @ y[1:] > x[1:] @ y[:-1])
