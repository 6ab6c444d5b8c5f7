"""Generated images, and the files that the manual's examples name."""

import csv
from pathlib import Path

import numpy as np
import rasterio
import zarr
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data, transform

from ddcore.scenes import draw_scene

SKY_GRASS_HOUSE = np.array([(120, 170, 235), (70, 140, 60), (180, 60, 50)])
HOUSE = np.array([(-24, 24), (-24, -4), (0, -26), (12, -15), (12, -25), (24, -25), (24, 24)])


def landscape(rng, height=60):
    """Sky (0) over a hill (1), with a house (2): the image and its classes."""
    width = height * 4 // 3
    rows, columns = np.indices((height, width)) / height
    hill = rows > rng.uniform(0.4, 0.6) + 0.08 * np.sin(4 * columns + rng.uniform(0, 6))
    canvas = Image.fromarray(hill.astype(np.uint8))
    centre = rng.uniform((0.3, 0.5), (1, 0.7))
    corners = height * (HOUSE * rng.uniform(0.005, 0.009) + centre)
    ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), 2)
    classes = np.asarray(canvas)
    colours = rng.normal(SKY_GRASS_HOUSE, 14)[classes] + 40 * (rows[..., None] - 0.5)
    return rng.normal(colours, 4).clip(0, 255).astype(np.uint8), classes


def house(rng, side):
    """A bright, crooked house on noise. It is in the middle unless there is room to spare."""
    canvas = Image.fromarray(rng.integers(70, 100, (side, side), np.uint8))
    corners = rng.normal(HOUSE, 1) + rng.uniform(36, side - 36, 2)
    ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), 190)
    return np.asarray(canvas)


def bent(rng, image, pixels):
    bends = transform.resize(rng.normal(0, pixels, (2, 3, 3)), (2, *image.shape))
    return transform.warp(image, np.indices(image.shape) + bends, mode="edge")


def digits(rng, values, side=48):
    """Each of `values` in Pillow's own font (Aileron, CC0), bent, slanted and of any weight."""
    font, images = ImageFont.load_default(3.2 * side), []
    for value in values:
        canvas = Image.new("L", (4 * side, 4 * side))
        style = {"anchor": "mm", "stroke_width": int(rng.integers(side // 12 + 1))}
        ImageDraw.Draw(canvas).text((2 * side, 2 * side), str(value), 255, font, **style)
        slanted = canvas.rotate(rng.normal(0, 6), Image.Resampling.BILINEAR).reduce(4)
        images.append(255 * bent(rng, np.asarray(slanted), side / 14))
    return np.array(images).astype(np.uint8)


def write_geotiff(path, rng, shape=(120, 160)):
    """Fields in four 16-bit bands, at 10 m a pixel, with nodata in one corner."""
    height, width = shape
    seeds = np.ones(shape, bool)
    seeds[tuple(rng.integers(0, shape, (height * width // 2400, 2)).T)] = False
    nearest = ndimage.distance_transform_edt(seeds, return_distances=False, return_indices=True)
    crops = rng.uniform((500, 900, 400, 1500), (2200, 2400, 1300, 4000), (*shape, 4))
    values = rng.normal(crops[tuple(nearest)], 120).clip(1).astype(np.uint16)
    values[np.indices(shape).sum(axis=0) < height / 2] = 0
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    layout = {"height": height, "width": width, "count": 4, "dtype": "uint16", "nodata": 0}
    with rasterio.open(path, "w", "GTiff", **place, **layout) as file:
        file.write(np.moveaxis(values, 2, 0))


def write_tracks(path, meet):
    """Two people walk up to each other and chat."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["frame", "id", "x", "y", "w", "h", "action", "activity"])
        for frame in range(80):
            gap = 15 + 4 * max(meet - frame, 0)
            labels = ("stand", "chat") if frame >= meet else ("walk", "")
            for name, x in (("A", 500 - gap), ("B", 500 + gap)):
                writer.writerow([frame, name, x, 100, 20, 50, *labels])


def write_samples(folder):
    """Everything that an example may read without making it first."""
    rng = np.random.default_rng(0)
    photo = data.coffee()[::2, ::2]
    strokes = np.zeros((*photo.shape[:2], 4), np.uint8)
    strokes[50:135, 140:144], strokes[20:150, 15:19] = (0, 128, 0, 255), (255, 0, 0, 255)
    pictures = {"photo.jpg": photo, "strokes.png": strokes}
    pictures["scans/a.tif"] = draw_scene("mean", 128, 3)[0]
    for name in "ab":
        image, classes = landscape(rng)
        pictures |= {f"images/{name}.jpg": image, f"labels/{name}.png": classes}
        pictures[f"masks/{name}.png"] = np.uint8(255) * (classes == 2)
        pictures[f"photos/{name}.jpg"] = landscape(rng)[0]
    pictures |= {f"crops/{index}.png": house(rng, 72) for index in range(8)}
    pictures |= {f"streets/{index}.png": house(rng, 110) for index in range(3)}
    for name, picture in pictures.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Image.fromarray(picture).save(Path(folder, name))
    write_geotiff(Path(folder, "scene.tif"), rng)
    zarr.save_array(str(Path(folder, "scan.zarr")), photo)
    Path(folder, "labelled").mkdir()
    for name, meet in {"labelled/a.csv": 30, "labelled/b.csv": 45, "monday.csv": 40}.items():
        write_tracks(Path(folder, name), meet)
