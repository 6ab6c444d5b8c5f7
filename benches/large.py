"""Twelve megapixels: time, memory, agreement with the small image, and boundary error."""

import cv2
import numpy as np
from scipy import ndimage

import ddcore
from benches import data, peers
from benches.report import in_new_process, table, timed, watch_memory
from ddcore.scenes import draw_scene

ZOOM = 8.8  # 481 x 321 becomes 12 megapixels.
PHOTOGRAPHS = 20


def enlarged(image, seed=0):
    """A photograph at 12 megapixels, with a camera's noise of two levels."""
    large = cv2.resize(image, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    noise = np.empty(large.shape, np.int16)
    cv2.setRNGSeed(seed)
    cv2.randn(noise, (0, 0, 0), (2, 2, 2))
    return cv2.add(large, noise, dtype=cv2.CV_8U)


def cost(name, image):
    """The time and the peak memory of a first call, in a fresh process. Linux only."""
    method = {"ddcore": ddcore.segment, "OpenCV graph segmentation": peers.opencv_graph}[name]
    grown = watch_memory()
    _, ms = timed(method, image)
    return ms, grown() / image[..., 0].size


def boundary(labels):
    return (labels != np.roll(labels, 1, 0))[1:, 1:] | (labels != np.roll(labels, 1, 1))[1:, 1:]


def boundary_error(labels, truth):
    """The mean distance from either boundary to the other, in pixels."""
    ours, theirs = boundary(labels), boundary(truth)
    pairs = ((ours, theirs), (theirs, ours))
    return np.mean([ndimage.distance_transform_edt(~to)[start].mean() for start, to in pairs])


def twelve_megapixels(shared, brief=False):
    images = data.validation(shared)[0][:: 100 // PHOTOGRAPHS]
    names = ("ddcore", "OpenCV graph segmentation")
    some = list(map(enlarged, images[: 1 if brief else 3]))
    costs = [
        np.median([in_new_process(cost, name, each) for each in some], axis=0) for name in names
    ]
    rows = [
        [name, f"{ms:.0f}", f"{ms / costs[1][0]:.3f}", f"{size:.1f}"]
        for name, (ms, size) in zip(names, costs, strict=True)
    ]
    table("A 12-megapixel photograph", ["", "ms", "÷ graph", "peak bytes a pixel"], rows)

    def agreement(image):
        small = ddcore.segment(image).labels
        large = cv2.resize(
            ddcore.segment(enlarged(image)).labels,
            small.shape[::-1],
            interpolation=cv2.INTER_NEAREST_EXACT,
        )
        return np.mean(
            [ddcore.metrics.covering(large, small), ddcore.metrics.covering(small, large)]
        )

    coverings = [agreement(image) for image in images]
    table(
        "Covering between 0.15 and 12 megapixels",
        ["mean", "worst"],
        [[f"{np.mean(coverings):.3f}", f"{min(coverings):.2f}"]],
    )

    rows = []
    for kind in ("mean", "shading"):
        drawn = (
            draw_scene(kind, (3000, 4000), 3 + seed, bool(seed % 2), 20 + seed) for seed in range(4)
        )
        errors = [boundary_error(ddcore.segment(image).labels, truth) for image, truth in drawn]
        rows.append([kind, f"{np.mean(errors):.2f}", f"{max(errors):.2f}"])
    table(
        "Boundary error on 12-megapixel scenes, in pixels",
        ["regions differ in", "mean", "worst"],
        rows,
    )
