"""Checks that a command can write what it means to, before it does the work."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def check_outputs(inputs: Sequence[Path | None], paths: Iterable[Path]) -> None:
    """Makes the folders, and refuses paths that are inputs or cannot be written."""
    for path in paths:
        # A path through `..` leads nowhere until its folders exist.
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and any(path.samefile(each) for each in inputs if each):
            raise ValueError(f"the output {path} is also an input; choose another with -o")
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"cannot write {path}; choose another place with -o")


def check_model_output(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() != ".npz":
        raise ValueError(f"-o must end in .npz, not {path}")
    check_outputs(inputs, [path])
