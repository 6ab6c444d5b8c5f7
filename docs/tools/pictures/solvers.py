"""Pictures of Potts models, region selection, factor graphs and chain graphs."""

import numpy as np
from matplotlib.figure import Figure
from skimage import data, transform

import ddcore
from ddcore._colouring import class_colours

from ..examples import first_example
from .layout import enlarged, outlined, picture, rendered, sheet, titled


def grid_edges(shape):
    nodes = np.arange(np.prod(shape)).reshape(shape)
    pairs = [(nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:])]
    return np.vstack([np.column_stack([first.ravel(), second.ravel()]) for first, second in pairs])


def grey(values, shape, factor):
    """Values from 0 to 1, as a tile."""
    return enlarged((255 * np.reshape(values, shape).clip(0, 1)).astype(np.uint8), factor)


@picture("diverse.png")
def diverse(rng):
    shape = (60, 72)
    rows, columns = np.indices(shape)
    evidence = np.full(shape, -1.0)
    for row, column, strength in ((20, 18, 1), (42, 38, 0.1), (17, 54, -0.1)):
        evidence[np.hypot(rows - row, columns - column) < 11] = strength
    evidence = rng.normal(evidence, 0.4).ravel()
    unary = np.column_stack([evidence, np.zeros_like(evidence)])
    model = ddcore.diverse.PottsModel(unary, grid_edges(shape), 0.8)
    tiles = {
        "evidence": evidence / 4 + 0.5,
        "map": model.map(),
        "m_best: second": model.m_best(2)[1],
        "div_m_best: second": model.div_m_best(2, 0.25)[1],
        "joint_m_best: third": model.joint_m_best(3, 0.25)[2],
    }
    return sheet([titled(grey(values, shape, 3), title) for title, values in tiles.items()])


@picture("selection.jpg")
def selection(_rng):
    photo = data.astronaut()[::2, ::2]
    ensemble = ddcore.explore(photo)
    counts = (6, 20, 80)
    cuts = [ensemble.cut(count).labels for count in counts]
    masks = [labels == label for labels in cuts for label in np.unique(labels)]
    costs = [[photo[mask].var(axis=0).sum() * mask.sum() + 2e6] for mask in masks]
    chosen = ddcore.scene.select_regions(masks, costs).region_image
    titles = [*(f"{count} regions" for count in counts), f"{len(np.unique(chosen))} selected"]
    sources = np.repeat(range(len(counts)), counts)[chosen]
    tints = class_colours(len(counts))
    tiles = [
        outlined(photo // 2 + tints[source] // 2, labels, 270, (1, 1, 1))
        for labels, source in (*zip(cuts, range(len(counts)), strict=True), (chosen, sources))
    ]
    return sheet(list(map(titled, tiles, titles)))


@picture("inference.png")
def inference(rng):
    shape = (82, 100)
    noisy = rng.normal(transform.resize(~data.horse(), shape), 0.55).ravel()
    graph = ddcore.graphical.FactorGraph([2] * noisy.size)
    fit = -((noisy[:, None] - [0, 1]) ** 2) / (2 * 0.55**2)
    graph.add_factors(np.arange(noisy.size), fit, log=True)
    graph.add_factors(grid_edges(shape), [[3, 1], [1, 3]])
    tiles = {
        "observed": noisy / 2 + 0.25,
        "marginals": np.array(graph.marginals(method="loopy"))[:, 1],
        "map": np.asarray(graph.map(method="loopy")),
    }
    return sheet([titled(grey(values, shape, 3), title) for title, values in tiles.items()])


@picture("chain-graph.png")
def chain_graph(_rng):
    graph = first_example("build-a-chain-graph")["graph"]
    before, after = graph.marginals(), graph.marginals({"humidity": 85.0, "moss": 1})
    texts = {name: f"{name}\n{before[name][1]:.0%} → {after[name][1]:.0%}" for name in before}
    texts["humidity"] = "humidity\n85"
    places = {
        "rain": (0, 1),
        "sprinkler": (0, 0),
        "wet": (1, 0.5),
        "moss": (2, 1),
        "humidity": (2, 0),
    }
    links = [("rain", "wet"), ("sprinkler", "wet"), ("wet", "humidity"), ("wet", "moss")]
    figure = Figure((6.4, 2.3))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, 2.5), ylim=(-0.35, 1.35))
    axes.set_axis_off()
    boxes = {}
    for name, place in places.items():
        colour = "#ffe2a8" if name in ("moss", "humidity") else "#dcebff"
        box = {"boxstyle": "round,pad=0.5", "facecolor": colour}
        boxes[name] = axes.text(*place, texts[name], ha="center", va="center", bbox=box)
    for start, end in links:
        ends = {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()}
        arrow = {"arrowstyle": "-" if end == "moss" else "-|>", "color": "black", **ends}
        axes.annotate("", places[end], places[start], arrowprops=arrow)
    return rendered(figure)
