"""TIFF files: any number of bands, with their masks, nodata and georeferencing."""

from __future__ import annotations

import os
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .._files import FilePath, decoding
from .._pixels import check_size
from .decoded import assemble, is_nodata

NODATA_TAG = 42113
# Pixel scale, tie points, transformation, the three of the key directory, and RPC coefficients.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_RENDERED_BY_PILLOW = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB, PHOTOMETRIC.YCBCR)
_STRIP_BYTES = 2**18
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_tiff(path: FilePath) -> NDArray[Any]:
    with tifffile.TiffFile(path) as tiff:
        if not tiff.series:
            raise ValueError("it holds no image")
        if tiff.pages.first.is_dng:
            raise ValueError("it is a camera's raw file; develop it into a JPEG or a TIFF")
        series = tiff.series[0]
        page = series.keyframe
        order = _axis_order(series.axes, series.shape)
        shape = [series.shape[axis] for axis in order]
        check_size(*shape[:3])
        # tifffile returns inks, Lab and, outside JPEG, luma and chroma as they are stored.
        is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        if page.photometric in _RENDERED_BY_PILLOW and not is_jpeg:
            return _render(path)
        bands = series.asarray().transpose(order).reshape(*shape[:2], -1)

        hidden = _masked_beside(path, bands.shape[:2])
        nodata = _nodata_values(path, page, bands.shape[2])
        extras = enumerate(page.extrasamples, -len(page.extrasamples))
        if alphas := [band for band, kind in extras if kind in _ALPHAS]:
            hidden |= bands[..., alphas[-1]] == 0
            bands = np.delete(bands, alphas[-1], axis=2)
            del nodata[alphas[-1]]
        hidden |= is_nodata(bands, nodata)
        for other in tiff.series[1:]:
            if other.keyframe.is_mask and other.shape == hidden.shape:
                hidden |= other.asarray() == 0
        # Map coordinates refer to the pixels as they are stored.
        orientation = 1 if _geo_tags(page) else page.tags.valueof("Orientation")
        return assemble(_as_shown(bands, page), hidden, orientation)


def write_plane(file: BinaryIO, values: NDArray[Any], tags: list[Any]) -> None:
    """Writes a 2-D array of labels or probabilities, with tags as `read_geo_tags` gives them."""
    from imagecodecs import zlibng_encode

    # On long runs of one value, zlib-ng is several times as fast as tifffile's own choice.
    rows = max(1, _STRIP_BYTES // values[0].nbytes)
    starts = range(0, len(values), rows)
    strips: Any = (
        zlibng_encode(values[start : start + rows].tobytes(), level=2) for start in starts
    )
    tifffile.imwrite(
        file,
        strips,
        shape=values.shape,
        dtype=values.dtype,
        rowsperstrip=rows,
        compression="zlib",
        extratags=tags,
        metadata=None,
    )


def read_geo_tags(path: FilePath) -> list[Any]:
    """The tags that place a TIFF on the map, as `tifffile.imwrite` takes them."""
    with tifffile.TiffFile(path) as tiff:
        return _geo_tags(tiff.pages.first)


def _geo_tags(page: tifffile.TiffPage) -> list[Any]:
    tags = [page.tags[code] for code in _GEO_TAGS if code in page.tags]
    return [(tag.code, tag.dtype, tag.count, _portable(tag.value), True) for tag in tags]


def _portable(value: Any) -> Any:
    # tifffile writes only ASCII strings, but bytes of any kind.
    return value.encode() if isinstance(value, str) else value


def _axis_order(axes: str, shape: tuple[int, ...]) -> list[int]:
    """Rows, columns, then bands if there are any, then axes of length 1."""
    if axes == "QYX" and shape[2] < shape[0] and shape[2] < shape[1]:
        # An (H, W, B) array that was written with no word on its layout.
        return [0, 1, 2]
    others = sorted((i for i, name in enumerate(axes) if name not in "YX"), key=lambda i: -shape[i])
    long = [axes[axis] for axis in others if shape[axis] > 1]
    if len(long) > 1 or {"Z", "T"} & set(long):
        raise ValueError(
            f"it is a volume or a series (axes {axes}, shape {shape}); "
            "read it with tifffile and segment each slice"
        )
    return [axes.index("Y"), axes.index("X"), *others]


def _nodata_values(path: FilePath, page: tifffile.TiffPage, count: int) -> list[float | None]:
    """A TIFF holds one for all bands, so GDAL keeps those of single bands in a file beside it."""
    texts = [page.tags.valueof(NODATA_TAG)] * count
    if os.path.isfile(notes := f"{os.fspath(path)}.aux.xml"):
        with decoding(notes):
            for band in ElementTree.parse(notes).iterfind("PAMRasterBand[NoDataValue]"):
                texts[int(band.attrib["band"]) - 1] = band.findtext("NoDataValue")
    return [None if text is None else float(str(text).replace(",", ".")) for text in texts]


def _masked_beside(path: FilePath, size: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels that GDAL's mask file hides, if there is one."""
    if not os.path.isfile(mask := f"{os.fspath(path)}.msk"):
        return np.zeros(size, bool)
    with decoding(mask), tifffile.TiffFile(mask) as tiff:
        # Planes, depth, rows, columns, samples.
        layers = tiff.pages.first.asarray(squeeze=False)
        if layers.shape[2:4] != size:
            raise ValueError(f"it has {layers.shape[2:4]} pixels, and its image has {size}")
        return np.asarray(~layers.all(axis=(0, 1, 4)))


def _as_shown(bands: NDArray[Any], page: tifffile.TiffPage) -> NDArray[Any]:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # Palettes are meant to have 16 bits, but some writers store 8.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return np.take(palette.astype(np.uint8), bands[..., 0], axis=0)
    depth = page.bitspersample
    if isinstance(depth, int) and depth < 8:
        bands, depth = bands * np.uint8(255 // (2**depth - 1)), 8
    if page.photometric == PHOTOMETRIC.MINISWHITE and bands.dtype.kind == "u":
        return np.asarray(2**depth - 1 - bands)
    return bands


def _render(path: FilePath) -> NDArray[Any]:
    from PIL import Image

    from .pillow import from_pillow

    # Pillow applies a TIFF's orientation as it loads it, but wrongly if it can map the file.
    with open(path, "rb") as file, Image.open(file) as picture:
        return from_pillow(picture)
