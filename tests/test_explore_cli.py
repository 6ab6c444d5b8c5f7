"""The `ddcore explore` command."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.data import astronaut

from ddcore import explore, export, read_image
from helpers import listing


def test_outputs_are_the_librarys(command):
    image = astronaut()[::4, ::4]
    Image.fromarray(image).save("a.png")
    status, out, err = command(
        "explore a.png -o out -k 2 --chains 3 --draws 5 --scale 0.8 --seed 4"
    )
    assert (status, err) == (0, "")
    assert "2 alternatives" in out
    endings = ["alternative-1.labels.png", "alternative-2.labels.png", "consensus.labels.png"]
    endings += ["diagnostics.txt", "ensemble.png", "probability.tif", "weights.csv"]
    assert listing("out") == [f"a.{ending}" for ending in endings]

    expected = explore(image, 2, chains=3, draws=5, scale=0.8, rng=4)
    rows = list(csv.DictReader(Path("out/a.weights.csv").read_text().splitlines()))
    assert [float(row["weight"]) for row in rows] == expected.weights.tolist()
    for row, found in zip(rows, expected.alternatives, strict=True):
        assert_array_equal(read_image(Path("out", row["labels"])), found.labels)
        assert int(row["n_regions"]) == found.n_regions
    assert_array_equal(read_image("out/a.consensus.labels.png"), expected.consensus.labels)
    assert_array_equal(read_image("out/a.ensemble.png"), expected.figure())
    probability = read_image("out/a.probability.tif")
    assert_array_equal(probability, expected.boundary_probability, strict=True)
    assert Path("out/a.diagnostics.txt").read_text() == f"{expected.diagnostics}\n"


def test_a_batch_resumes_and_skips_its_own_outputs(command, create):
    create("in/a.png", "in/b.png")
    Path("in/c.png").write_text("no image")
    status, out, err = command("explore in -o in --effort fast")
    assert (status, len(out.splitlines())) == (1, 2)
    assert "1 of 3 files failed" in err
    Path("in/c.png").unlink()
    Path("in/b.weights.csv").unlink()
    status, out, _ = command("explore in -o in --effort fast --resume")
    assert (status, len(out.splitlines()), out.count("already done")) == (0, 2, 1)


@pytest.mark.parametrize("flags", ["-k 0", "-k 1000", "--draws x", "--chains 0", "--scale -1"])
def test_bad_usage_is_reported_once(command, create, flags):
    create("a.png", "b.png")
    status, out, err = command(f"explore a.png b.png -o out {flags}")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert not Path("out").exists()


def test_georeferencing_is_kept(command, image):
    pixel_scale = (33550, "d", 3, (10.0, 10.0, 0.0), True)
    tie_point = (33922, "d", 6, (0.0, 0.0, 0.0, 5e5, 4e6, 0.0), True)
    tifffile.imwrite("a.tif", image, extratags=[pixel_scale, tie_point])
    assert command("explore a.tif -o out -q") == (0, "", "")
    for name in ("probability", "consensus.labels", "alternative-1.labels"):
        with tifffile.TiffFile(f"out/a.{name}.tif") as file:
            assert file.pages[0].tags[33922].value == tie_point[3]


def test_bad_probability_files(tmp_path):
    with pytest.raises(ValueError, match=r"\.tif"):
        export.write_probability(tmp_path / "map.png", np.zeros((2, 2)))
    with pytest.raises(ValueError, match="2-D"):
        export.write_probability(tmp_path / "map.tif", np.zeros(4))
    assert not listing(tmp_path)
