"""How a call is described."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

KINDS = ("colour", "grey", "bands")
INTERFACES = ("python", "command", "rust")
SHAPES = ((64, 64), (321, 481), (1155, 1732), (2828, 4243))


class Sizes(NamedTuple):
    unit: str
    amounts: tuple[int, ...]


PICTURES = Sizes("pixels", tuple(map(math.prod, SHAPES)))
ONCE = Sizes("", (1,))


def tenfold(unit, least, count=3):
    return Sizes(unit, tuple(least * 10**step for step in range(count)))


@dataclass(frozen=True)
class Call:
    """One row of the survey.

    The name says which public calls it covers, as in "Canvas.solve(k=6)", "Reranker.save, .load" or
    "ddcore cut". `prepare` takes a `Case` and returns a function, a `Fresh` or a `Command`.
    `peer` names a function of `peers`. `rust` gives the arrays for examples/survey.rs, which knows
    the call by its name.
    """

    name: str
    prepare: Callable
    sizes: Sizes = PICTURES
    kinds: tuple[str, ...] = KINDS[:1]
    peer: str | None = None
    rust: Callable | None = None

    @property
    def pictured(self):
        return self.sizes.unit == PICTURES.unit

    @property
    def interfaces(self):
        if self.name.startswith("ddcore "):
            return ("command",)
        return ("python", "rust") if self.rust else ("python",)

    @property
    def covers(self):
        first, *others = re.sub(r" ?\(.*?\)| -.*", "", self.name).split(", ")
        owner = first.split(".")[0]
        return {first, *(owner + name if name[0] == "." else name for name in others)}


class Fresh(NamedTuple):
    """A call that needs a new subject each time, since it caches or changes something."""

    make: Callable
    use: Callable


class Command:
    """The arguments of `ddcore`, or of another program's source, which runs in an empty folder."""

    def __init__(self, *arguments, source="from ddcore.cli import main; sys.exit(main())"):
        self.arguments, self.source = list(map(str, arguments)), source


class Skip(Exception):
    """Raised, with the reason, for what cannot be measured."""


def saving(subject, case):
    """A function that saves something and loads it again."""
    path = case.output("saved.npz")
    return lambda: (subject.save(path), type(subject).load(path))
