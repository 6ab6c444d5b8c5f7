"""Finds a batch's files, and gives each an output name of its own."""

from __future__ import annotations

import glob
import os
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._folders import walk_images


def find_inputs(paths: Iterable[Path], output: Path) -> dict[Path, Path]:
    """Each file to process, and its outputs' stem relative to the output folder."""
    places: dict[Path, Path] = {}
    seen: set[str] = set()
    for path in _expand_wildcards(paths):
        is_folder = os.path.isdir(path)
        for file in walk_images(path, output) if is_folder else [path]:
            if (absolute := os.path.abspath(file)) not in seen:
                seen.add(absolute)
                places[file] = file.relative_to(path).parent if is_folder else Path()
    return _name_outputs(places)


def fold_name(name: str | Path) -> str:
    """One spelling for names that some file systems take for the same, by case or by accents."""
    return unicodedata.normalize("NFD", str(name)).casefold()


def _expand_wildcards(paths: Iterable[Path]) -> Iterator[Path]:
    """The shells of Windows leave this to the program."""
    for path in paths:
        # Brackets stay as they are, so that a missing `a[1].png` is not taken for `a1.png`.
        matches = [] if os.path.lexists(path) else glob.glob(str(path).replace("[", "[[]"))
        yield from sorted(map(Path, matches)) or [path]


def _name_outputs(places: dict[Path, Path]) -> dict[Path, Path]:
    """Gives each file the plainest name that no other wants, whatever order they come in."""
    stems: dict[Path, Path] = {}
    for spell in (_stem, _stem_and_suffix, _folder_and_stem, _stem_and_checksum):
        wanted = {file: place / spell(file) for file, place in places.items() if file not in stems}
        uses = Counter(map(fold_name, (*stems.values(), *wanted.values())))
        stems |= {file: stem for file, stem in wanted.items() if uses[fold_name(stem)] == 1}
    if clashing := [str(file) for file in places if file not in stems]:
        raise ValueError(f"cannot name the outputs of {', '.join(clashing)} apart; rename one")
    return {file: stems[file] for file in places}


def _stem(file: Path) -> str:
    # As a path, a stem of dots would name a folder.
    return file.stem if file.stem.strip(".") else _stem_and_suffix(file)


def _stem_and_suffix(file: Path) -> str:
    return f"{file.stem}-{file.suffix[1:]}"


def _folder_and_stem(file: Path) -> str:
    return f"{Path(os.path.abspath(file)).parent.name}-{file.stem}"


def _stem_and_checksum(file: Path) -> str:
    return f"{file.stem}-{zlib.crc32(os.fsencode(os.path.abspath(file))):08x}"
