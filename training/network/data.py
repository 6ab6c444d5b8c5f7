"""BSDS500 on disk, and the split of its training images."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.io import loadmat


class Photograph(NamedTuple):
    """An image with its human segmentations."""

    name: str
    pixels: np.ndarray  # height x width x RGB, uint8
    labels: np.ndarray  # annotators x height x width, uint8


def split_ids(folder: Path) -> tuple[list[str], list[str]]:
    """The ids in bsds500/train that the network learns from, and those it never sees.

    Ids are sorted as text. Whatever is fitted to the network's outputs belongs on the second
    list, because the network has partly memorised the first.
    """
    ids = sorted(path.stem for path in (folder / "images").glob("*.jpg"))
    if not ids:
        raise FileNotFoundError(f"no images/*.jpg under {folder}: pass BSDS500's train folder")
    held_out = [name for index, name in enumerate(ids) if index % 20 in (0, 7, 14)]
    return [name for name in ids if name not in held_out], held_out


def load(folder: Path, name: str) -> Photograph:
    """Read one image of a BSDS500 split."""
    pixels = cv2.imread(str(folder / "images" / f"{name}.jpg"), cv2.IMREAD_COLOR_RGB)
    cells = loadmat(folder / "groundTruth" / f"{name}.mat")["groundTruth"][0]
    labels = np.stack([cell["Segmentation"][0, 0] for cell in cells])
    return Photograph(name, pixels, labels.astype(np.uint8, casting="same_value", order="C"))


def normalise(image: np.ndarray, *, grey: bool) -> np.ndarray:
    """Bring a float image to the network's input range: white at 1, and a grey one's black at 0."""
    low, high = np.quantile(image[::4, ::4], [0.005, 0.995]).tolist()
    black = low if grey else 0.0
    if high - black > 1e-3:
        image = (image - black) / (high - black)
    return image.clip(0, 1)
