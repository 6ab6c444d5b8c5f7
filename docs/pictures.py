"""Redraw docs/pictures from scikit-image's CC0 and public-domain photographs.

python docs/pictures.py
"""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data, img_as_ubyte, segmentation

import ddcore

FOLDER = Path(__file__).parent / "pictures"
GAP = 6


def resized(array, height, method=Image.Resampling.LANCZOS):
    width = round(array.shape[1] * height / array.shape[0])
    return np.asarray(Image.fromarray(array).resize((width, height), method))


def outlined(photo, found, height):
    """Boundaries are drawn after resizing, so that they stay crisp."""
    labels = resized(found.labels, height, Image.Resampling.NEAREST)
    return img_as_ubyte(segmentation.mark_boundaries(resized(photo, height), labels, mode="thick"))


def explained(found, height):
    values = np.atleast_3d(found.reconstruction()).clip(0, 255) * np.ones(3)
    return resized(values.astype(np.uint8), height)


def save(name, rows):
    def tile(picture):
        return np.pad(picture, [(0, GAP), (0, GAP), (0, 0)], constant_values=255)

    sheet = np.vstack([np.hstack([tile(picture) for picture in row]) for row in rows])
    Image.fromarray(sheet[:-GAP, :-GAP]).save(FOLDER / name, quality=88)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    photos = [data.astronaut(), data.coffee(), data.camera()]
    pairs = [(photo, ddcore.segment(photo)) for photo in photos]
    save(
        "results.jpg",
        [[outlined(*pair, 400) for pair in pairs], [explained(found, 400) for _, found in pairs]],
    )
    save(
        "scales.jpg",
        [[explained(ddcore.segment(photos[0], scale=scale), 380) for scale in (2, 1, 0.4, 0.1)]],
    )
    Image.fromarray(ddcore.explore(photos[1]).figure()).save(FOLDER / "explore.jpg", quality=88)
