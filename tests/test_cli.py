"""The `ddcore` command."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ddcore
from ddcore import Prior, Segmentation, read_image, segment
from helpers import assert_partition, assert_same_result, listing, run_python


def test_one_file(command, create, result):
    create("a.png")
    status, out, err = command("segment a.png -o out")
    assert (status, err) == (0, "")
    assert f"{result.n_regions} regions" in out
    assert listing("out") == ["a.labels.png", "a.overlay.png"]
    assert_array_equal(read_image("out/a.labels.png"), result.labels.astype(np.uint16), strict=True)
    assert_array_equal(read_image("out/a.overlay.png"), result.overlay())


def test_flags_reach_the_library(command, create, image):
    create("a.png")
    flags = "--scale 0.5 --effort fast --cues classic --models gaussian,shading --no-rgb --seed 4"
    flags += " --prior length=1.5 --data-range -5 300 --region-size 20 --no-overlay --csv --save -q"
    assert command(f"segment a.png -o out {flags}") == (0, "", "")
    assert listing("out") == ["a.labels.png", "a.regions.csv", "a.segmentation.npz"]
    options = {"scale": 0.5, "effort": "fast", "cues": "classic", "rgb": False, "rng": 4}
    options |= {"models": ["gaussian", "shading"], "prior": Prior(length=1.5), "region_size": 20}
    expected = segment(image, data_range=(-5, 300), **options)
    assert_same_result(Segmentation.load("out/a.segmentation.npz"), expected)


@pytest.mark.parametrize("output", ["in", "in/out"])
def test_folders_are_mirrored_and_outputs_are_not_taken_for_inputs(command, create, output):
    create("in/a.PNG", "in/deep/a.jpg", "in/.hidden.png")
    Path("in/notes.txt").write_text("not an image")
    for _ in range(2):
        assert command(f"segment in in/a.PNG -o {output} -q") == (0, "", "")
        assert listing(output, "*.labels.*") == ["a.labels.png", "deep/a.labels.png"]


def test_inputs_with_one_stem_are_kept_apart(command, create):
    names = ["a.png", "A.bmp", "x/b.png", "y/b.png", "p/z/c.png", "q/z/c.png", "a-png.png"]
    create(*names)
    assert command(f"segment {' '.join(names)} -o out --workers 2")[0] == 0
    outputs = listing("out", "*.labels.png")
    assert len({name.casefold() for name in outputs}) == len(names)
    assert len({read_image(Path("out", name)).shape for name in outputs}) == len(names)
    assert command(f"segment {' '.join(reversed(names))} -o again")[0] == 0
    assert listing("again") == listing("out")


def test_an_input_is_never_overwritten(command, create):
    create("a.png", "a.overlay.png")
    before = Path("a.overlay.png").read_bytes()
    status, _, err = command("segment a.png a.overlay.png -o .")
    assert status == 1
    assert "is also an input" in err
    assert Path("a.overlay.png").read_bytes() == before


@pytest.mark.parametrize("workers", [1, 2])
def test_bad_files_are_reported_and_the_rest_go_on(command, create, workers):
    create("cut.tif", "good.png")
    Path("cut.tif").write_bytes(Path("cut.tif").read_bytes()[:40])
    status, _, err = command(f"segment cut.tif absent.png good.png -o out --workers {workers}")
    *causes, summary = err.splitlines()
    assert (status, summary) == (1, "ddcore: 2 of 3 files failed")
    assert (len(causes), err.count("cut.tif"), err.count("absent.png")) == (2, 1, 1)
    assert listing("out") == ["good.labels.png", "good.overlay.png"]


def test_an_interrupted_batch_resumes(command, create, monkeypatch):
    create("in/a.png", "in/b.png", "in/c.png")
    write_labels = ddcore.export.write_labels

    def interrupt(path, *arguments, **options):
        if path.name.startswith("c"):
            raise KeyboardInterrupt
        write_labels(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(ddcore.export, "write_labels", interrupt)
        assert command("segment in -o out --jobs 1")[0] == 130
    os.utime("out/b.labels.png", (0, 0))  # As if its input had changed since.
    status, out, _ = command("segment in -o out --jobs 1 --resume")
    assert status == 0
    assert ["already done" in line for line in out.splitlines()] == [True, False, False]
    assert len(listing("out")) == 6
    assert "already done" not in command("segment in -o out --resume --csv")[1]


def test_a_terminal_gets_a_progress_bar(command, create, monkeypatch):
    create("a.png", "b.png")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "2/2" in command("segment a.png b.png -o out")[2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("segment a.png", "--output"),
        ("segment a.png -o a.png", "folder"),
        ("segment empty -o out", "no images"),
        ("segment a.png -o out --scale -1", "scale"),
        ("segment a.png -o out --models gauss", "models"),
        ("segment a.png -o out --prior size=2", "--prior"),
        ("segment a.png -o out --workers 0", "--workers"),
        ("demo --seed -1", "--seed"),
    ],
)
def test_bad_usage_gets_one_line(command, create, line, cause):
    create("a.png")
    Path("empty").mkdir()
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert listing(".") == ["a.png"]


def test_geojson_without_rasterio_says_what_to_install(command, create, monkeypatch):
    create("a.png")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    monkeypatch.delitem(sys.modules, "ddcore._geo.geojson", raising=False)
    status, _, err = command("segment a.png -o out --geojson")
    assert status == 2
    assert "pip install rasterio" in err


def test_every_format_is_segmented(command, shared):
    shutil.copytree(shared / "data/formats", "in", ignore=shutil.ignore_patterns("*_[1-578].jpg"))
    status, out, err = command("segment in -o out --effort fast --no-overlay")
    assert (status, err, out.count("\n")) == (0, "", len(listing("in")))
    for source, output in re.findall(r"(.+): \d+ regions? in (.+)", out):
        hidden = np.atleast_3d(np.ma.getmaskarray(read_image(source)))[..., 0]
        assert_partition(read_image(output).astype(np.int32), ~hidden)


@pytest.mark.parametrize(
    ("flags", "path"), [("", "ddcore-demo.png"), ("-o new/x.png --grey --kind mean", "new/x.png")]
)
def test_demo_needs_no_input(command, flags, path):
    status, out, err = command(f"demo {flags}")
    assert (status, err) == (0, "")
    assert "Adjusted Rand index" in out
    assert listing(".") == [path]
    assert read_image(path).shape[2] == 3


def test_python_dash_m():
    assert run_python("-m", "ddcore", "--version") == f"ddcore {ddcore.__version__}"


def test_a_phones_folder(command, create, monkeypatch):
    create("in/IMG 1.JPG", "in/été/b.MPO", "in/@eaDir/thumbnail.jpg")
    shutil.copy(Path(__file__).with_name("data") / "turned.heic", "in/IMG 1.HEIC")
    Path("in/IMG 1.MOV").write_bytes(b"a video")
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    monkeypatch.delitem(sys.modules, "ddcore._formats.heif", raising=False)
    status, _, err = command("segment in -o out --no-overlay")
    assert (status, listing("out")) == (1, ["IMG 1-JPG.labels.png", "été/b.labels.png"])
    assert [p.name for p in ddcore.find_images("in")] == ["IMG 1.HEIC", "IMG 1.JPG", "b.MPO"]
    assert re.search(r"IMG 1\.HEIC: .* pip install pi-heif", err)


def test_a_command_loads_no_system_but_its_own(command, create):
    create("a.png")
    script = (
        "import sys, ddcore.cli as c; c.main('segment a.png -qo .'.split()); print(*sys.modules)"
    )
    loaded = set(run_python("-c", script).split())
    assert "ddcore.cli.segment" in loaded
    assert not loaded & {"ddcore.graphical", "ddcore.templates", "ddcore.diverse", "tifffile"}
