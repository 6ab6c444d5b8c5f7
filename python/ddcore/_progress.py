"""How every long call reports: `progress=` is False, True for a bar, or a function of the share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

Advance: TypeAlias = Callable[[float], None]
"""Called with the share that is done, from 0 to 1. By raising, it ends the work."""


@contextmanager
def progress_callback(progress: Any) -> Iterator[Advance | None]:
    """The user's own callback, one that moves a bar on stderr, or None."""
    if callable(progress):
        yield progress
    elif progress is not None and not isinstance(progress, bool | np.bool_):
        raise TypeError(f"progress must be True, False or a function, not {progress!r}")
    elif not progress:
        yield None
    else:
        from tqdm import tqdm

        with tqdm(total=100, bar_format="{l_bar}{bar}| {elapsed}") as bar:

            def advance(share: float) -> None:
                bar.update(round(100 * share) - bar.n)

            yield advance
            advance(1.0)


@contextmanager
def reporting(progress: Any) -> Iterator[Advance]:
    """The same for loops in Python, with a function that does nothing in place of None."""
    with progress_callback(progress) as callback:
        yield callback or (lambda _: None)


def part_of(advance: Advance, start: float, end: float) -> Advance:
    """Where a stage that takes up this part of the work reports the share of it that is done."""
    return lambda share: advance(start + share * (end - start))
