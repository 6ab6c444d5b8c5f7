"""Templates of parts and moving templates beside the plain one.

Each kind of template takes the best of its settings on one split, and is reported on another.
"""

import itertools
from functools import cache

import numpy as np
from skimage import color, transform

import ddcore
from benches import cars, cycles, walkers
from benches.report import table
from ddcore.templates import ActiveBasis, MovingTemplate, PartTemplate

HORSE = 100
"""The side of a square with the area of a horse's window."""
EVERYTHING = {"threshold": -np.inf, "limit": 20}


def average_precision(results, least=0.5):
    """From each scene's detections, true boxes, and blobs that count neither way."""
    judged, count = [], 0
    for found, truths, ignored in results:
        left, count = list(truths), count + len(truths)
        for each in found:
            overlaps = [cycles.overlap(each.bbox, box) for box in left]
            if max(overlaps, default=0) >= least:
                left.pop(int(np.argmax(overlaps)))
                judged.append((each.score, True))
            elif not any(cycles.overlap(each.bbox, blob) > 0.1 for blob in ignored):
                judged.append((each.score, False))
    right = np.array([hit for _, hit in sorted(judged, key=lambda pair: -pair[0])])
    return float((right.cumsum() / np.arange(1, len(right) + 1))[right].sum() / count)


def precision_on(scenes, model, least=0.5, **options):
    results = [(model.detect(seen, **EVERYTHING, **options), *truth) for seen, *truth in scenes]
    return average_precision(results, least)


def chosen_then_reported(candidates, splits, least=0.5):
    """The (model, options) pair that is best on the first split, and its figure on the second."""
    model, options = max(
        candidates, key=lambda pair: precision_on(splits[0], pair[0], least, **pair[1])
    )
    own = {name: value for name, value in options.items() if name not in ("scales", "mirror")}
    return f"{precision_on(splits[1], model, least, **options):.3f}", f"`{model!r}` {own or ''}"


def _grey(image, zoom=1.0):
    grey = color.rgb2gray(image) if image.ndim == 3 else image / 255
    return transform.rescale(grey, zoom, anti_aliasing=zoom < 1).astype(np.float32)


@cache
def horses(shared):
    """Crops of 60 horses, and two splits of the others, mixed with as many photographs without one.

    A horse is resized to between 0.85 and 1.18 times the window's size.
    """
    rng, scenes, folder = np.random.default_rng(0), [], shared / "data" / "horses"
    for path in sorted((folder / "images").iterdir()):
        (mask,) = (folder / "masks").glob(f"{path.stem}.*")
        pixels = np.argwhere(np.atleast_3d(ddcore.read_image(mask))[..., 0])
        corners = np.array([pixels.min(axis=0), pixels.max(axis=0) + 1], float)
        corners += 0.06 * np.outer([-1, 1], corners[1] - corners[0])
        zoom = HORSE / np.prod(corners[1] - corners[0]) ** 0.5
        zoom *= 1 if len(scenes) < 60 else np.exp(rng.uniform(-0.165, 0.165))
        image = _grey(ddcore.read_image(path), zoom)
        scenes.append((image, [np.clip(zoom * corners, 0, image.shape).ravel()], []))
    boxes = [np.rint(boxes[0]).astype(int) for _, boxes, _ in scenes]
    crops = [image[a:c, b:d] for (image, *_), (a, b, c, d) in zip(scenes[:60], boxes, strict=False)]
    paths = sorted((shared / "data" / "stanford" / "images").iterdir())[::3][: len(scenes) - 60]
    empty = [(_grey(ddcore.read_image(path), 0.8), [], []) for path in paths]
    return crops, (scenes[60:120] + empty[:60], scenes[120:] + empty[60:])


@cache
def stretched_cars(shared):
    """40 cars, and two splits of the scenes with one, whose middle gains 0 to 40 pixels."""
    rng, scenes = np.random.default_rng(0), []
    for image, found in cars.scenes(shared, "single_scale"):
        if len(found) == 1:
            (row, column, _), extra = found[0], rng.integers(41)
            start, end = int(column) - 12, int(column) + 12
            shape = len(image), end - start + extra
            middle = transform.resize(image[:, start:end], shape, preserve_range=True)
            longer = np.hstack([image[:, :start], middle.astype(image.dtype), image[:, end:]])
            box = np.array([[row - 20, column - 50], [row + 20, column + 50 + extra]])
            scenes.append((longer, [box.clip(0, longer.shape).ravel()], []))
    return cars.crops(shared, "pos")[:40], (scenes[::3], scenes[1::3] + scenes[2::3])


