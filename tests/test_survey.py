"""The survey under benches/ lists every public call."""

import contextlib
import inspect
import io
import re
from functools import cached_property

import pytest

import ddcore
from benches.survey.calls import CALLS
from ddcore.cli import main

# These wait for a person.
UNTIMED = {"ddcore annotate"}


def own_work(cls):
    """Methods and lazy values. Plain properties hand over what is already there."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        owner = next(base for base in cls.__mro__ if name in vars(base))
        lazy = isinstance(member, cached_property)
        ours = owner.__module__.startswith("ddcore") and not name.startswith("_")
        if ours and (lazy or callable(getattr(cls, name))):
            yield name


def public_calls(module):
    """The names under which each may be listed."""
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_calls(member)
        elif inspect.isclass(member):
            yield from ({f"{name}.{method}"} for method in own_work(member))
        elif callable(member):
            qualified = f"{module.__name__.removeprefix('ddcore.')}.{name}"
            taken = module is not ddcore and name in ddcore.__all__
            yield {qualified} if taken else {qualified, name}


def commands():
    with contextlib.redirect_stdout(io.StringIO()) as usage, pytest.raises(SystemExit):
        main(["--help"])
    return {f"ddcore {name}" for name in re.findall(r"^ {4}(\w+)", usage.getvalue(), re.MULTILINE)}


def test_every_function_and_method_is_listed():
    listed = set().union(*(call.covers for call in CALLS))
    wanted = list(public_calls(ddcore))
    assert {"Segmentation.overlay"} in wanted
    assert [names for names in wanted if not names & listed] == []


def test_every_command_is_listed():
    listed = {" ".join(call.name.split()[:2]) for call in CALLS}
    assert commands() - listed == UNTIMED
