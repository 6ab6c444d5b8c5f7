"""Runs a command over many files: in parallel, resumably, and past the ones that fail."""

from __future__ import annotations

import argparse
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

from .._core import available_cores
from .inputs import find_inputs, fold_name
from .options import (
    add_quiet,
    add_workers,
    positive_integer,
    shows_bar,
)

EXPECTED_ERRORS = (OSError, ValueError, TypeError, ImportError, MemoryError)


class Stop(threading.Event):
    """Passes Ctrl-C, which only the main thread hears, to the others."""

    def __call__(self, _share: float) -> None:
        """As `progress=`, it ends the work once the event is set."""
        if self.is_set():
            raise CancelledError


@dataclass(frozen=True)
class Task:
    """One input file, and where its results go."""

    source: Path
    stem: Path
    workers: int
    inputs: frozenset[str]
    """The real paths of all the batch's inputs."""
    progress: Stop

    def output(self, ending: str) -> Path:
        path = Path(f"{self.stem}{ending}")
        if _real_path(path) in self.inputs:
            raise ValueError(f"its output {path} is also an input; choose another folder with -o")
        return path

    def has_output(self, endings: Sequence[str]) -> bool:
        """Whether an output with one of these endings was written since the input last changed."""
        files = [path.stat() for path in map(self.output, endings) if path.is_file()]
        # A power cut can leave a renamed file empty.
        return any(file.st_size and file.st_mtime >= self.source.stat().st_mtime for file in files)


def add_batch_arguments(parser: argparse.ArgumentParser, files: str = "image files") -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=f"{files}, or folders of them")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="where results go")
    add("--resume", action="store_true", help="skip inputs whose results are already there")
    add_workers(add)
    add("--jobs", type=positive_integer, metavar="N", help="files at once (default: one a thread)")
    add_quiet(add)


def run_batch(
    arguments: argparse.Namespace,
    process: Callable[[Task], str],
    outputs: Sequence[Sequence[str]],
) -> int:
    """Calls `process`, which returns a line to print, on each input. Returns the exit status.

    `outputs` lists the files that it writes, each by the endings that it may have.
    """
    stems = find_inputs(arguments.inputs, arguments.output)
    if not stems:
        raise ValueError(f"found no images in {', '.join(map(str, arguments.inputs))}")
    if arguments.output.exists() and not arguments.output.is_dir():
        raise ValueError(f"-o must name a folder, but {arguments.output} is a file")
    arguments.output.mkdir(parents=True, exist_ok=True)
    if not os.access(arguments.output, os.W_OK):
        raise ValueError(f"cannot write to {arguments.output}; choose another folder with -o")
    configure_decoders()
    threads = arguments.workers or available_cores()
    jobs = min(arguments.jobs or threads, threads, len(stems))
    inputs, stopped = frozenset(map(_real_path, stems)), Stop()
    tasks = [
        Task(file, arguments.output / stem, threads // jobs, inputs, stopped)
        for file, stem in stems.items()
    ]

    def attempt(task: Task) -> tuple[bool, str]:
        try:
            # This also refuses the task, before it writes anything, if it would replace an input.
            written = [task.has_output(endings) for endings in outputs]
            if arguments.resume and all(written):
                return True, f"{task.source}: already done"
            task.stem.parent.mkdir(parents=True, exist_ok=True)
            return True, f"{task.source}: {process(task)}"
        except Exception as error:
            cause = describe(error)
            named = cause.startswith((f"{task.source}:", f"cannot read {task.source}:"))
            return False, f"ddcore: {cause}" if named else f"ddcore: {task.source}: {cause}"

    failures = 0
    with (
        _reporter(len(tasks), arguments) as report,
        closing(_in_parallel(attempt, tasks, jobs, stopped)) as outcomes,
    ):
        for succeeded, line in outcomes:
            failures += not succeeded
            report(succeeded, line)
    if failures and len(tasks) > 1:
        print(f"ddcore: {failures} of {len(tasks)} files failed", file=sys.stderr)
    return 1 if failures else 0


def describe(error: BaseException) -> str:
    """An error's cause, on one line."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory; with several files, try --jobs 1"
    cause = " ".join(str(error).splitlines())
    return cause if isinstance(error, EXPECTED_ERRORS) else f"{type(error).__name__}: {cause}"


def _in_parallel(
    attempt: Callable[[Task], tuple[bool, str]],
    tasks: list[Task],
    jobs: int,
    stopped: Stop,
) -> Generator[tuple[bool, str], None, None]:
    # Threads suffice, since decoding, segmenting and encoding all release the GIL.
    if jobs == 1:
        yield from map(attempt, tasks)
        return
    pool = ThreadPoolExecutor(jobs)
    finished: SimpleQueue[Future[tuple[bool, str]]] = SimpleQueue()
    try:
        for task in tasks:
            pool.submit(attempt, task).add_done_callback(finished.put)
        for _ in tasks:
            yield _wait_for(finished).result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def _wait_for(finished: SimpleQueue[Future[tuple[bool, str]]]) -> Future[tuple[bool, str]]:
    # On Windows, Ctrl-C does not end a wait.
    while True:
        with suppress(Empty):
            return finished.get(timeout=0.1)


@contextmanager
def _reporter(total: int, arguments: argparse.Namespace) -> Iterator[Callable[[bool, str], None]]:
    """Prints each file's outcome: above a progress bar, if there are several and a terminal."""
    bar = None
    if total > 1 and shows_bar(arguments):
        from tqdm import tqdm

        bar = tqdm(total=total, unit="file")

    def report(succeeded: bool, line: str) -> None:
        if not (arguments.quiet and succeeded):
            # A file's name need not be valid text.
            line = line.encode(errors="backslashreplace").decode()
            (bar.write if bar else print)(line, file=sys.stdout if succeeded else sys.stderr)
            sys.stdout.flush()
        if bar:
            bar.update()

    try:
        yield report
    finally:
        if bar:
            bar.close()


def configure_decoders() -> None:
    """Settings for the whole process, which the command may change but the library may not."""
    from PIL import Image

    # read_image has a limit of its own, and reports in one line what decoders would log.
    Image.MAX_IMAGE_PIXELS = None
    for name in ("tifffile", "imagecodecs", "PIL"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Dataset has no geotransform")


def _real_path(path: Path) -> str:
    return fold_name(os.path.realpath(path))
