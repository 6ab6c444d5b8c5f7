"""What the calls are given. Nothing was trained or tuned on the photographs."""

import functools
import math
import pickle
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import skimage.data
import tifffile
from PIL import Image

import ddcore
from benches import cars, data
from benches.survey.call import PICTURES, SHAPES
from benches.survey.forking import in_child

PHOTOGRAPHS = ("coffee", "astronaut", "chelsea", "rocket")
BANDS = 32


@dataclass(frozen=True)
class Case:
    """One size and kind of input. `folder` lasts as long as the survey."""

    shared: Path
    folder: Path
    photograph: str
    kind: str
    amount: int

    @property
    def shape(self):
        return SHAPES[PICTURES.amounts.index(self.amount)]

    @property
    def side(self):
        """Of a square grid with about `amount` nodes."""
        return round(math.sqrt(self.amount))

    def output(self, name):
        return self.folder / name

    def of(self, amount, kind=None):
        return replace(self, amount=amount, kind=kind or self.kind)


def stored(suffix):
    """Turns `write(case, path)` into a function that gives the path, and writes it only once.

    Another process does that, so that the memory which it frees cannot hide what a call needs.
    """

    def decorate(write):
        @functools.wraps(write)
        def path_for(case):
            path = case.output(f"{write.__name__}-{case.kind}-{case.amount}{suffix}")
            if not path.exists():
                unfinished = path.with_name(f"unfinished-{path.name}")
                in_child(write, case, unfinished)
                unfinished.rename(path)
            return path

        return path_for

    return decorate


def kept(make):
    """Likewise for a value."""

    @stored(".pickle")
    @functools.wraps(make)
    def path_for(case, path):
        with path.open("wb") as file:
            pickle.dump(make(case), file, pickle.HIGHEST_PROTOCOL)

    def value(case):
        with path_for(case).open("rb") as file:
            return pickle.load(file)

    return value


def as_kind(rgb, kind):
    """Bands are mixtures of the colours under a power law, as 12 bits in 16."""
    if kind != "bands":
        return rgb if kind == "colour" else data.to_grey(rgb)
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(3, 0.5), BANDS).astype(np.float32)
    curves = 100 + 3800 * np.linspace(0, 1, 256) ** rng.uniform(0.5, 2, (BANDS, 1))
    bands = np.empty((*rgb.shape[:2], BANDS), np.uint16)
    curves, starts = curves.astype(np.uint16).ravel(), 256 * np.arange(BANDS)
    for row, colours in zip(bands, rgb, strict=True):
        row[:] = curves[(colours @ shares.T).astype(np.uint8) + starts]
    return bands


@kept
def image(case):
    """The photograph, with a camera's noise of two levels where it is enlarged."""
    if case.kind != "colour":
        return as_kind(image(case.of(case.amount, "colour")), case.kind)
    photograph = Image.fromarray(getattr(skimage.data, case.photograph)())
    resized = np.array(photograph.resize(case.shape[::-1]))
    if case.shape[1] <= photograph.width:
        return resized
    noise = 2 * np.random.default_rng(0).standard_normal(resized.shape, np.float32)
    return (resized + noise).round().clip(0, 255).astype(np.uint8)


def pixels(case):
    """The image for Rust, which wants three axes."""
    return {"image": np.atleast_3d(image(case))}


@stored(".jpg")
def jpeg(case, path):
    Image.fromarray(image(case)).save(path, quality=92)


@stored("")
def jpeg_folder(case, path):
    path.mkdir()
    for index in range(case.amount):
        shutil.copy(jpeg(case.of(PICTURES.amounts[1])), path / f"{index}.jpg")


@stored(".png")
def png(case, path):
    Image.fromarray(image(case)).save(path, compress_level=3)


@stored(".tif")
def tiff(case, path):
    colours = "rgb" if case.kind == "colour" else "minisblack"
    tifffile.imwrite(path, image(case), photometric=colours, planarconfig="contig")


@stored(".geo.tif")
def geotiff(case, path):
    import rasterio

    bands = np.atleast_3d(image(case)).transpose(2, 0, 1)
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 46e5)
    size = case.shape[::-1]
    with rasterio.open(path, "w", "GTiff", *size, len(bands), *place, bands.dtype) as file:
        file.write(bands)


def image_file(case):
    return tiff(case) if case.kind == "bands" else jpeg(case)


@kept
def segmentation(case):
    return ddcore.segment(image(case))


@kept
def two_partitions(case):
    return segmentation(case).labels, ddcore.segment(image(case), scale=0.3).labels


def markers(case):
    """A stroke through the middle, and one along the top and the bottom."""
    strokes = np.zeros(case.shape, np.uint8)
    height, width = case.shape
    for value, row, margin in ((1, 0.5, 0.4), (2, 0.04, 0.1), (2, 0.96, 0.1)):
        top, left = int(row * height), int(margin * width)
        strokes[top : top + 1 + height // 100, left:-left] = value
    return strokes


@kept
def scenes(case):
    """Some of the Stanford scenes, and their labels."""
    images, labels = data.stanford(case.shared, slice(None, 5 * case.amount, 5))
    return [as_kind(each, case.kind) for each in images], labels


def crops(case):
    return cars.crops(case.shared, "pos")[: case.amount]


def write_folder(path, arrays):
    path.mkdir()
    for index, array in enumerate(arrays):
        Image.fromarray(array).save(path / f"{index}.png", compress_level=1)
