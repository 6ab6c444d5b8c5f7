"""The losses: sharp edges, closed boundaries and a constant embedding in each region.

Every target is the share of annotators who agree, so the outputs are probabilities of agreement.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .model import EMBEDDING_STRIDE, Outputs

WEIGHTS = {"pixel": 4.0, "crossing": 3.0, "near": 1.0, "far": 1.5, "teacher": 1.5, "drift": 1.0}
CROSSING_LENGTH = 8
FAR_CELLS = 256
# Pairs of cells count half as much at this distance, in cells.
FAR_HALF_WEIGHT = 24


def region_losses(outputs: Outputs, labels: np.ndarray, rng: np.random.Generator) -> dict:
    """The losses that need only label maps, given as batch x annotators x height x width."""
    logits, marked = outputs.edge_logits[:, 0], boundary_pixels(labels)
    cells = cell_labels(labels, rng)
    return {
        "pixel": functional.binary_cross_entropy_with_logits(logits, _share(marked)),
        "crossing": crossing_loss(logits, marked),
        "near": near_pair_loss(outputs.embedding, cells, rng),
        "far": far_pair_loss(outputs.embedding, cells, rng),
    }


def boundary_pixels(labels: np.ndarray) -> np.ndarray:
    """The pixels on both sides of each boundary, so that the ridge has no half-pixel shift."""
    marked = np.zeros(labels.shape, bool)
    across, down = labels[..., 1:] != labels[..., :-1], labels[..., 1:, :] != labels[..., :-1, :]
    marked[..., 1:] = across
    marked[..., :-1] |= across
    marked[..., 1:, :] |= down
    marked[..., :-1, :] |= down
    return marked


def cell_labels(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The labels at one of the four central pixels of each embedding cell."""
    for axis in (2, 3):
        centres = np.arange(0, labels.shape[axis], EMBEDDING_STRIDE) + rng.integers(1, 3)
        labels = labels.take(centres, axis, mode="clip")
    return labels


def crossing_loss(logits: Tensor, marked: np.ndarray) -> Tensor:
    """The strongest edge on a short row or column should tell whether a boundary crosses it.

    Annotators place one boundary a few pixels apart, which caps the per-pixel target. This loss
    forgives that, and punishes gaps.
    """
    total = 0
    for window in ((1, CROSSING_LENGTH), (CROSSING_LENGTH, 1)):
        strongest = functional.max_pool2d(logits, window)
        rows, columns = (
            count * side for count, side in zip(strongest.shape[1:], window, strict=True)
        )
        crossed = False
        for y, x in np.ndindex(window):
            crossed = crossed | marked[..., y : rows : window[0], x : columns : window[1]]
        total += functional.binary_cross_entropy_with_logits(strongest, _share(crossed))
    return total / 2


def near_pair_loss(embedding: Tensor, cells: np.ndarray, rng: np.random.Generator) -> Tensor:
    """The pair loss between each cell and those a few cells to its right and below."""
    total = 0
    for axis in (2, 3):
        gap = int(rng.integers(1, 7))
        count = cells.shape[axis] - gap
        difference = embedding.narrow(axis, gap, count) - embedding.narrow(axis, 0, count)
        same = cells.take(range(gap, gap + count), axis) == cells.take(range(count), axis)
        total += _pair_loss(difference.square().sum(1), _share(same)).mean()
    return total / 2


def drift_loss(embedding: Tensor, labels: np.ndarray, rng: np.random.Generator) -> Tensor:
    """The pair loss with no discount for distance, for scenes whose regions are beyond doubt."""
    return far_pair_loss(embedding, cell_labels(labels[:, :1], rng), rng, half_weight=np.inf)


def far_pair_loss(
    embedding: Tensor,
    cells: np.ndarray,
    rng: np.random.Generator,
    half_weight: float = FAR_HALF_WEIGHT,
) -> Tensor:
    """The pair loss between all pairs of a random set of cells."""
    rows, columns = cells.shape[2:]
    chosen = rng.choice(rows * columns, FAR_CELLS, replace=False)
    vectors = embedding.permute(0, 2, 3, 1).flatten(1, 2)[:, chosen]
    norms = vectors.square().sum(2)
    distances = torch.baddbmm(norms[:, :, None] + norms[:, None], vectors, vectors.mT, alpha=-2)
    ids = cells.reshape(*cells.shape[:2], -1).take(chosen, 2)
    places = torch.from_numpy(np.column_stack(np.divmod(chosen, columns))).float()
    weights = 1 / (1 + (torch.cdist(places, places) / half_weight) ** 2)
    weights.fill_diagonal_(0)
    losses = _pair_loss(distances.clamp(min=0), _share(ids[..., None] == ids[..., None, :]))
    return (losses.mean(0) * weights).sum() / weights.sum()


def _pair_loss(squared_distance: Tensor, together: Tensor) -> Tensor:
    """Cross-entropy where two cells share a region with probability exp(-distance^2 / 2).

    Within a region that is the negative log-likelihood of an isotropic Gaussian.
    """
    surprise = squared_distance / 2 + 2e-3
    return together * surprise - (1 - together) * torch.log(1 - torch.exp(-surprise))


def _share(votes: np.ndarray) -> Tensor:
    return torch.from_numpy(votes.view(np.uint8).sum(1, dtype=np.uint8)) / votes.shape[1]
