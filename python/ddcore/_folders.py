"""The images in a folder, among all else that cameras and programs leave there."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ._checks import check_path
from ._files import FilePath

_IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpeg", ".jpg", ".mpo"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
# Synology drives keep their thumbnails in "@eaDir".
_HIDDEN = (".", "@eaDir")
_OUTPUT_KINDS = (".labels", ".overlay", ".ensemble", ".probability", ".classes")


def find_images(folder: FilePath) -> list[Path]:
    """List the image files under a folder, at any depth, as the commands find them.

    Files are told by their suffixes, in any case. Videos, raw files, sidecars, hidden files and
    the commands' own outputs, such as ``a.labels.png``, are left out.

    Parameters
    ----------
    folder : str or path-like
        Where to look. Links to folders within it are not followed.

    Returns
    -------
    list of pathlib.Path
        In order of name, each folder's own files before those of its subfolders.
    """
    check_path("folder", folder)
    if not os.path.isdir(folder):
        raise ValueError(f"{os.fspath(folder)} is not a folder")
    return list(walk_images(Path(folder)))


def walk_images(
    folder: Path, output: Path | None = None, kept: Iterable[str] = ()
) -> Iterator[Path]:
    """The images under a folder, without hidden files and earlier outputs of kinds not `kept`."""
    kinds = tuple(set(_OUTPUT_KINDS) - set(kept))
    unreadable: list[OSError] = []
    skipped = output and output.resolve()
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(_HIDDEN) and Path(parent, name).resolve() != skipped
        )
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(_HIDDEN)):
            if file.suffix.lower() in _IMAGE_SUFFIXES and not file.stem.endswith(kinds):
                yield file
    # Each fails in its turn as a bad file does, and the rest go on.
    yield from (Path(error.filename) for error in unreadable)
