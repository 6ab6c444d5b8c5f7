"""Finds a batch's files, and gives each an output name of its own."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

_IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm"}
    | {".tif", ".tiff", ".webp"}
)
_OUTPUT_KINDS = (".labels", ".overlay", ".ensemble", ".probability")


def find_inputs(paths: Iterable[Path], output: Path) -> dict[Path, Path]:
    """Each file to process, and its outputs' stem relative to the output folder."""
    places: dict[Path, Path] = {}
    seen: set[str] = set()
    for path in paths:
        is_folder = os.path.isdir(path)
        for file in _walk(path, output) if is_folder else [path]:
            if (absolute := os.path.abspath(file)) not in seen:
                seen.add(absolute)
                places[file] = file.parent.relative_to(path) if is_folder else Path()
    return _name_outputs(places)


def _walk(folder: Path, output: Path) -> Iterator[Path]:
    """The images under a folder, without hidden files and the outputs of earlier runs."""

    def fail(error: OSError) -> None:
        raise error

    skipped = output.resolve()
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != skipped
        )
        for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if file.suffix.lower() in _IMAGE_SUFFIXES and not file.stem.endswith(_OUTPUT_KINDS):
                yield file


def _name_outputs(places: dict[Path, Path]) -> dict[Path, Path]:
    """Gives each file the plainest name that no other wants, whatever order they come in."""
    stems: dict[Path, Path] = {}
    for spell in (_stem, _stem_and_suffix, _folder_and_stem, _stem_and_checksum):
        wanted = {file: place / spell(file) for file, place in places.items() if file not in stems}
        # Some file systems ignore case.
        uses = Counter(str(stem).casefold() for stem in (*stems.values(), *wanted.values()))
        stems |= {file: stem for file, stem in wanted.items() if uses[str(stem).casefold()] == 1}
    if clashing := [str(file) for file in places if file not in stems]:
        raise ValueError(f"cannot name the outputs of {', '.join(clashing)} apart; rename one")
    return {file: stems[file] for file in places}


def _stem(file: Path) -> str:
    return file.stem


def _stem_and_suffix(file: Path) -> str:
    return f"{file.stem}-{file.suffix[1:]}"


def _folder_and_stem(file: Path) -> str:
    return f"{Path(os.path.abspath(file)).parent.name}-{file.stem}"


def _stem_and_checksum(file: Path) -> str:
    return f"{file.stem}-{zlib.crc32(os.fsencode(os.path.abspath(file))):08x}"
