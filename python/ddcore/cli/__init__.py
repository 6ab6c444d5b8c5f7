"""The `ddcore` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from .. import __version__
from .batch import EXPECTED_ERRORS, describe

_COMMANDS = (
    *("segment", "explore", "annotate", "cut", "train", "label"),
    *("learn", "detect", "tiled", "infer", "activity", "demo"),
)
_USAGE_ERROR = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_USAGE_ERROR, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    """The parser of these subcommands, by default all. It loads the modules of no others."""
    parser = _Parser(prog="ddcore", description="Bayesian image segmentation.")
    parser.add_argument("--version", action="version", version=f"ddcore {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f".{name}", __name__)
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    named = [name for name in words[:1] if name in _COMMANDS]
    parser = build_parser(named if named or words == ["--version"] else _COMMANDS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name need not be valid text, nor fit the encoding of a log on Windows.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parser.parse_args(words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return int(arguments.run(arguments))
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except EXPECTED_ERRORS as error:
        print(f"ddcore: {describe(error)}", file=sys.stderr)
        return _USAGE_ERROR
    except KeyboardInterrupt:
        print("ddcore: interrupted", file=sys.stderr)
        return _INTERRUPTED


def _show_warning(message: Warning | str, *_where: object, **_named: object) -> None:
    print(f"ddcore: warning: {message}", file=sys.stderr)