def tandems(_):
    """20 bicycles, and two splits of cycles in clutter that are 0 to 50 pixels longer."""
    rng = np.random.default_rng(0)
    streets = [cycles.street(rng, rng.integers(51), density=3) for _ in range(150)]
    scenes = [(image, [box], []) for image, box in streets]
    return cycles.bicycles(rng, 20), (scenes[:50], scenes[50:])


def articulated(shared):
    rows = []
    for name, source, options, least, reaches in [
        ("horses", horses, {"scales": (0.87, 1, 1.15)}, 0.5, [None]),
        ("stretched cars", stretched_cars, {"mirror": True}, 0.7, [None, (2, 20)]),
        ("drawn tandems", tandems, {}, 0.7, [None, (2, 26)]),
    ]:
        examples, splits = source(shared)
        sizes = list(itertools.product((50, 80), (2, 4)))
        plain = [ActiveBasis(count, shift=shift).fit(examples) for count, shift in sizes]
        # Stretching keeps the area, so a longer object of the same height needs a larger scale too.
        wider = {"aspects": (0.8, 1, 1.25)} if name == "horses" else {"aspects": (1, 1.2, 1.4)}
        wider = {"scales": (1, 1.1, 1.2)} | options | wider
        split = [
            PartTemplate(count, n_parts=parts, reach=reach, shift=shift).fit(examples)
            for (count, shift), parts, reach in itertools.product(sizes, (2, 4), reaches)
        ]
        for kind, models, own in [
            ("plain", plain, options),
            ("plain, over aspect ratios", plain, wider),
            ("parts", split, options),
            ("parts, by default", [PartTemplate().fit(examples)], options),
        ]:
            result = chosen_then_reported([(model, own) for model in models], splits, least)
            rows.append((f"{name} ({len(splits[1])} images, IoU {least})", kind, *result))
    table("Templates of parts", ["data", "template", "average precision", "chosen"], rows)


def walking(count=5):
    """Training clips with their boxes, and two splits of later clips."""
    splits = [
        [(walkers.clip(time, count), *walkers.boxes(time)) for time in walkers.SPLITS[name]]
        for name in ("choose", "report")
    ]
    return list(walkers.examples(count)), splits


def riding():
    """Likewise for faint drawn bicycles in dense clutter and noise."""
    rng = np.random.default_rng(0)

    def ride(**look):
        return cycles.ride(rng, rng.uniform((-2, 3), (2, 10)) * rng.choice([-1, 1]), **look)

    rides = [ride(density=5, shade=140, noise=20) for _ in range(90)]
    scenes = [(frames, [box], []) for frames, box in rides]
    return [ride(density=0.3) for _ in range(10)], (scenes[:30], scenes[30:])


def _middle(frames):
    return frames[len(frames) // 2]


def _changed(frames):
    return _middle(frames) - np.median(frames, axis=0).astype(np.float32)


def moving():
    rows = []
    for name, (examples, splits), options in [
        ("vtest.avi", walking(), {"scales": walkers.SCALES}),
        ("drawn rides", riding(), {}),
    ]:
        name += f" ({sum(len(scene[1]) for scene in splits[1])} boxes)"
        sizes = list(itertools.product((30, 50), (2, 4)))
        for kind, view in [("plain", _middle), ("plain, on frames less their median", _changed)]:
            boxes = np.array([box for _, box in examples], int)
            seen = [view(frames) for frames, _ in examples]
            crops = [image[a:c, b:d] for image, (a, b, c, d) in zip(seen, boxes, strict=True)]
            models = [ActiveBasis(count, shift=shift).fit(crops) for count, shift in sizes]
            stills = [[(view(frames), *truth) for frames, *truth in split] for split in splits]
            rows.append((name, kind, *chosen_then_reported([(m, options) for m in models], stills)))
        given = list(zip(*examples, strict=True))
        settings = itertools.product((0, 0.5), (2, 4))
        models = [MovingTemplate(still=still, shift=shift).fit(*given) for still, shift in settings]
        rows.append((name, "moving", *chosen_then_reported([(m, options) for m in models], splits)))
    table("Moving templates", ["data", "template", "average precision", "chosen"], rows)
