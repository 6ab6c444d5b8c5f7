"""Arrays from PIL images, and from the files that Pillow opens."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from .._blocks import row_blocks
from .._files import FilePath
from .._pixels import check_size
from .decoded import assemble, split_alpha, undo_orientation

_PNG_BIT_DEPTH_OFFSET = 24


def read_picture(path: FilePath) -> NDArray[Any]:
    try:
        picture = Image.open(path)
    except UnidentifiedImageError:
        raise ValueError("it is not an image in a known format") from None
    with picture:
        check_size(picture.height, picture.width)
        orientation = read_orientation(picture)
        if picture.format == "PNG" and picture.mode not in ("1", "P"):
            data = Path(path).read_bytes()
            # Pillow cuts 16-bit colour to 8 bits, and misses transparent greys under 8 bits.
            if data[_PNG_BIT_DEPTH_OFFSET] != 8:
                return _decode_png(data, orientation)
        return from_pillow(picture, orientation)


def from_pillow(picture: Image.Image, orientation: Any = 1) -> NDArray[Any]:
    """The colours that a PIL image shows, masked where it is transparent."""
    check_size(picture.height, picture.width)
    if picture.mode.startswith(("I", "F")):
        return assemble(np.atleast_3d(np.asarray(picture)), None, orientation)
    if picture.mode in ("CMYK", "LAB"):
        picture = _to_srgb(picture)
    transparent = picture.has_transparency_data
    mode = ("L" if picture.mode in ("1", "L", "LA", "La") else "RGB") + "A" * transparent
    converted = picture if picture.mode == mode else picture.convert(mode)
    return split_alpha(_upright_bands(converted, orientation))


def read_orientation(picture: Image.Image) -> Any:
    """Viewers show a picture whose EXIF is damaged, as it is stored."""
    # EXIF can follow the pixels, and damage to those must still be raised.
    picture.load()
    try:
        return picture.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1


def _upright_bands(picture: Image.Image, orientation: Any) -> NDArray[np.uint8]:
    """Strip by strip, so that the copies that Pillow makes stay in the cache."""
    is_turned, down, across = undo_orientation(orientation)
    height, width = picture.size if is_turned else picture.size[::-1]
    bands = np.empty((height, width, len(picture.mode)), np.uint8)
    for rows in row_blocks(bands):
        start, stop, _ = rows.indices(height)
        strip = picture.crop((start, 0, stop, width) if is_turned else (0, start, width, stop))
        if is_turned:
            strip = strip.transpose(Image.Transpose.TRANSPOSE)
        if across < 0:
            strip = strip.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        bands[::down][rows] = np.atleast_3d(np.asarray(strip))
    return bands


def _decode_png(data: bytes, orientation: Any) -> NDArray[Any]:
    import imagecodecs

    return split_alpha(np.atleast_3d(imagecodecs.png_decode(data)), orientation)


def _to_srgb(picture: Image.Image) -> Image.Image:
    """Inks depend on the press, so an embedded profile is used if there is a sound one."""
    if profile := picture.info.get("icc_profile"):
        from PIL import ImageCms

        srgb = ImageCms.createProfile("sRGB")
        try:
            shown = ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB")
        except ImageCms.PyCMSError:
            shown = None
        if shown is not None:
            return shown
    return picture.convert("RGB")
