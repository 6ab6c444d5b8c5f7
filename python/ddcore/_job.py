"""The threads and the progress of a call that works through many items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ._checks import check_workers
from ._core import available_cores
from ._progress import Advance, part_of, reporting

_Item = TypeVar("_Item")
_Done = TypeVar("_Done")


@dataclass(frozen=True)
class Job:
    """The threads of one call, and where it reports the share that is done."""

    workers: int
    advance: Advance
    _map: Callable[..., Iterable[Any]]

    def stage(self, start: float, end: float) -> Advance:
        return part_of(self.advance, start, end)

    def lazily(self, work: Callable[[_Item], _Done], items: Iterable[_Item]) -> Iterable[_Done]:
        """The results in order. `work` should spend its time in the core, on one thread."""
        return self._map(work, items)

    def each(self, work: Callable[[_Item], _Done], items: Iterable[_Item]) -> list[_Done]:
        return list(self.lazily(work, items))


@contextmanager
def start_job(workers: Any, progress: Any = False) -> Iterator[Job]:
    from concurrent.futures import ThreadPoolExecutor

    threads = check_workers(workers) or available_cores()
    pool = ThreadPoolExecutor(threads)
    try:
        with reporting(progress) as advance:
            job = Job(threads, advance, pool.map if threads > 1 else map)
            yield job
            job.advance(1.0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
