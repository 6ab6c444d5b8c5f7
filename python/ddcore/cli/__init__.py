"""The `ddcore` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from . import demo, explore, segment
from .batch import EXPECTED_ERRORS, describe

_COMMANDS = {"segment": segment, "explore": explore, "demo": demo}
_USAGE_ERROR = 2
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_USAGE_ERROR, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    parser = _Parser(prog="ddcore", description="Bayesian image segmentation.")
    parser.add_argument("--version", action="version", version=f"ddcore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY)
        )
    arguments = parser.parse_args(argv)
    try:
        return int(_COMMANDS[arguments.command].run(arguments))
    except EXPECTED_ERRORS as error:
        print(f"ddcore: {describe(error)}", file=sys.stderr)
        return _USAGE_ERROR
    except KeyboardInterrupt:
        print("ddcore: interrupted", file=sys.stderr)
        return _INTERRUPTED
