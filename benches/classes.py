"""The classifier of part templates, beside whole templates, AdaBoost and HOG with a linear SVM."""

import cv2
import numpy as np
from sklearn.svm import LinearSVC

from benches import crops
from benches.clustering import hog
from benches.report import table, timed
from ddcore.templates import Classifier
from ddcore.templates._maps import filter_greys, read_greys
from ddcore.templates._template import best_matches, shared_sketch

SIZE = (96, 96)
SEEDS = 3
DRAWS = 12
FEW = 5
# The sides of the image and of a cell, and whether to add mirror images: the best of a small grid,
# by cross-validation on each train part.
HOG_SETTINGS = {"animal faces": (96, 8, True), "digits": (56, 14, False)}


def max1_maps(images):
    return filter_greys(read_greys(images), SIZE)


class WholeTemplates:
    """One template a class; the highest log-likelihood ratio wins."""

    def fit(self, images, classes):
        maps = np.array(max1_maps(images))
        self.templates = [shared_sketch(maps[classes == k], 50) for k in np.unique(classes)]
        return self

    def predict(self, images):
        return best_matches(self.templates, max1_maps(images), (2, 2))[0].argmax(axis=1)


class AdaBoost:
    """Thresholds on single MAX1 values, at every other cell, for each class against the rest."""

    ROUNDS = 200
    QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)

    def values(self, images):
        return np.array([maps.max1()[:, ::2, ::2].ravel() for maps in max1_maps(images)])

    def fit(self, images, classes):
        values = self.values(images)
        thresholds = np.quantile(values, self.QUANTILES, axis=0)
        stumps = np.where(values[:, None] > thresholds, *np.float32([1, -1]))
        stumps = stumps.reshape(len(values), -1)
        signs = np.where(classes == np.unique(classes)[:, None], *np.float32([1, -1]))
        # A class and the rest start with equal weights.
        weights = 1 / (signs.shape[1] + signs * signs.sum(axis=1, keepdims=True))
        chosen, votes = [], []
        for _ in range(self.ROUNDS):
            weights /= weights.sum(axis=1, keepdims=True)
            edges = (weights * signs) @ stumps
            best = np.abs(edges).argmax(axis=1)
            vote = np.arctanh(edges[np.arange(len(best)), best].clip(-0.98, 0.98))
            weights *= np.exp(-vote[:, None] * signs * stumps[:, best].T)
            chosen.append(best)
            votes.append(vote)
        self.places, self.thresholds = np.mod(chosen, values.shape[1]), thresholds.ravel()[chosen]
        self.votes = np.array(votes)
        return self

    def predict(self, images):
        above = self.values(images)[:, self.places] > self.thresholds
        return np.where(above, self.votes, -self.votes).sum(axis=1).argmax(axis=1)


class HogSvm:
    def __init__(self, side, cell, mirror):
        self.sides, self.mirror = (side, cell), mirror

    def fit(self, images, classes):
        if self.mirror:
            images, classes = [*images, *(cv2.flip(i, 1) for i in images)], np.tile(classes, 2)
        self.svm = LinearSVC(random_state=0).fit(hog(images, *self.sides), classes)
        return self

    def predict(self, images):
        return self.svm.predict(hog(images, *self.sides))


def contenders(name, brief):
    """How to make each model from a seed, and whether the seed matters."""
    side, cell, mirror = HOG_SETTINGS[name]
    yield "`Classifier`", (lambda seed: Classifier(rng=seed)), True
    if not mirror:
        yield "`Classifier(mirror=False)`", (lambda seed: Classifier(mirror=False, rng=seed)), True
    if not brief:
        yield "one whole template a class", (lambda _: WholeTemplates()), False
        yield "AdaBoost on MAX1", (lambda _: AdaBoost()), False
    yield "HOG, linear SVM", (lambda _: HogSvm(side, cell, False)), False
    if mirror:
        yield "HOG, linear SVM, with mirror images", (lambda _: HogSvm(side, cell, True)), False


def few(train, seed):
    """`FEW` images of each class."""
    (images, classes), rng = train, np.random.default_rng(seed)
    members = [np.flatnonzero(classes == k) for k in np.unique(classes)]
    chosen = np.concatenate([rng.choice(own, FEW, replace=False) for own in members])
    return [images[index] for index in chosen], classes[chosen]


def trial(model, train, test):
    """The accuracy in percent, the seconds to fit and the milliseconds to predict an image."""
    _, fitting = timed(model.fit, *train)
    found, predicting = timed(model.predict, test[0])
    return 100 * np.mean(found == test[1]), fitting / 1e3, predicting / len(found)


def compare(name, train, test, seeds=SEEDS, draws=DRAWS, brief=False):
    rows = []
    for label, make, seeded in contenders(name, brief):
        full = np.array([trial(make(seed), train, test) for seed in range(seeds if seeded else 1)])
        scarce = [trial(make(0), few(train, draw), test)[0] for draw in range(draws)]
        _, fitting, predicting = np.median(full, axis=0)
        others = f" ({full[:, 0].min():.1f} to {full[:, 0].max():.1f})" * (len(full) > 1)
        spread = f"{np.mean(scarce):.1f} ± {np.std(scarce, ddof=1):.1f}"
        rows.append(
            (label, f"{full[0, 0]:.1f}{others}", spread, f"{fitting:.2f}", f"{predicting:.2f}")
        )
    header = [
        "",
        f"% right from {len(train[1])} images" + f" ({seeds} seeds)" * (seeds > 1),
        f"from {FEW} a class ({draws} draws)",
        "fit, s",
        "predict, ms an image",
    ]
    table(f"Classes of {len(test[1])} {name}", header, rows)


def beside_peers(shared, brief=False):
    faces = crops.faces(shared, "train"), crops.faces(shared, "test")
    compare("animal faces", *faces, seeds=1 if brief else SEEDS, brief=brief)
    if not brief:
        images, classes = crops.digits("test")
        compare("digits", crops.digits("train"), (images[::8], classes[::8]), seeds=1, draws=5)
