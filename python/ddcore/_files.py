"""What all readers and writers share: one kind of error, and no half-written files."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def decoding(path: FilePath) -> Iterator[None]:
    """Turns the many exceptions that decoders raise on a bad file into one ValueError."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"cannot read {os.fspath(path)}: {cause}") from error


@contextmanager
def write_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    partial = _partial_beside(path)
    try:
        with _naming(path):
            with open(partial, "xb") as file:
                yield file
            os.replace(partial, path)
    finally:
        with suppress(OSError):
            os.unlink(partial)


@contextmanager
def build_atomically(path: FilePath) -> Iterator[str]:
    """The same for a library that wants a name, and may make a folder or other files beside it."""
    import shutil

    folder = os.path.abspath(_partial_beside(path))
    try:
        with _naming(path):
            os.mkdir(folder)
        yield (partial := os.path.join(folder, os.path.basename(path)))
        with _naming(path):
            os.replace(partial, path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_table(path: FilePath, columns: Mapping[str, Iterable[Any]]) -> None:
    """A CSV file with a header row."""
    import csv

    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    write_text(path, text.getvalue())


def write_text(path: FilePath, text: str) -> None:
    with write_atomically(path) as file:
        # The text may hold a file's name, which need not be valid.
        file.write(text.encode(errors="surrogateescape"))


def _partial_beside(path: FilePath) -> str:
    return os.path.join(os.path.dirname(path), f".ddcore-{os.urandom(8).hex()}.partial")


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Makes the system's errors name the user's path, and not a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
