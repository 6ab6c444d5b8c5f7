"""Markers in files: those that `ddcore annotate` saves, and those from other programs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from .._colouring import label_colours
from .._files import decoding, write_atomically
from .._pillow import read_orientation
from .._raster import assemble
from .._reading import is_tiff, read_image
from .strokes import count_blends, find_inks, name_colours

Box: TypeAlias = tuple[int, int, int, int]
LARGEST_LABEL = 2**16 - 1
_KEY, _VERSION = "ddcore.markers", 1
# One or two labels may lie wholly against others; more are the steps of a soft edge.
_MOST_BLENDS = 2


@dataclass(frozen=True, eq=False)
class Markers:
    """All that a person has said about an image."""

    labels: NDArray[np.int32]
    box: Box | None = None
    choice: int = 0
    """The alternative that they chose."""
    colours: list[str] = field(default_factory=list)
    """If they drew in colours, those of labels 1, 2 and so on."""


def write_markers(path: Path, markers: Markers) -> None:
    """Writes a PNG whose values are the labels, with the rest in a text chunk."""
    notes = PngImagePlugin.PngInfo()
    extras = {"version": _VERSION, "box": markers.box, "choice": markers.choice}
    notes.add_text(_KEY, json.dumps(extras))
    if markers.labels.max() > 255:
        picture = Image.fromarray(markers.labels.astype(np.uint16))
    else:
        picture = Image.fromarray(markers.labels.astype(np.uint8))
        picture.putpalette(label_colours(np.arange(256)).tobytes())
    with write_atomically(path) as file:
        picture.save(file, "PNG", pnginfo=notes, transparency=0, compress_level=3)


def was_saved_here(path: Path) -> bool:
    """Whether `write_markers` wrote this file."""
    with decoding(path), Image.open(path) as picture:
        return _KEY in picture.info


def read_layer(
    path: Path, shape: tuple[int, ...]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None, str | None]:
    """A file that lies over an image: (H, W, B) values, clear pixels, palette indices and notes."""
    shown = read_image(path)
    with decoding(path):
        if shown.shape[:2] != shape:
            turned = " (it looks turned by 90 degrees)" * (shown.shape[1::-1] == shape)
            raise ValueError(
                f"it has {shown.shape[0]} x {shown.shape[1]} pixels and the image has "
                f"{shape[0]} x {shape[1]}{turned}; save the whole layer, at the image's size"
            )
        values, clear = np.atleast_3d(np.ma.getdata(shown)), np.ma.getmaskarray(shown)
        clear = np.atleast_3d(clear)[..., 0]
        indices, notes = None, None
        if is_tiff(path):
            indices = _tiff_indices(path)
        else:
            with Image.open(path) as picture:
                indices, clear = _inspect(picture, clear)
                notes = picture.info.get(_KEY)
    return values, clear, indices, notes


def read_markers(path: Path, shape: tuple[int, ...], colours: Sequence[str] = ()) -> Markers:
    """The markers for an image of this shape. `colours` names those of labels 1, 2 and so on."""
    values, clear, indices, notes = read_layer(path, shape)
    with decoding(path):
        if notes and not colours and (indices is not None or values.shape[2] == 1):
            return _restore(values[..., 0] if indices is None else indices, json.loads(notes))
        if not colours and (labels := _as_labels(values, clear, indices)) is not None:
            return Markers(labels)
        labels, inks = find_inks(values, clear, colours)
        return Markers(labels, colours=name_colours(inks))


def _restore(labels: NDArray[Any], notes: dict[str, Any]) -> Markers:
    if notes["version"] != _VERSION:
        raise ValueError(f"its markers have format version {notes['version']}; upgrade ddcore")
    box = notes["box"] and tuple(notes["box"])
    return Markers(labels.astype(np.int32), box, max(int(notes["choice"]), 0))


def _tiff_indices(path: Path) -> NDArray[Any] | None:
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


def _as_labels(
    values: NDArray[Any], clear: NDArray[Any], indices: NDArray[Any] | None
) -> NDArray[np.int32] | None:
    """The file's own numbers if they are labels, or None if it is a drawing in colours."""
    if clear.all():
        raise ValueError("it marks nothing: every pixel is transparent")
    if indices is not None:
        unmarked = indices == 0
        is_paper = unmarked.mean() > 0.5 or (unmarked.any() and not values[unmarked].any())
        is_paper = np.array_equal(clear, unmarked) if clear.any() else is_paper
        return (
            indices.astype(np.int32) if is_paper and count_blends(indices) <= _MOST_BLENDS else None
        )
    grey = values[..., 0]
    if any(((values[..., band] != grey) & ~clear).any() for band in range(1, values.shape[2])):
        return None
    # Black is an ink on a transparent layer, and unmarked anywhere else.
    if clear.mean() > 0.5 and not grey[~clear].all():
        return None
    labels = np.where(clear, 0, grey)
    if not 0 <= labels.min() <= labels.max() <= LARGEST_LABEL or (
        labels.dtype.kind == "f" and (labels % 1).any()
    ):
        raise ValueError(f"labels must be whole numbers from 0 to {LARGEST_LABEL}")
    if not labels.any():
        raise ValueError("it marks nothing: every pixel is 0")
    if labels.dtype.kind == "u" and np.mean(labels == np.iinfo(labels.dtype).max) > 0.5:
        raise ValueError(
            "it is grey and mostly white, which could be blank paper or a label; make unmarked "
            "pixels 0, or name the strokes' shades, as in --colours black,gray"
        )
    if (blends := count_blends(labels)) > _MOST_BLENDS:
        raise ValueError(
            f"{blends} of its grey levels are blends, as from a soft brush, resizing or a "
            "photograph; draw with a hard pencil, or in colours"
        )
    return labels.astype(np.int32)
