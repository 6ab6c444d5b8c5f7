"""Segmentation from the strokes of Gulshan et al., beside GrabCut."""

import cv2
import numpy as np
from PIL import Image

import ddcore
from benches import peers
from benches.choosing import by_rank, by_risk, gain, risk_choices
from benches.report import table, timed
from ddcore.interactive import Canvas

# The network was trained on these.
SEEN = {"153093", "209070", "271008", "326038", "65019"}
IGNORED = 128
# The length of the list and the re-ranker's setting were fixed on simulated strokes.
CHOICES, REGULARIZATION = 24, 10


def cases(shared):
    folder = shared / "data" / "scribbles"
    for path in sorted((folder / "images").iterdir()):
        if path.stem not in SEEN:
            planes = (
                Image.open(folder / kind / f"{path.stem}.png") for kind in ("markers", "truth")
            )
            yield ddcore.read_image(path), *map(np.array, planes)


def iou(found, truth):
    found, wanted = found[truth != IGNORED], truth[truth != IGNORED] == 255
    return np.sum(found & wanted) / np.sum(found | wanted)


def corrected(markers, found, truth):
    """The markers with a further stroke, in the middle of the largest error."""
    wrong = (found != (truth == 255)) & (truth != IGNORED)
    depth = cv2.distanceTransform(np.pad(wrong, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    reach, label = int(0.7 * depth.max()), 1 if truth[row, column] == 255 else 2
    markers = markers.copy()
    markers[row, max(column - reach, 0) : column + reach + 1] = label
    return markers


def accuracy(shared):
    results, scores, rows = [], [], {"MAP": []}
    for image, markers, truth in cases(shared):
        canvas = Canvas(image)
        results.append(canvas.solve(markers, k=CHOICES))
        scores.append(np.array([iou(labels == 1, truth) for labels in results[-1].alternatives]))
        left, top, width, height = cv2.boundingRect((truth == 255).view(np.uint8))
        found = {
            "MAP": results[-1].labels,
            "classic cues": ddcore.interactive.segment(image, markers, cues="classic").labels,
            "a tight box and no strokes": canvas.solve(
                box=(top, left, top + height, left + width)
            ).labels,
        }
        six = canvas.solve(markers, k=6).alternatives
        rows.setdefault("best of six", []).append(max(iou(labels == 1, truth) for labels in six))
        labels = results[-1].labels
        for count in range(1, 6):
            markers = corrected(markers, labels == 1, truth)
            labels = canvas.solve(markers).labels
            if count in (1, 5):
                found[f"after corrections: {count}"] = labels
        for name, labels in found.items():
            rows.setdefault(name, []).append(iou(labels == 1, truth))
    rows[f"best of {CHOICES}"] = [own.max() for own in scores]
    heats = (0.1, 0.3, 1, 3)
    rows["minimum Bayes risk"] = by_risk(
        risk_choices(results, heats, loss="iou", background=2), scores
    )
    rows["re-ranked"] = by_rank([result.features for result in results], scores, REGULARIZATION)

    def row(name, values):
        return [name, f"{np.mean(values):.3f}", gain(values, rows["MAP"])]

    header = ["", "mean IoU", "over MAP (95% interval)"]
    table(f"Strokes on {len(scores)} images", header, [row(*item) for item in rows.items()])


def speed(shared):
    def first(image, markers):
        canvas = Canvas(image)
        return canvas, canvas.solve(markers).labels

    times, scores = [], []
    for image, markers, truth in cases(shared):
        found, peer = timed(peers.grabcut, image, markers)
        (canvas, labels), ours = timed(first, image, markers)
        markers = corrected(markers, labels == 1, truth)
        times.append(
            [peer, ours, timed(canvas.solve, markers)[1], timed(canvas.solve, markers, 6)[1]]
        )
        scores.append(iou(found, truth))
    names = [
        f"GrabCut (IoU {np.mean(scores):.3f})",
        "first answer",
        "a further stroke",
        "six answers to it",
    ]
    times = np.array(times)
    rows = [
        [name, f"{np.median(own):.1f}", *(f"{np.median(times[:, i] / own):.1f}" for i in (0, 1))]
        for name, own in zip(names, times.T, strict=True)
    ]
    table(
        "Time for strokes", ["", "ms", "times faster than GrabCut", "than the first answer"], rows
    )
