"""`ddcore train` and `ddcore label`, as a script would call them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from ddcore import read_image
from ddcore._colouring import class_colours
from ddcore.scene import SceneLabeler
from helpers import holed_mask, landscape, listing

TRAIN = "train images labels -o model.npz"
NEW, NEW_TRUTH = landscape(100)
COLOURS = np.array([[0, 0, 255], [0, 255, 0], [255, 0, 0], [0, 0, 0]], np.uint8)


def grey(truth, path):
    Image.fromarray(truth).save(f"{path}.png")


def deep(truth, path):
    Image.fromarray(truth.astype(np.uint16) * 1000).save(f"{path}.png")


def floating(truth, path):
    tifffile.imwrite(f"{path}.labels.tif", truth.astype(np.float32))


def coloured(truth, path):
    Image.fromarray(COLOURS[truth]).save(f"{path}.png")


def palette(truth, path, colours=COLOURS):
    picture = Image.fromarray(truth)
    picture.putpalette(colours.tobytes())
    picture.save(f"{path}.png")


def own_palette(truth, path):
    shift = int(path[-1])
    palette((truth + shift) % 4, path, np.roll(COLOURS, shift, axis=0))


def bilevel(truth, path):
    Image.fromarray(truth == 2).save(f"{path}.png")


def write_labels(save):
    for path in Path("labels").iterdir():
        path.unlink()
    for seed in range(3):
        save(landscape(seed)[1], f"labels/{seed}")


@pytest.fixture(autouse=True)
def _files(command, quick_fit):
    Path("images").mkdir()
    Path("labels").mkdir()
    for seed in range(3):
        Image.fromarray(landscape(seed)[0]).save(f"images/{seed}.jpg", quality=95)
    write_labels(grey)
    Image.fromarray(NEW).save("new.png")


@pytest.mark.parametrize(
    ("save", "classes"),
    [
        (grey, [0, 1, 2]),
        (deep, [0, 1000, 2000]),
        (floating, [0, 1, 2]),
        (palette, [0, 1, 2]),
        (coloured, [1, 2, 3]),
        (own_palette, [1, 2, 3]),
        (bilevel, [0, 0, 255]),
    ],
)
def test_labels_are_read_as_people_save_them(command, save, classes):
    write_labels(save)
    assert command(f"{TRAIN} -q") == (0, "", "")
    assert command("label model.npz new.png -o out")[0] == 0
    assert listing("out") == ["new.classes.png", "new.overlay.png"]
    found = read_image("out/new.classes.png")
    assert_array_equal(found, SceneLabeler.load("model.npz").predict(NEW))
    assert np.mean(found == np.take(classes, NEW_TRUTH)) > 0.95


def test_colours_can_be_ignored_and_named_and_are_kept(command):
    write_labels(lambda truth, path: coloured(np.where(holed_mask(), truth, 3), path))
    status, out, _ = command(f"{TRAIN} --ignore black --names red=house,#0000ff=sky")
    assert (status, out.split(":")[0]) == (0, "class 1 #0000ff sky")
    assert SceneLabeler.load("model.npz").names == {1: "sky", 3: "house"}
    command("label model.npz new.png -o out")
    legend = read_image("out/new.overlay.png")[:, 480:]
    assert [(legend == colour).all(axis=2).any() for colour in COLOURS] == [True] * 3 + [False]


@pytest.mark.parametrize(
    ("save", "ignore", "classes"),
    [(palette, 255, [0, 1, 2]), (coloured, "red", [1, 2]), (bilevel, 255, [0, 255])],
)
def test_python_takes_the_same_files(command, save, ignore, classes):
    write_labels(save)
    images, labels = (sorted(Path(folder).iterdir()) for folder in ("images", "labels"))
    model = SceneLabeler().fit(images, labels, ignore)
    assert model.classes.tolist() == classes
    command(TRAIN + " --ignore red" * (ignore == "red"))
    command("label model.npz new.png -o out")
    assert_array_equal(model.overlay(NEW, model.predict(NEW)), read_image("out/new.overlay.png"))


def test_files_of_two_classes_serve_as_their_arrays_do():
    write_labels(lambda truth, path: grey(truth // 2, path))
    model = SceneLabeler(channel_axis=0).fit(["images/0.jpg"], ["labels/0.png"])
    found = model.predict(NEW.transpose(2, 0, 1), mask=holed_mask())
    assert np.mean(found == np.where(holed_mask(), NEW_TRUTH // 2, 255)) > 0.95


def test_a_picture_of_no_class_gets_an_empty_legend(command):
    command(TRAIN)
    picture = SceneLabeler.load("model.npz").overlay(NEW, np.full_like(NEW_TRUTH, 255))
    assert (picture[:, 480:] == 255).all()


def test_any_name_is_drawn(command):
    command(TRAIN)
    model, pictures = SceneLabeler.load("model.npz"), set()
    for name in ("", "$x^$ <b>{0}%s", "two\nlines\0\ud800", "небо 空", "long" * 5000):
        model.names = {0: name}
        model.save("model.npz")
        assert command("label model.npz new.png -o out")[0] == 0
        picture = read_image("out/new.overlay.png")
        assert picture.shape[1] < 1200
        pictures.add(picture.tobytes())
    assert len(pictures) == 5


def test_classes_never_share_a_colour():
    assert len(np.unique(class_colours(255), axis=0)) == 255


def test_unpaired_files_are_named_and_left_out(command):
    Path("labels/2.png").rename("labels/9.png")
    status, out, err = command(f'{TRAIN} --names sky,"grass,moss",house')
    assert (status, out.splitlines()[-1]) == (0, "model.npz: 3 classes from 2 images")
    assert "2.jpg has no labels" in err
    assert "9.png has no image" in err
    assert SceneLabeler.load("model.npz").names[1] == "grass,moss"


def test_all_bad_files_are_named_before_training(command):
    grey(NEW_TRUTH[1:], "labels/0")
    Image.fromarray(NEW).save("labels/1.png")
    Path("images/2.jpg").write_bytes(b"no picture")
    status, _, err = command(TRAIN)
    assert (status, Path("model.npz").exists()) == (2, False)
    words = ["0.png: it has 47 x 64", "different values", "2.jpg: it is not an image", "3 of 3"]
    assert all(each in line for each, line in zip(words, err.splitlines(), strict=True))


def test_an_image_of_another_kind_is_named(command):
    Path("images/2.jpg").unlink()
    tifffile.imwrite("images/2.tif", np.dstack([NEW, NEW]), planarconfig="contig")
    assert "2.tif: image is of 6 bands" in command(TRAIN)[2]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train images labels -o labels/0.png", "must end in .npz"),
        ("train images absent -o model.npz", "absent is not a folder"),
        ("train images images -o model.npz", "two folders"),
        ("train . labels -o model.npz", "shares its name"),
        (f"{TRAIN} --names sky,grass", "2 names for the classes 0, 1, 2"),
        (f"{TRAIN} --ignore black", "these labels are numbers"),
        (f"{TRAIN} --ignore 0,1", "the labels hold 2; training needs"),
        (f"{TRAIN} --region-size 0", "region_size"),
        ("label new.png new.png -o out", "not a saved SceneLabeler"),
    ],
)
def test_mistakes_get_one_line(command, line, words):
    before = listing(".")
    status, _, err = command(line)
    assert (status, err.count("\n"), listing(".")) == (2, 1, before)
    assert words in err


def test_a_batch_goes_past_bad_files_and_resumes(command):
    command(TRAIN)
    Path("images/bad.png").write_bytes(b"")
    status, out, err = command("label model.npz images -o images -k 2 --jobs 2 --workers 2")
    assert (status, out.count("and 1 more"), "1 of 4 files failed" in err) == (1, 3, True)
    first, second = (read_image(f"images/0{n}.classes.png") for n in ("", ".alternative-2"))
    assert (first != second).any()
    assert command("label model.npz images -o images --resume")[1].count("already done") == 3
    assert "also an input" in command("label model.npz images/0.* -o images")[2]


@pytest.mark.parametrize("ignore", [255, -1])
def test_a_geotiff_keeps_its_place_and_class_0_is_not_nodata(command, ignore):
    rasterio = pytest.importorskip("rasterio")
    images, truths = zip(*map(landscape, range(3)), strict=True)
    model = SceneLabeler(channel_axis=0)
    model.fit([image.transpose(2, 0, 1) for image in images], truths, ignore).save("model.npz")
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 46e5)}
    with rasterio.open(
        "map.tif", "w", "GTiff", 64, 48, 3, dtype="uint8", nodata=0, **place
    ) as file:
        file.write(NEW.transpose(2, 0, 1) * holed_mask())
    assert command("label model.npz map.tif -o out")[0] == 0
    with rasterio.open("out/map.classes.tif") as file:
        assert (file.crs, file.transform) == (place["crs"], place["transform"])
        found = file.read(1, masked=True)
    assert_array_equal(~found.mask, holed_mask())
    assert np.mean(found == NEW_TRUTH) > 0.95
