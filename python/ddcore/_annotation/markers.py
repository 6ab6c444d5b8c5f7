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
from .._formats.layers import read_layer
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


def read_markers(path: Path, shape: tuple[int, ...], colours: Sequence[str] = ()) -> Markers:
    """The markers for an image of this shape. `colours` names those of labels 1, 2 and so on."""
    values, clear, indices, notes = read_layer(path, shape)
    with decoding(path):
        if _KEY in notes and not colours and (indices is not None or values.shape[2] == 1):
            return _restore(values[..., 0] if indices is None else indices, json.loads(notes[_KEY]))
        if not colours and (labels := _as_labels(values, clear, indices)) is not None:
            return Markers(labels)
        labels, inks = find_inks(values, clear, colours)
        return Markers(labels, colours=name_colours(inks))


def _restore(labels: NDArray[Any], notes: dict[str, Any]) -> Markers:
    if notes["version"] != _VERSION:
        raise ValueError(f"its markers have format version {notes['version']}; upgrade ddcore")
    box = notes["box"] and tuple(notes["box"])
    return Markers(labels.astype(np.int32), box, max(int(notes["choice"]), 0))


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
