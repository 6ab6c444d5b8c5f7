"""`FigureGround` on the Weizmann horses, beside its own parts and scikit-image."""

from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import ddcore
from benches import data, peers
from benches.choosing import gain
from benches.report import table, timed
from ddcore.graphical import FigureGround
from ddcore.graphical._figure.weights import core_model

# Fold i tests on every fifth image from the i-th. The last chose the design, and is left out.
FOLDS = 4
OURS = "`FigureGround`"


def some_pixels(image, mask):
    return peers.pixel_features(image)[::47].copy(), mask.ravel()[::47]


def boosted_trees(samples):
    rows, classes = map(np.concatenate, zip(*samples, strict=True))
    trees = HistGradientBoostingClassifier(random_state=0).fit(rows, classes)
    return partial(peers.pixel_labels, trees)


def classifier_alone(model, image):
    """With the same last step at the pixels, so that only the graph is missing."""
    figure = model._figure(image)
    measured = figure.measure(core_model(model._fitted()))
    return figure.paint(measured.argmax(axis=1).astype(np.uint32)) == 1


def accuracy(shared, brief=False):
    (images, masks), scores = data.horses(shared), {}
    errors, powers, times = [], [], []
    samples = [] if brief else list(map(some_pixels, images, masks))
    for fold in range(FOLDS):
        train, some, tests = data.fold(images, masks, fold, few=10)
        model = FigureGround().fit(*train)
        powers.append([fold, *(f"{power:.2f}" for power in model._fitted()["powers"])])
        methods = {
            OURS: model.predict,
            "its region classifier alone": partial(classifier_alone, model),
        }
        if not brief:
            few = FigureGround().fit(*some)
            methods |= {
                "from 10 images": few.predict,
                "that one's region classifier alone": partial(classifier_alone, few),
                "scikit-image features, boosted trees": boosted_trees(
                    each for index, each in enumerate(samples) if index % 5 != fold
                ),
            }
        for image, mask in zip(*tests, strict=True):
            times.append([timed(call, image)[1] for call in (model.predict, ddcore.segment)])
            for name, method in methods.items():
                own = method(image)
                overlap = (own & mask).sum() / (own | mask).sum()
                scores.setdefault(name, []).append([100 * np.mean(own == mask), overlap])
            shares = model.predict_proba(image).ravel()
            bins = np.minimum(10 * shares, 9).astype(int)
            errors.append(np.bincount(bins, shares - mask.ravel(), 10) / mask.size)

    scores = {name: np.transpose(each) for name, each in scores.items()}
    rows = [
        [
            name,
            f"{own.mean():.2f}",
            gain(own, scores[OURS][0], digits=2) * (name != OURS),
            f"{overlap.mean():.3f}",
        ]
        for name, (own, overlap) in scores.items()
    ]
    header = ["", "pixels, %", f"over {OURS}", "IoU"]
    table(f"{len(errors)} horses in {FOLDS} folds", header, rows)
    error = np.abs(np.mean(errors, axis=0)).sum()
    table("`predict_proba`", ["calibration error in ten bins"], [[f"{error:.4f}"]])
    table("Fitted powers", ["fold", "regions", "neighbours", "edges", "vertices"], powers)
    ours, theirs = np.transpose(times)
    row = [f"{np.median(each):.2f}" for each in (ours, theirs, ours / theirs)]
    table("Time for a horse", ["`predict`, ms", "`segment`, ms", "ratio"], [row])
