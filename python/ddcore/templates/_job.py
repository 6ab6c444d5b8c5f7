"""The threads and the progress of a learner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from .._cores import available_cores
from .._options import progress_callback
from ._checks import check_workers

_Item = TypeVar("_Item")
_Done = TypeVar("_Done")


@dataclass(frozen=True)
class Job:
    """The threads of one call, and where it reports the share that is done."""

    workers: int
    advance: Callable[[float], None]
    _map: Callable[..., Iterable[Any]]

    def stage(self, start: float, end: float) -> Callable[[float], None]:
        """Where a stage that takes up this part of the job reports the share of it that is done."""
        return lambda share: self.advance(start + share * (end - start))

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
        with progress_callback(progress) as callback:
            job = Job(threads, callback or (lambda _: None), pool.map if threads > 1 else map)
            yield job
            job.advance(1.0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
