"""`SceneLabeler` on the Stanford scenes, beside the paper's baselines and scikit-image."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benches import data, peers
from benches.choosing import by_rank, by_risk, gain, risk_choices
from benches.report import in_new_process, status_bytes, table, timed
from ddcore.scene import SceneLabeler

CLASSES = 8
# Fold i tests on every fifth image from the i-th. Those from the fifth on chose the constants.
FOLDS = 4
BASELINES = {
    "intersection": "intersection of segmentations",
    "segmentation": "lowest-energy segmentation",
    "greedy": "greedy single-region moves",
}
OURS = "region selection"


def hits(found, truth):
    """The pixels of each class that are right."""
    return np.bincount(truth[found == truth], minlength=CLASSES)


def assess(labeler, few, image, truth):
    """Without `few`, a labeller from 20 images, there is no list of ten either."""
    scene, model = labeler._scene(image), labeler._model()
    found = {name: scene.label(model, method, 1)[0] for method, name in BASELINES.items()}
    energies = {name: each["energy"] for name, each in found.items()}
    by_atom = {"atoms alone": scene.label_atoms(model)} | {
        n: f["classes"] for n, f in found.items()
    }
    labels = {name: labeler._painted(scene, classes) for name, classes in by_atom.items()}
    ten = labeler.alternatives(image, 10 if few else 1)
    labels[OURS] = ten.labels
    if few:
        labels["from 20 training images"] = few.predict(image)
    known = truth < CLASSES
    return {
        "hits": {name: hits(each, truth) for name, each in labels.items()},
        "energies": energies | {OURS: ten.energies[0]},
        "scores": np.array([np.mean(each[known] == truth[known]) for each in ten.alternatives]),
        "features": ten.features,
        "choices": risk_choices([ten], (0.01, 0.03, 0.1, 0.3))[0],
        "pixels": np.bincount(truth[known], minlength=CLASSES),
    }


def alone(examples):
    """A fitted labeller that predicts on one thread."""
    labeler = SceneLabeler().fit(*examples)
    labeler.workers = 1
    return labeler


def accuracy(shared, brief=False):
    (images, truths), results = data.stanford(shared), []
    for fold in range(FOLDS):
        train, some, tests = data.fold(images, truths, fold, few=20)
        labeler, few = alone(train), None if brief else alone(some)
        with ThreadPoolExecutor(2) as pool:
            results += pool.map(partial(assess, labeler, few), *tests)

    column = defaultdict(list)
    for result in results:
        for name, value in result.items():
            column[name].append(value)
    pixels, scores = np.array(column["pixels"]), column["scores"]
    sizes = pixels.sum(axis=1)
    right = {name: np.array([each[name] for each in column["hits"]]) for name in column["hits"][0]}
    shares = {name: each.sum(axis=1) / sizes for name, each in right.items()}
    if not brief:
        shares["best of ten"] = [own.max() for own in scores]
        shares["minimum Bayes risk"] = by_risk(column["choices"], scores)
        shares["re-ranked"] = by_rank(column["features"], scores, 10)
    energies = {name: [each[name] for each in column["energies"]] for name in column["energies"][0]}

    def row(name):
        percent, ours = 100 * np.array(shares[name]), 100 * shares[OURS]
        return [
            name,
            f"{np.average(percent, weights=sizes):.2f}",
            gain(percent, ours, sizes, 2) * (name != OURS),
            f"{100 * np.mean(right[name].sum(0) / pixels.sum(0)):.1f}" if name in right else "",
            f"{np.mean(energies[name]):.4f}" if name in energies else "",
            gain(energies[name], energies[OURS], digits=4) if name in BASELINES.values() else "",
        ]

    header = [
        "",
        "pixels, %",
        "over region selection",
        "class mean, %",
        "energy",
        "over region selection",
    ]
    table(f"{len(results)} scenes in {FOLDS} folds", header, map(row, shares))


def cost_of_fit(shared):
    """In a fresh process, reading included. Linux only."""
    labeler, ms = timed(lambda: SceneLabeler().fit(*data.stanford(shared)))
    return labeler, ms, status_bytes("VmHWM")


def speed(shared):
    labeler, ms, peak = in_new_process(cost_of_fit, shared)
    table("Fitting on all scenes", ["s", "peak GB"], [[f"{ms / 1e3:.0f}", f"{peak / 1e9:.2f}"]])

    images, truths = data.stanford(shared)
    forest = peers.grow_forest(images[::30], truths[::30])
    methods = {
        "scikit-image with a forest": lambda image: peers.pixel_labels(forest, image),
        "`predict`": labeler.predict,
        "ten alternatives": lambda image: labeler.alternatives(image, 10),
    }
    tests = [image for image in images if image.shape[:2] == (240, 320)][::25]
    times = np.array([[timed(method, image)[1] for method in methods.values()] for image in tests])
    rows = [
        [name, f"{np.median(own):.0f}", f"{np.median(times[:, 0] / own):.1f}"]
        for name, own in zip(methods, times.T, strict=True)
    ]
    table("Labelling 320 x 240 pixels", ["", "ms", "times faster"], rows)
