"""`ddcore infer`: marginals, the best labeling or the partition function of a UAI model."""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path
from typing import Any

from .._files import write_atomically
from ..graphical import FactorGraph, Labeling, LogPartition, Marginals
from ..graphical._factor_graph import ITERATIONS, MEMORY, TOLERANCE
from .options import (
    add_workers,
    positive_integer,
)

SUMMARY = "Solve a graphical model in a UAI file, and print the result in UAI's format."

_GIB = 2**30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a MARKOV or BAYES .uai file")
    add("-e", "--evidence", type=Path, metavar="FILE", help="observed states, such as MODEL.evid")
    add(
        "-t",
        "--task",
        type=str.upper,
        choices=["MAR", "MAP", "PR"],
        default="MAR",
        help="marginals (default), the most probable labeling, or log10 of the partition function",
    )
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--method", choices=["auto", "exact", "loopy"], default="auto", help="default: auto")
    add(
        "--memory",
        type=float,
        default=MEMORY / _GIB,
        metavar="GIB",
        help="for exact inference (default: %(default)g)",
    )
    add_workers(add)
    add = parser.add_argument_group("belief propagation").add_argument
    add(
        "--iterations",
        type=positive_integer,
        default=ITERATIONS,
        metavar="N",
        help="the most sweeps (default: %(default)s)",
    )
    add(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="X",
        help="the relative change at which messages have settled (default: %(default)g)",
    )
    add("--damping", type=float, metavar="X", help="the share of an old message that stays")


def run(arguments: argparse.Namespace) -> int:
    for source in (arguments.model, arguments.evidence):
        if (
            source
            and arguments.output
            and arguments.output.exists()
            and arguments.output.samefile(source)
        ):
            raise ValueError(f"the output would replace {source}; choose another file")
    graph = FactorGraph.read_uai(arguments.model, arguments.evidence)
    beside = Path(f"{arguments.model}.evid")
    if arguments.evidence is None and beside.is_file() and beside.read_bytes().strip(b"0 \r\n"):
        print(f"ddcore: {beside} is not used; to use it, add --evidence", file=sys.stderr)
    names = ("method", "iterations", "tolerance", "damping", "workers")
    options: dict[str, Any] = {name: getattr(arguments, name) for name in names}
    options["memory"] = arguments.memory * _GIB
    result: Marginals | Labeling | LogPartition
    if arguments.task == "MAR":
        result = graph.marginals(**options)
        numbers = [len(result), *(x for row in result for x in (len(row), *row.tolist()))]
    elif arguments.task == "MAP":
        result = graph.map(**options)
        numbers = [len(result), *result.tolist()]
    else:
        result = graph.log_partition(**options)
        numbers = [result / math.log(10)]
    text = f"{arguments.task}\n{' '.join(f'{number:.12g}' for number in numbers)}\n"
    if arguments.output is None:
        print(text, end="", flush=True)
    else:
        with write_atomically(arguments.output) as file:
            file.write(text.encode())
    outcome = "converged" if result.converged else "did not converge"
    sweeps = "" if result.method == "exact" else f", {outcome} in {result.iterations} sweeps"
    print(f"ddcore: {result.method} inference{sweeps}", file=sys.stderr)
    return 0
