"""Scores and times on BSDS500 val, beside the peers."""

import json
import re
from collections import Counter
from functools import partial

import numpy as np

import ddcore
from benches import data, peers
from benches.data import FITTED
from benches.report import table, timed

LOOPED = ("ddcore", 'ddcore, `effort="fast"`', "OpenCV HFS", "OpenCV graph segmentation")


def scores(shared, labels, truths):
    yardstick = data.yardstick(shared)
    pooled = yardstick.pool(
        [yardstick.score_image(*pair) for pair in zip(labels, truths, strict=True)]
    )
    return [
        f"{pooled.covering:.3f}",
        f"{pooled.pri:.3f}",
        f"{pooled.vi:.2f}",
        f"{pooled.regions:.0f}",
    ]


def segmenter(**options):
    return lambda image: ddcore.segment(image, **options).labels


def beside_peers(shared, brief=False):
    images, truths = data.validation(shared)
    methods = {
        "ddcore": (np.asarray, segmenter()),
        "ddcore, one thread": (np.asarray, segmenter(workers=1)),
        'ddcore, `effort="fast"`': (np.asarray, segmenter(effort="fast")),
        'ddcore, `effort="fast"`, one thread': (np.asarray, segmenter(effort="fast", workers=1)),
        "ddcore, images turned grey": (data.to_grey, segmenter()),
        'ddcore, `cues="classic"`': (np.asarray, segmenter(cues="classic")),
        'ddcore, `cues="classic"`, `effort="fast"`': (
            np.asarray,
            segmenter(cues="classic", effort="fast"),
        ),
        "OpenCV HFS": (peers.to_bgr, peers.opencv_hfs),
        "OpenCV graph segmentation": (peers.to_bgr, peers.opencv_graph),
        "scikit-image felzenszwalb": (np.asarray, peers.felzenszwalb),
    }
    if brief:
        methods = {k: v for k, v in methods.items() if not re.search("one thread|scikit", k)}
    # Every method takes its turn on an image, so that a slow spell of the machine hits all alike.
    runs = [
        [timed(method, prepare(image)) for prepare, method in methods.values()] for image in images
    ]
    columns = dict(zip(methods, zip(*runs, strict=True), strict=True))
    times = {name: np.median([ms for _, ms in column]) for name, column in columns.items()}
    rows = []
    for name, column in columns.items():
        labels = [found for found, _ in column]
        f = np.mean([ddcore.metrics.boundary_f(*pair) for pair in zip(labels, truths, strict=True)])
        ratios = [
            f"{times[name] / times[peer]:.2f}"
            for peer in ("OpenCV HFS", "OpenCV graph segmentation")
        ]
        rows.append(
            [name, *scores(shared, labels, truths), f"{f:.3f}", f"{times[name]:.1f}", *ratios]
        )
    header = ["", "covering", "PRI", "VI", "regions", "boundary F", "ms", "÷ HFS", "÷ graph"]
    table("BSDS500 val", header, rows)
    in_a_loop(images, {name: methods[name] for name in LOOPED})


def in_a_loop(images, methods):
    """Each method takes ten images at a time, as in a batch, where its threads stay awake."""
    runs = {name: [] for name in methods}
    for first in range(0, len(images), 10):
        for name, (prepare, method) in methods.items():
            runs[name] += [timed(method, prepare(each))[1] for each in images[first : first + 10]]
    times = {name: np.median(run) for name, run in runs.items()}
    rows = [
        [name, f"{ms:.1f}", *(f"{ms / times[peer]:.2f}" for peer in LOOPED[-2:])]
        for name, ms in times.items()
    ]
    table("The same in a loop", ["", "ms", "÷ HFS", "÷ graph"], rows)


def moves(shared):
    found = [ddcore.segment(image) for image in data.validation(shared)[0]]
    rows = []
    for name in found[0].moves:
        proposed, accepted = np.array([each.moves[name] for each in found]).T
        rows.append(
            [
                name,
                f"{proposed.mean():.0f}",
                f"{accepted.mean():.1f}",
                f"{(accepted > 0).mean():.0%}",
            ]
        )
    table(
        "Moves in a default call",
        ["move", "proposed", "accepted", "images with one accepted"],
        rows,
    )
    models = Counter(model for each in found for model in each.regions["model"].tolist())
    table(
        "Models of the regions",
        list(models),
        [[f"{n / models.total():.0%}" for n in models.values()]],
    )


def terms(shared):
    """Each term is taken out with the other weights left as fitted."""
    images, truths = data.validation(shared)
    fitted, default = json.loads(FITTED.read_text())["learned"], data.plan("default")

    def variant(image, plan=default, result="labels", models=None, **changes):
        bench, _ = data.workbench(image, models=models)
        bench.set_weights(json.dumps(fitted | changes))
        return bench.segment(plan, 0)[result]

    variants = {
        "everything": variant,
        "no edge evidence (and a third of the length cost)": partial(
            variant, evidence=1e-9, length=1 / 3
        ),
        "no embedding likelihood": partial(variant, feature_beta=0.0),
        "no colour or texture likelihood": partial(variant, independent_area=1e-6),
        "the Gaussian model alone": partial(variant, models=["gaussian"]),
        "no region or area prior": partial(variant, region=0.0, area=0.0),
        "greedy merging, no sampler": partial(variant, plan=data.plan("default", rounds=0)),
        "no pixel diffusion": partial(variant, result="atom_labels"),
    }
    rows = [
        [name, *scores(shared, list(map(run, images)), truths)] for name, run in variants.items()
    ]
    table("What each part contributes", ["", "covering", "PRI", "VI", "regions"], rows)
