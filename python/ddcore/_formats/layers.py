"""Files of labels or strokes, which lie over an image: what `read_image` keeps, and more."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._files import FilePath, decoding
from .._reading import is_tiff, read_image
from .decoded import assemble
from .pillow import read_orientation


class Layer(NamedTuple):
    values: NDArray[Any]
    """(H, W, B): the colours or numbers shown."""
    clear: NDArray[Any]
    """The pixels that are transparent or nodata."""
    indices: NDArray[Any] | None
    """Those of the palette, if there is one."""
    notes: dict[Any, Any]
    """The text that the file carries."""


def read_layer(path: FilePath, shape: tuple[int, ...] | None) -> Layer:
    """The layer of an image of this shape, if that is known."""
    shown = read_image(path)
    with decoding(path):
        if shape and shown.shape[:2] != shape:
            turned = " (it looks turned by 90 degrees)" * (shown.shape[1::-1] == shape)
            raise ValueError(
                f"it has {shown.shape[0]} x {shown.shape[1]} pixels and the image has "
                f"{shape[0]} x {shape[1]}{turned}; save the whole layer, at the image's size"
            )
        values, clear = np.atleast_3d(np.ma.getdata(shown)), np.ma.getmaskarray(shown)
        clear = np.atleast_3d(clear)[..., 0]
        if is_tiff(path):
            return Layer(values, clear, _tiff_indices(path), {})
        with Image.open(path) as picture:
            indices, clear = _inspect(picture, clear)
            return Layer(values, clear, indices, picture.info)


def _tiff_indices(path: FilePath) -> NDArray[Any] | None:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        upright = page.tags.valueof("Orientation", 1) == 1
        return (
            page.asarray() if upright and page.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        )


def _inspect(picture: Image.Image, clear: NDArray[Any]) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """What `read_image` drops: a palette's indices, and the pixels that are mostly transparent."""
    if picture.format in ("JPEG", "MPO"):
        raise ValueError("JPEG smears the values of strokes and labels; save them as PNG")
    orientation = read_orientation(picture)

    def upright(plane: Image.Image) -> NDArray[Any]:
        return assemble(np.atleast_3d(np.asarray(plane)), None, orientation)

    indices = upright(picture) if picture.mode == "P" else None
    if clear.any() and picture.mode in ("P", "LA", "RGBA"):
        alpha = upright(picture.convert("RGBA").getchannel("A"))
        clear = alpha <= alpha.max() // 3
        # Soft edges in a palette show that it was made by quantising colours.
        indices = indices if np.isin(alpha, (0, alpha.max())).all() else None
    return indices, clear
