"""Batches go on, or stop, as they should in awkward surroundings."""

import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ddcore
from ddcore.cli import segment as segment_command
from ddcore.cli.inputs import find_inputs, fold_name
from helpers import listing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def start(line, **options):
    return subprocess.Popen([sys.executable, "-m", "ddcore", *line.split()], **options)


def test_an_error_of_any_kind_fails_one_file_only(command, create, monkeypatch):
    create("a.png", "b.png")

    def read(path):
        if path.name == "a.png":
            raise RuntimeError("from a library")
        return ddcore.read_image(path)

    monkeypatch.setattr(segment_command, "read_image", read)
    status, _, err = command("segment a.png b.png -o out --jobs 1")
    assert (status, err.splitlines()[0]) == (1, "ddcore: a.png: RuntimeError: from a library")
    assert listing("out", "*.labels.png") == ["b.labels.png"]


def test_an_unreadable_folder_is_reported_and_the_rest_go_on(command, create, monkeypatch):
    create("in/a.png", "in/locked/b.png")
    scandir = os.scandir

    def refuse(path):  # Permissions do not bind root.
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    status, _, err = command("segment in -o out")
    assert (status, err.count("locked")) == (1, 1)
    assert listing("out", "*.labels.png") == ["a.labels.png"]


def test_a_read_only_output_folder_is_refused_at_once(command, create, monkeypatch):
    create("a.png", "b.png")
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "out")
    status, out, err = command("segment a.png b.png -o out")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "cannot write to out" in err


@posix
def test_a_pipe_among_the_files_is_not_waited_for(command, create):
    create("in/b.png")
    os.mkfifo("in/a.png")
    with start("segment in -o out -q", stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "it is a pipe" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert listing("out", "*.labels.png") == ["b.labels.png"]


def test_names_that_the_log_cannot_spell(command, create):
    create("in/猫.png", "in/犬 [1].png")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    with start("segment in -o out", stdout=subprocess.PIPE, env=environment) as process:
        assert rb"\u732b.png" in process.communicate(timeout=60)[0]
    assert process.returncode == 0
    assert listing("out", "*.labels.png") == ["犬 [1].labels.png", "猫.labels.png"]


@posix
def test_a_closed_pipe_ends_the_batch_quietly(command, create):
    create("a.png", "b.png")
    with start("segment . -o out", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)


def test_wildcards_need_no_shell(command, create):
    create("in/a1.png", "in/b.png", "in/c.bmp")
    assert command("segment in/*.png -o out")[0] == 0
    assert listing("out", "*.labels.png") == ["a1.labels.png", "b.labels.png"]
    assert command("segment in/a[1].png -o out")[0] == 1


def test_every_stem_is_its_own_and_inside_the_output_folder():
    names = ["\N{LATIN SMALL LETTER E WITH ACUTE}.png", "e\N{COMBINING ACUTE ACCENT}.jpg"]
    stems = find_inputs(map(Path, [*names, "..png", "...png"]), Path("out")).values()
    assert [stem.name[-3:] for stem in stems] == ["png", "jpg", "png", "png"]
    assert len(set(map(fold_name, stems))) == 4


def test_an_empty_output_is_written_again(command, create):
    create("a.png")
    command("segment a.png -o out")
    Path("out/a.labels.png").write_bytes(b"")
    assert "already done" not in command("segment a.png -o out --resume")[1]


@posix
@pytest.mark.parametrize("name", ["segment", "explore"])
def test_ctrl_c_stops_the_files_under_way(command, create, monkeypatch, name):
    create("a.png", "b.png", "c.png")
    module = importlib.import_module(f"ddcore.cli.{name}")
    work = getattr(module, name)

    def slow(image, progress=None, **options):
        if progress is not None:
            if len(image) == 48:
                os.kill(os.getpid(), signal.SIGINT)
            for _ in range(1000):
                progress(0.0)
                time.sleep(0.01)
        return work(image, **options)

    monkeypatch.setattr(module, name, slow)
    # A shell starts background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert command(f"{name} . -o out --workers 2") == (130, "", "ddcore: interrupted\n")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert listing("out") == []
