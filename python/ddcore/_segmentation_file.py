"""The saved form of a segmentation."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._archive import Arrays, Format, Header
from ._files import FilePath
from ._pixels import Pixels
from ._units import Units

_SCALARS = ("log_prob", "beta", "moves")
_FORMAT = Format(
    "Segmentation",
    version=1,
    arrays={
        "pixels": ("uint8 uint16 float32", ("height", "width", "bands")),
        "labels": ("int32", ("height", "width")),
        "atom_labels": ("int32", ("working height", "working width")),
        "models": ("uint8", ("regions",)),
        "area": ("int64", ("regions",)),
        "bbox": ("int64", ("regions", 4)),
        "centroid": ("float64", ("regions", 2)),
        "label_a": ("int32", ("pairs",)),
        "label_b": ("int32", ("pairs",)),
        "length": ("int64", ("pairs",)),
        "strength": ("float64", ("pairs",)),
    },
)


def save(path: FilePath, result: dict[str, Any], pixels: Pixels) -> None:
    header = {
        "model_names": list(_core.MODELS),
        "n_bands": pixels.n_bands,
        "channel_axis": pixels.channel_axis,
        **pixels.units._asdict(),
        **{name: result[name] for name in _SCALARS},
    }
    # What the user masked out stays out of the file.
    labels, values = result["labels"], pixels.values
    shown = values if labels.all() else np.where(labels[..., None] > 0, values, 0)
    _FORMAT.save(path, header, result | {"pixels": shown})


def load(path: FilePath) -> tuple[dict[str, Any], Pixels]:
    return _FORMAT.load(path, _build)


def _build(header: Header, arrays: Arrays) -> tuple[dict[str, Any], Pixels]:
    if arrays["labels"].min() < 0 or arrays["labels"].max() != len(arrays["area"]):
        raise ValueError("it is damaged: its labels do not match its regions")
    indices = [list(_core.MODELS).index(name) for name in header["model_names"]]
    arrays["models"] = np.array(indices, np.uint8)[arrays["models"]]
    units = Units(header["offset"], header["gain"])
    pixels = Pixels(arrays.pop("pixels"), units, header["n_bands"], header["channel_axis"])
    return arrays | {name: header[name] for name in _SCALARS}, pixels
