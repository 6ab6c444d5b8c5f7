"""The saved form of a segmentation: numpy arrays and a JSON header in a zip file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._files import FilePath, decoding, write_atomically
from ._pixels import Pixels
from ._units import Units

_FORMAT = "ddcore.Segmentation"
_VERSION = 1
_SCALARS = ("log_prob", "beta", "moves")
# Each array's type and shape, in which a name stands for a size that arrays must agree on.
_ARRAYS: dict[str, tuple[tuple[str, ...], tuple[str | int, ...]]] = {
    "pixels": (("uint8", "uint16", "float32"), ("height", "width", "bands")),
    "labels": (("int32",), ("height", "width")),
    "atom_labels": (("int32",), ("working height", "working width")),
    "models": (("uint8",), ("regions",)),
    "area": (("int64",), ("regions",)),
    "bbox": (("int64",), ("regions", 4)),
    "centroid": (("float64",), ("regions", 2)),
    "label_a": (("int32",), ("pairs",)),
    "label_b": (("int32",), ("pairs",)),
    "length": (("int64",), ("pairs",)),
    "strength": (("float64",), ("pairs",)),
}


def save(path: FilePath, result: dict[str, Any], pixels: Pixels) -> None:
    import json

    header = {
        "format": _FORMAT,
        "version": _VERSION,
        "written_by": _core.__version__,
        "model_names": list(_core.MODELS),
        "n_bands": pixels.n_bands,
        "channel_axis": pixels.channel_axis,
        **pixels.units._asdict(),
        **{name: result[name] for name in _SCALARS},
    }
    # What the user masked out stays out of the file.
    shown = np.where(result["labels"][..., None] > 0, pixels.values, 0)
    arrays: dict[str, Any] = result | {"pixels": shown}
    with write_atomically(path) as file:
        np.savez_compressed(
            file, header=np.array(json.dumps(header)), **{name: arrays[name] for name in _ARRAYS}
        )


def load(path: FilePath) -> tuple[dict[str, Any], Pixels]:
    import json

    with open(path, "rb") as file, decoding(path):
        if file.read(2) != b"PK":
            raise ValueError("it is not a saved Segmentation")
        file.seek(0)
        archive = np.load(file, allow_pickle=False)
        header = json.loads(archive["header"].item()) if "header" in archive else {}
        if header.get("format") != _FORMAT:
            raise ValueError("it is not a saved Segmentation")
        if header["version"] != _VERSION:
            raise ValueError(
                f"it has format version {header['version']}, and this ddcore reads {_VERSION}; "
                f"upgrade to ddcore {header['written_by']}"
            )
        arrays = {name: np.ascontiguousarray(archive[name]) for name in _ARRAYS}
        _check(arrays)
        indices = [list(_core.MODELS).index(name) for name in header["model_names"]]
        arrays["models"] = np.array(indices, np.uint8)[arrays["models"]]
        units = Units(header["offset"], header["gain"])
        pixels = Pixels(arrays.pop("pixels"), units, header["n_bands"], header["channel_axis"])
        return arrays | {name: header[name] for name in _SCALARS}, pixels


def _check(arrays: dict[str, NDArray[Any]]) -> None:
    sizes: dict[str | int, int] = {2: 2, 4: 4}
    for name, (types, axes) in _ARRAYS.items():
        array = arrays[name]
        shape = tuple(map(sizes.setdefault, axes, array.shape))
        if array.dtype not in types or array.ndim != len(axes) or array.shape != shape:
            raise ValueError(f"it is damaged: {name} is {array.dtype} of shape {array.shape}")
    if arrays["labels"].min() < 0 or arrays["labels"].max() != sizes["regions"]:
        raise ValueError("it is damaged: its labels do not match its regions")
