"""Opens image files as a viewer would show them."""

from __future__ import annotations

import os
import stat
from typing import Any

from numpy.typing import NDArray

from ._checks import check_path
from ._files import FilePath, decoding

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")


def read_image(path: FilePath) -> NDArray[Any]:
    """Read an image file: upright, grey or RGB or multiband, at its own bit depth.

    Orientation tags are applied, palettes and CMYK become RGB, and an alpha channel
    becomes a mask.

    Parameters
    ----------
    path : str or path-like
        A TIFF or GeoTIFF, a HEIC file (with the `heic` extra), or any that Pillow opens.

    Returns
    -------
    (H, W) or (H, W, B) array
        A `numpy.ma.MaskedArray` if any pixel is fully transparent, nodata or not finite.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not an image, is damaged, is a volume or is too large.
    """
    check_path("path", path)
    head = _head(path)
    with decoding(path):
        # Each decoder is loaded only when a file needs it.
        if head.startswith(_TIFF_SIGNATURES):
            from ._formats.tiff import read_tiff

            return read_tiff(path)
        if head[4:8] == b"ftyp" and any(brand in head for brand in _HEIC_BRANDS):
            from ._formats.heif import read_heif

            return read_heif(path)
        from ._formats.pillow import read_picture

        return read_picture(path)


def is_tiff(path: FilePath) -> bool:
    return _head(path).startswith(_TIFF_SIGNATURES)


def _head(path: FilePath) -> bytes:
    # Opening a pipe can wait for ever, and decoders need to read a file twice.
    if stat.S_ISFIFO(os.stat(path).st_mode):
        raise ValueError(f"cannot read {os.fspath(path)}: it is a pipe; save it to a file first")
    with open(path, "rb") as file:
        return file.read(32)
