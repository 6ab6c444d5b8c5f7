"""Mixtures of templates and local templates, beside K-means on HOG."""

import cv2
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

from benches import crops
from benches.report import table, timed
from ddcore.templates import Mixture, _spectral, local_templates
from ddcore.templates._clustering import METHODS
from ddcore.templates._crops import IN_GROUPS, read_crops

SEEDS = 5
STARTS = 10
# The sides of the image and of a cell: of four such pairs, the purest on each train part.
HOG_SIDES = {"animal faces": (96, 12), "digits": (56, 14)}


def purity(labels, classes):
    return contingency_matrix(labels, classes).max(axis=1).sum() / len(classes)


def hog(images, side, cell):
    descriptor = cv2.HOGDescriptor((side, side), (2 * cell,) * 2, (cell,) * 2, (cell,) * 2, 9)

    def describe(image):
        method = cv2.INTER_AREA if len(image) > side else cv2.INTER_LINEAR
        return descriptor.compute(cv2.resize(image, (side, side), interpolation=method))

    return np.array([describe(image) for image in images])


def clusterings(images, count, sides, seed, brief):
    """Each way's name, labels and milliseconds."""

    def start():
        crops = read_crops(images, 1, 0, sides=IN_GROUPS)
        return _spectral.first_clusters(crops.greys, crops.examples, count, STARTS, seed)

    def mixture(method):
        return Mixture(count, method=method, starts=STARTS, rng=seed).fit(images).labels

    def means():
        return KMeans(count, n_init=STARTS, random_state=seed).fit_predict(hog(images, *sides))

    def spectral():
        return _spectral.cut(hog(images, *sides), count, STARTS, seed)

    for method in ["em"] if brief else METHODS:
        yield f'`method="{method}"`', *timed(mixture, method)
    yield "K-means on HOG", *timed(means)
    if not brief:
        yield "the mixtures' first clusters", *timed(start)
        yield "the same spectral cut, on HOG", *timed(spectral)


def collections(shared, split):
    return {"animal faces": crops.faces(shared, split), "digits": crops.digits(split)}


def purities(shared, split="test", brief=False):
    """Each seed also draws its own four fifths of the images."""
    rows, header = {}, [""]
    for name, (images, classes) in collections(shared, split).items():
        results, size = {}, len(images) * 4 // 5
        for seed in range(SEEDS):
            chosen = np.random.default_rng(seed).choice(len(images), size, replace=False)
            drawn, count = [images[index] for index in chosen], classes.max() + 1
            for way, labels, time in clusterings(drawn, count, HOG_SIDES[name], seed, brief):
                results.setdefault(way, []).append((purity(labels, classes[chosen]), time))
        for way, runs in results.items():
            pure, times = np.transpose(runs)
            spread = f"{pure.mean():.3f} ({pure.min():.2f} to {pure.max():.2f})"
            rows.setdefault(way, [way]).extend([spread, f"{np.median(times):,.0f}"])
        header += [f"{size:,} {name}", "ms"]
    table(f"Purity of clusters: mean (and range) of {SEEDS} seeds", header, rows.values())


def local(shared, split="test"):
    rows = []
    for name, (images, classes) in collections(shared, split).items():
        kept, time = timed(local_templates, images)
        members = np.array([each.members for each in kept])
        alike = np.mean(classes[members[:, 1:]] == classes[members[:, :1]])
        covered = len(np.unique(members))
        rows.append([f"{len(images):,} {name}", len(kept), covered, f"{alike:.3f}", f"{time:,.0f}"])
    header = ["", "templates", "images covered", "neighbours of the seed's class", "ms"]
    table("Local templates", header, rows)
