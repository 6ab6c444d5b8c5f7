"""Active basis on cars, beside HOG with a linear SVM; and its speed, beside OpenCV and NumPy."""

import cv2
import numpy as np
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benches import cars, peers, plain_basis
from benches.report import best_of, table
from ddcore.templates import ActiveBasis

DRAWS = 8
STRIDE = (4, 4)


def draws(shared, count):
    """The first 40 cars, then random sets of 40."""
    crops = cars.crops(shared, "pos")
    yield crops[:40]
    for seed in range(100, 99 + count):
        yield [crops[i] for i in np.random.default_rng(seed).choice(len(crops), 40, replace=False)]


def fit_hog(shared, positives):
    """The peer gets the cars' mirror images and the 500 negatives too."""
    hog = peers.car_hog()
    crops = [*positives, *(crop[:, ::-1] for crop in positives), *cars.crops(shared, "neg")]
    features = peers.car_features(crops)
    svm = LinearSVC(C=0.01).fit(features, np.arange(len(crops)) < 2 * len(positives))
    hog.setSVMDetector(np.append(svm.coef_, svm.intercept_).astype(np.float32))
    return hog


def hog_boxes(hog, image, scales):
    found = []
    for scale in scales:
        reduced = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        corners, scores = hog.detect(reduced, -0.8, STRIDE, (24, 8))
        for (x, y), score in zip(corners, np.ravel(scores), strict=True):
            found.append((score, scale * np.array([y, x - 2, y + 40, x + 98])))
    kept = []
    for score, box in sorted(found, key=lambda pair: -pair[0]):
        if all(_overlap(box, other) <= 0.3 for _, other in kept):
            kept.append((score, box))
    return kept


def _overlap(a, b):
    common = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0)
    return common.prod() / min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod())


def accuracy(shared, count=DRAWS):
    """The settings were chosen on every other scene; the rest are held out."""
    recalls = {}
    for crops in draws(shared, count):
        template, hog = ActiveBasis().fit(crops), fit_hog(shared, crops)
        for name, scales in cars.SCALES.items():
            images, truths = zip(*cars.scenes(shared, name), strict=True)
            found = {"HOG and SVM": [hog_boxes(hog, image, scales) for image in images]}
            for mirror in (False, True):
                each = (template.detect(image, scales=scales, mirror=mirror) for image in images)
                found[f"mirror={mirror}"] = [[(d.score, d.bbox) for d in own] for own in each]
            for method, boxes in found.items():
                results = list(zip(boxes, truths, strict=True))
                pair = [cars.equal_error_recall(part) for part in (results[1::2], results)]
                recalls.setdefault((name, method), []).append(pair)
    rows = []
    for key, pairs in recalls.items():
        held_out, whole = np.transpose(pairs)
        figures = held_out.mean(), whole.mean(), whole.min(), whole.max(), whole[0]
        rows.append([*key, *(f"{figure:.3f}" for figure in figures)])
    header = ["scenes", "method", "held-out half", "all", "least", "most", "first 40"]
    table(f"Cars: recall where it equals precision, over {count} sets of 40", header, rows)


def _least(function, *arguments, **options):
    return best_of(function, *arguments, **options)[1]


def detection_speed(shared):
    crops = next(draws(shared, 1))
    template, hog = ActiveBasis().fit(crops), fit_hog(shared, crops)
    images = [image for image, _ in cars.scenes(shared, "multi_scale")[::3]]
    rows = []
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        times = []
        for image in images:
            # OpenCV stops where the window no longer fits.
            room = min(image.shape[0] / 40, image.shape[1] / 96)
            options = {"scales": [s for s in 1.1 ** np.arange(peers.HOG_LEVELS) if s <= room]}
            ours = [
                _least(template.detect, image, mirror=mirror, workers=threads, **options)
                for mirror in (False, True)
            ]
            times.append([_least(hog.detectMultiScale, image, 0, STRIDE, (0, 0), 1.1), *ours])
        peer, *ours = np.mean(times, axis=0)
        rows.append([threads, f"{peer:.2f}", *(f"{own:.2f} ({own / peer:.2f})" for own in ours)])
    cv2.setNumThreads(-1)
    header = ["threads", "OpenCV HOG", "active basis (ratio)", "with mirror=True"]
    table(f"Detection over {peers.HOG_LEVELS} scales: ms a scene", header, rows)


def learning_speed(shared):
    images = [cv2.resize(crop, (100, 100)) for crop in next(draws(shared, 1))]

    def plain(local):
        maps = [plain_basis.sum1(image * np.float32(100 / 255)) for image in images]
        return plain_basis.shared_sketch(np.array(maps), 50, local)

    ours = [_least(ActiveBasis().fit, images, workers=threads) for threads in (1, 2)]
    rows = [[f"ddcore, workers={i + 1}", f"{own:.1f}", ""] for i, own in enumerate(ours)]
    for name, local in (("NumPy", False), ("NumPy, renewing MAX1 locally", True)):
        with threadpool_limits(1):
            time = _least(plain, local)
        rows.append([name, f"{time:.0f}", " / ".join(f"{time / own:.0f}" for own in ours)])
    table("Learning 50 elements from 40 images of 100x100", ["", "ms", "times ddcore's"], rows)
