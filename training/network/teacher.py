"""DINOv2 features of the training photographs, for the network to imitate."""

import cv2
import numpy as np
import torch

from .data import Photograph
from .model import IMAGENET_MEAN, IMAGENET_STD, TEACHER_DEPTH

TEACHER = "facebook/dinov2-small"
PATCH = 14
# Images are enlarged so that a patch covers this many of their pixels.
CELL = 10


@torch.no_grad()
def teacher_features(photographs: list[Photograph]) -> list[torch.Tensor]:
    """One depth x rows x columns map per photograph, in principal components of unit mean power."""
    from transformers import AutoModel  # Slow to import, and unused once the maps are cached.

    teacher = AutoModel.from_pretrained(TEACHER).eval()
    maps = []
    for photograph in photographs:
        rows, columns = (side // CELL for side in photograph.pixels.shape[:2])
        size = (columns * PATCH, rows * PATCH)
        image = cv2.resize(photograph.pixels, size, interpolation=cv2.INTER_CUBIC)
        image = ((image / 255 - IMAGENET_MEAN) / IMAGENET_STD).astype(np.float32)
        with torch.autocast("cpu", torch.bfloat16):
            tokens = teacher(torch.from_numpy(image).permute(2, 0, 1)[None]).last_hidden_state
        maps.append(tokens[0, 1:].float().reshape(rows, columns, -1))
    tokens = torch.cat([features.flatten(0, 1) for features in maps])
    mean = tokens.mean(0)
    variances, axes = torch.linalg.eigh(torch.cov(tokens.T))
    projection = axes[:, -TEACHER_DEPTH:] / variances[-TEACHER_DEPTH:].mean().sqrt()
    return [((features - mean) @ projection).permute(2, 0, 1) for features in maps]
