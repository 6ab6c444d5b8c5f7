"""Runs the examples of the manual's pages, in the current folder."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from ddcore.cli import main

DOCS = Path(__file__).parents[1]


def blocks(page):
    """The language and the code of each Python or shell example."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)


def run_python(code, names):
    if "__main__" in code:
        # A process pool imports the program anew, so this one must be a file.
        Path("example.py").write_text(code, "utf-8")
        subprocess.run([sys.executable, "example.py"], check=True)
    else:
        exec(code, names)


def run_shell(code):
    """Runs the `ddcore` commands, and leaves out those that install or build."""
    for line in code.replace("\\\n", " ").splitlines():
        for program, *arguments in filter(None, map(words, line.split("&&"))):
            if program == "ddcore" and (status := main(arguments)):
                raise RuntimeError(f"{line!r} gave the exit status {status}")


def words(command):
    return shlex.split(command, comments=True)


def run_page(page):
    """Runs a page's examples in order. Later ones see the names and files of earlier ones."""
    names = {}
    for language, code in blocks(page):
        if language == "python":
            run_python(code, names)
        else:
            run_shell(code)


def first_example(task):
    """Runs the first Python example of a task's page, and gives its names."""
    names = {}
    found = blocks(DOCS / "tasks" / f"{task}.md")
    run_python(next(code for language, code in found if language == "python"), names)
    return names
