"""How every result and fitted model is saved: numpy arrays and a JSON header in a zip file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._files import FilePath, decoding, write_atomically

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]
_Loaded = TypeVar("_Loaded")
_PROBES, _PROBE_BYTES = 8, 4096


@dataclass(frozen=True)
class Format:
    """The saved form of one class.

    To change a released form, raise `version` and keep the old Format as `previous`.
    """

    name: str
    version: int
    arrays: Mapping[str, tuple[str, tuple[str | int, ...]]]
    """Each array's types, as in "uint8 float32", and its shape.

    In a shape, a name stands for a size that the arrays must agree on.
    """
    previous: Format | None = None

    def save(self, path: FilePath, header: Header, arrays: Mapping[str, Any]) -> None:
        """Writes `header`, which holds JSON values, and those of `arrays` that the form lists."""
        import json
        import zipfile

        stamp = {"format": self._tag, "version": self.version, "written_by": _core.__version__}
        text = np.array(json.dumps(header | stamp))
        listed = {"header": text} | self._checked(arrays)
        with (
            write_atomically(path) as file,
            zipfile.ZipFile(file, "w", compresslevel=1) as archive,
        ):
            for name, array in listed.items():
                archive.compression = zipfile.ZIP_DEFLATED if _packs(array) else zipfile.ZIP_STORED
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, array, allow_pickle=False)

    def load(self, path: FilePath, build: Callable[[Header, Arrays], _Loaded]) -> _Loaded:
        """What `build` makes of a file's header, which has its "version", and its checked arrays.

        An error from `build`, like any other, becomes a ValueError that names the file.
        """
        with open(path, "rb") as file, decoding(path):
            header, archive = _opened(file)
            if (found := header.get("format")) != self._tag:
                raise ValueError(f"it is not a saved {self.name}" + f" but a {found}" * bool(found))
            form: Format | None = self
            while form and form.version != header["version"]:
                form = form.previous
            if form is None:
                raise ValueError(
                    f"it has format version {header['version']}, and this ddcore reads "
                    f"{self.version}; upgrade to ddcore {header['written_by']}"
                )
            return build(header, form._checked(archive))

    @property
    def _tag(self) -> str:
        return f"ddcore.{self.name}"

    def _checked(self, source: Mapping[str, Any]) -> Arrays:
        arrays = {}
        sizes: dict[str, int] = {}
        for name, (types, axes) in self.arrays.items():
            if name not in source:
                raise ValueError(f"it is damaged: {name} is missing")
            array = arrays[name] = np.asarray(source[name], order="C")
            shape = tuple(
                sizes.setdefault(axis, size) if isinstance(axis, str) else axis
                for axis, size in zip(axes, array.shape, strict=False)
            )
            if array.dtype not in types.split() or array.ndim != len(axes) or array.shape != shape:
                raise ValueError(f"it is damaged: {name} is {array.dtype} of shape {array.shape}")
        return arrays


def saved_kind(path: FilePath) -> str | None:
    """The name of the class that wrote a file, if one of ours did."""
    with open(path, "rb") as file, decoding(path):
        return str(_opened(file)[0].get("format", "")).removeprefix("ddcore.") or None


def _packs(array: NDArray[Any]) -> bool:
    """Whether a sample shrinks by half. Labels do; photographs do not, and would take long."""
    import zlib

    data = array.reshape(-1).view(np.uint8)
    starts = range(0, len(data), max(_PROBE_BYTES, len(data) // _PROBES))
    sample = b"".join(data[start : start + _PROBE_BYTES].tobytes() for start in starts)
    return 2 * len(zlib.compress(sample, 1)) < len(sample)


def _opened(file: BinaryIO) -> tuple[Header, Mapping[str, Any]]:
    """The header and the arrays, which are empty if the file is none of ours."""
    import json

    if file.read(2) != b"PK":
        return {}, {}
    file.seek(0)
    archive = np.load(file, allow_pickle=False)
    return json.loads(archive["header"].item()) if "header" in archive else {}, archive
