"""`ddcore activity`: learn actions and group activities from tables of tracks, and label more."""

from __future__ import annotations

import argparse
import copy
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .._files import write_atomically, write_table
from .._wording import counted
from .batch import Task, add_batch_arguments, run_batch
from .inputs import find_inputs
from .options import (
    add_quiet,
    add_seed,
    add_workers,
    given_options,
    text_list,
)
from .outputs import check_model_output

SUMMARY = "Learn actions and group activities from tables of tracks, and label others."

_SUBJECTS, _GROUPS, _TIMELINE = ".subjects.csv", ".groups.csv", ".timeline.png"
_INPUTS = "CSV files, one a clip"
_COLUMNS = {
    "frame": "frame numbers",
    "id": "subjects' ids",
    "action": "subjects' labels",
    "activity": "groups' labels",
    "members": "the ids in a group's own row",
    "group": "each subject's group, for --known-groups",
}
_OPTIONS = ("box", "box_format", "features", "fps", "dynamic", "known_groups", "rng", "workers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    summary = "Learn from labelled tracks."
    train = steps.add_parser("train", help=summary, description=summary)
    add = train.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=f"{_INPUTS}, or folders of them")
    add("-o", "--output", required=True, type=Path, metavar="MODEL", help="the .npz file to write")
    add("--fps", type=float, help="frames a second (default: 25)")
    add("--static", dest="dynamic", action="store_false", help="no links through time")
    add("--known-groups", action="store_true", help="all tables will say who is in a group")
    add_seed(add)
    add_workers(add)
    add_quiet(add)
    add = train.add_argument_group("columns, which the model remembers").add_argument
    for name, meaning in _COLUMNS.items():
        add(f"--{name}", metavar="NAME", help=f"{meaning} (default: {name})")
    add("--box", type=text_list, metavar="A,B,C,D", help="the box (default: x,y,w,h)")
    add(
        "--box-format",
        choices=("cxcywh", "xywh", "xyxy"),
        help="centre and size (the default), top left corner and size, or two corners",
    )
    add("--features", type=text_list, metavar="NAME,...", help="more numbers about a subject")

    summary = f"Write STEM{_SUBJECTS}, STEM{_GROUPS} and STEM{_TIMELINE} for each table."
    label = steps.add_parser("label", help=summary, description=summary)
    label.add_argument("model", type=Path, metavar="MODEL", help="a trained model's .npz file")
    add_batch_arguments(label, _INPUTS)
    label.add_argument("--no-timeline", dest="timeline", action="store_false", help="no picture")


def run(arguments: argparse.Namespace) -> int:
    arguments.inputs = _find_tables(arguments.inputs)
    return _train(arguments) if arguments.step == "train" else _label(arguments)


def _train(arguments: argparse.Namespace) -> int:
    from ..graphical import ActivityModel

    model = ActivityModel(**given_options(arguments, *_COLUMNS, *_OPTIONS))
    files = list(find_inputs(arguments.inputs, arguments.output))
    check_model_output(arguments.output, files)
    model.fit(files).save(arguments.output)
    if not arguments.quiet:
        for kind, labels in (("actions", model.actions), ("activities", model.activities)):
            print(f"{kind}: {', '.join(map(str, labels)) or 'none labelled'}")
        print(f"{arguments.output}: learnt from {counted(len(files), 'clip')}")
    return 0


def _label(arguments: argparse.Namespace) -> int:
    from ..graphical import ActivityModel

    model = ActivityModel.load(arguments.model)
    if arguments.timeline:
        # A missing matplotlib is reported once, before any work.
        from ..graphical._activity import timeline  # noqa: F401
    drawing = threading.Lock()

    def process(task: Task) -> str:
        own = copy.copy(model)
        own.workers = task.workers
        found = own.predict(task.source)
        task.progress(1.0)
        _write_table(task.output(_SUBJECTS), found.subjects)
        _write_table(task.output(_GROUPS), found.groups)
        if arguments.timeline:
            title = task.source.stem.encode(errors="replace").decode()
            # matplotlib is not safe for threads.
            with drawing, write_atomically(task.output(_TIMELINE)) as file:
                found.timeline(title=title).savefig(file, format="png")
        return f"{task.output(_SUBJECTS)}{'' if found.converged else ' (did not converge)'}"

    return run_batch(
        arguments, process, [[_SUBJECTS], [_GROUPS], *[[_TIMELINE]] * arguments.timeline]
    )


def _find_tables(paths: Iterable[Path]) -> list[Path]:
    """Files as they are, and for a folder its tables, without hidden ones and earlier outputs."""
    tables = []
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [
                file
                for file in sorted(path.glob("[!.]*"))
                if file.suffix.lower() in (".csv", ".tsv")
                and not file.name.endswith((_SUBJECTS, _GROUPS))
            ]
        if not found:
            raise ValueError(f"found no .csv or .tsv files in {path}")
        tables += found
    return tables


def _write_table(path: Path, table: Mapping[str, NDArray[Any]]) -> None:
    columns = (column.round(4) if column.dtype.kind == "f" else column for column in table.values())
    write_table(path, {name: column.tolist() for name, column in zip(table, columns, strict=True)})
