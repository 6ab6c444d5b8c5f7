"""Training batches: augmented crops of photographs, then generated scenes."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from .data import Photograph, normalise
from .model import FEATURE_STRIDE
from .synthetic import Scenes

ANNOTATORS = 5
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Height, width, photographs and scenes. Sides are odd at some strides and even at others, so that
# every way in which a border can meet the cells is learned.
LAYOUTS = (
    (257, 257, 8, 2),
    (225, 289, 8, 2),
    (256, 256, 8, 2),
    (289, 321, 6, 1),
    (200, 300, 8, 2),
    (270, 235, 8, 2),
    (160, 176, 15, 6),
)
# The last phase adds views as large as real input, across which the embedding must not drift.
LATE_LAYOUTS = (
    *LAYOUTS[2:],
    (321, 417, 4, 1),
    (417, 321, 4, 1),
    (321, 481, 3, 2),
    (384, 384, 3, 2),
    (448, 512, 1, 2),
)


class Batch(NamedTuple):
    """Images with their targets. `teacher` covers the photographs, which come first."""

    images: torch.Tensor  # batch x RGB x height x width
    labels: np.ndarray  # batch x annotators x height x width
    teacher: torch.Tensor  # photographs x depth x rows x columns


class Batches:
    """An endless source of batches."""

    def __init__(self, photographs: list[Photograph], teacher: list[torch.Tensor], seed: int):
        self.photographs, self.teacher = photographs, teacher
        self.rng = np.random.default_rng(seed)
        self.scenes = Scenes(self.rng)

    def draw(self, layouts: tuple) -> Batch:
        """A batch in one of the layouts."""
        height, width, photographs, scenes = layouts[self.rng.integers(len(layouts))]
        images = np.empty((photographs + scenes, height, width, 3), np.float32)
        labels = np.empty((len(images), ANNOTATORS, height, width), np.uint8)
        teacher = []
        for slot, index in enumerate(self.rng.choice(len(self.photographs), photographs, False)):
            pixels, labels[slot], features = self._crop(index, height, width)
            if self.rng.random() < 0.2:
                pixels = self._paste(pixels, labels[slot], features)
            images[slot] = self._degrade(self._recolour(self._frame(pixels)))
            teacher.append(features)
        for slot in range(photographs, len(images)):
            images[slot], labels[slot] = self.scenes.draw((height, width))
        return Batch(torch.from_numpy(images).permute(0, 3, 1, 2), labels, torch.cat(teacher))

    def _crop(self, index, height, width):
        photograph = self.photographs[index]
        extent = np.array(photograph.pixels.shape[1::-1])
        to_source = self._view(extent, np.array([width, height]))

        def warp(plane, interpolation):
            flags = interpolation | cv2.WARP_INVERSE_MAP
            size = (width, height)
            return cv2.warpAffine(plane, to_source, size, None, flags, cv2.BORDER_REFLECT)

        annotators = np.resize(self.rng.permutation(len(photograph.labels)), ANNOTATORS)
        labels = [warp(photograph.labels[annotator], cv2.INTER_NEAREST) for annotator in annotators]
        centres = np.mgrid[:height:FEATURE_STRIDE, :width:FEATURE_STRIDE][::-1].transpose(1, 2, 0)
        centres = (centres + (FEATURE_STRIDE - 1) / 2) @ to_source[:, :2].T + to_source[:, 2]
        grid = torch.from_numpy((2 * centres + 1) / extent - 1).float()[None]
        features = functional.grid_sample(
            self.teacher[index][None], grid, padding_mode="reflection", align_corners=False
        )
        return warp(photograph.pixels, cv2.INTER_LINEAR), labels, features

    def _paste(self, pixels, labels, features):
        """Lay a region of another photograph over a crop, so that it meets new surroundings."""
        index = self.rng.integers(len(self.photographs))
        new_pixels, new_labels, new_features = self._crop(index, *pixels.shape[:2])
        shares = np.bincount(new_labels[0].ravel()) / new_labels[0].size
        candidates = np.flatnonzero((shares > 0.03) & (shares < 0.5))
        if not candidates.size:
            return pixels
        mask = new_labels[0] == self.rng.choice(candidates)
        np.copyto(labels, 255 - np.stack(new_labels), where=mask)
        cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), self.rng.uniform(0.4, 1.0))
        cells = cv2.resize(cover, features.shape[:1:-1], interpolation=cv2.INTER_AREA)
        features.lerp_(new_features, torch.from_numpy(cells))
        return cv2.blendLinear(new_pixels, pixels, cover, 1 - cover)

    def _frame(self, pixels):
        """Scans often end in a thin dark or bright line, which is no region."""
        for turn in np.flatnonzero(self.rng.random(4) < 0.1):
            line = np.rot90(pixels, turn)[: self.rng.integers(1, 4)]
            strength = self.rng.uniform(0.2, 1)
            line[:] = (1 - strength) * line + strength * 255 * (self.rng.random() < 0.3)
        return pixels

    def _view(self, extent, size):
        """An affine map from a crop's (x, y) to the photograph's. Most views stay upright."""
        rng = self.rng
        angle = rng.normal(0, 0.2) * (rng.random() < 0.5)
        angle += rng.integers(4) * np.pi / 2 * (rng.random() < 0.3)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        zoom = np.exp(rng.uniform(np.log(0.6), np.log(1.45)) + rng.normal(0, 0.08, 2))
        linear = rotation * [rng.choice([-1, 1]), 1] / zoom
        if rng.random() < 0.15:  # Interpolation softens, and real input is as sharp as the source.
            linear = np.diag([rng.choice([-1.0, 1.0]), 1.0])
        slack = np.maximum(extent - abs(linear) @ size, 0) / 2
        centre = (extent - 1) / 2 + slack * rng.uniform(-1.3, 1.3, 2).clip(-1, 1)
        return np.column_stack([linear, np.rint(centre - linear @ (size - 1) / 2)])

    def _recolour(self, pixels):
        rng = self.rng
        grey = rng.random() < 0.25
        if grey:
            weights = LUMA * np.exp(rng.normal(0, 0.3, 3))
            matrix = np.tile(weights / weights.sum(), (3, 1))
        else:
            saturation = np.exp(rng.normal(0, 0.3))
            matrix = saturation * np.eye(3) + (1 - saturation) * LUMA
            hue = rng.uniform(-np.pi, np.pi) if rng.random() < 0.2 else rng.normal(0, 0.15)
            matrix = cv2.Rodrigues(np.full(3, hue / np.sqrt(3)))[0] @ matrix
            matrix *= np.exp(rng.normal(0, 0.06, (3, 1)))
        curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
        image = cv2.LUT(cv2.transform(pixels, matrix), curve.astype(np.float32))
        if rng.random() < 0.6:
            image = normalise(image, grey=grey)
        if rng.random() < 0.25:
            gain = rng.uniform(0.25, 1)
            image = image * gain + (1 - gain) * rng.random() * (rng.random() < 0.5)
        return image[..., :1] if grey else image

    def _degrade(self, image):
        rng, shape = self.rng, image.shape
        if rng.random() < 0.12:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.5)).reshape(shape)
        if rng.random() < 0.15:
            image = image + rng.uniform(0, 0.25) ** 2 * rng.standard_normal(shape, np.float32)
        image = image.clip(0, 1)
        if rng.random() < 0.12:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))]
            _, encoded = cv2.imencode(".jpg", np.rint(image * 255).astype(np.uint8), quality)
            image = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED).reshape(shape) / np.float32(255)
        return image
