"""Rasters and polygons on the map, by way of GDAL. All of it needs the `geo` extra."""
