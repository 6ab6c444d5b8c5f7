"""Redraw docs/pictures from scikit-image's CC0 and public-domain photographs.

python docs/pictures.py
"""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import ddcore

FOLDER = Path(__file__).parent / "pictures"
GAP = 6


def save(name, rows, height):
    """Lays out rows of pictures at one height, with white gaps."""

    def tile(picture):
        width = round(picture.shape[1] * height / picture.shape[0])
        small = Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS)
        return np.pad(small, [(0, GAP), (0, GAP), (0, 0)], constant_values=255)

    sheet = np.vstack([np.hstack([tile(picture) for picture in row]) for row in rows])
    Image.fromarray(sheet[:-GAP, :-GAP]).save(FOLDER / name, quality=88)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    found = [
        ddcore.segment(photo()) for photo in (data.astronaut, data.coffee, data.camera, data.rocket)
    ]
    explained = [np.atleast_3d(each.reconstruction()).clip(0, 255) * np.ones(3) for each in found]
    save(
        "results.jpg",
        [[each.overlay() for each in found], [each.astype(np.uint8) for each in explained]],
        300,
    )
    save(
        "scales.jpg",
        [[ddcore.segment(data.astronaut(), scale=scale).overlay() for scale in (2, 1, 0.4, 0.1)]],
        380,
    )
    Image.fromarray(ddcore.explore(data.coffee(), k=4).figure()).save(
        FOLDER / "explore.jpg", quality=88
    )
