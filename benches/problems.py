"""Graphical models of any size."""

import numpy as np
from skimage import data as photos
from skimage import transform

from ddcore.graphical import ChainGraph, FactorGraph


def grid_edges(side):
    sites = np.arange(side**2).reshape(side, side)
    pairs = [(sites[:, :-1], sites[:, 1:]), (sites[:-1], sites[1:])]
    return np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in pairs])


def noisy_photograph(side, smoothness, labels=2):
    """`PottsModel`'s arguments for parting a photograph with noise into levels of grey."""
    image = transform.resize(photos.camera(), (side, side))
    values = (image + np.random.default_rng(0).normal(0, 0.1, image.shape)).ravel()
    edges = grid_edges(side)
    contrast = np.diff(values[edges]).ravel()
    unary = np.square(values[:, None] - (np.arange(labels) + 0.5) / labels)
    return unary, edges, smoothness * np.exp(-np.square(contrast) / 0.08)


def blocks(side, labels=4):
    """`select_regions`' arguments for aligned squares of 1, 2 and 4 cells and shifted ones of 2.

    Squares that touch pay for their common border if their labels differ.
    """
    rng = np.random.default_rng(0)
    boxes = np.array(
        [
            (top, left, top + size, left + size)
            for size, first in ((1, 0), (2, 0), (2, 1), (4, 0))
            for top in range(first, side - size + 1, size)
            for left in range(first, side - size + 1, size)
        ]
    )
    cells = np.indices((side, side)).reshape(2, -1).T
    regions = ((cells >= boxes[:, None, :2]) & (cells < boxes[:, None, 2:])).all(axis=2)
    areas = regions.sum(axis=1, keepdims=True)
    unary = regions @ rng.random((side**2, labels)) + 0.2 * rng.random((len(boxes), labels)) * areas
    common = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    borders = np.triu(common.max(axis=2).clip(0) * (common.min(axis=2) == 0))
    pairs = np.argwhere(borders)
    return regions, unary, (pairs, 0.1 * borders[borders > 0, None, None] * (1 - np.eye(labels)))


def spin_glass(side, coupling):
    rng, edges = np.random.default_rng(0), grid_edges(side)
    graph = FactorGraph(np.full(side**2, 2))
    graph.add_factors(np.arange(side**2), rng.uniform(-1, 1, (side**2, 1)) * [1, -1], log=True)
    strengths = rng.uniform(-coupling, coupling, (len(edges), 1, 1))
    graph.add_factors(edges, strengths * [[1, -1], [-1, 1]], log=True)
    return graph


def tied_chains(length, count=3):
    """Chains of four states, each tied to the first at every step."""
    rng, sites = np.random.default_rng(0), np.arange(length * count).reshape(length, count)
    graph = FactorGraph(np.full(sites.size, 4))
    graph.add_factors(sites.ravel(), rng.random((sites.size, 4)))
    graph.add_factors(np.c_[sites[:-1].ravel(), sites[1:].ravel()], 1 + 5 * np.eye(4))
    ties = np.c_[sites[:, 0].repeat(count - 1), sites[:, 1:].ravel()]
    graph.add_factors(ties, 0.5 + rng.random((4, 4)))
    return graph


def families(count=50, states=3):
    """Each name, parents and table of a random Bayesian network, with up to three parents each."""
    rng = np.random.default_rng(0)
    for index in range(count):
        parents = [f"v{v}" for v in rng.permutation(index)[:3]]
        yield f"v{index}", parents, rng.dirichlet(np.full(states, 2.0), (states,) * len(parents))


def bayesian_network(families):
    graph = ChainGraph()
    for name, parents, rows in families:
        graph.add_variable(name, rows.shape[-1])
        graph.add_conditional(name, parents, rows, name=name)
    return graph


def lattice(side, coupling=0.6):
    graph = ChainGraph()
    pairs = graph.add_variables("cell", side**2)[grid_edges(side)]
    graph.add_potentials(pairs, np.exp(coupling * np.eye(2)), name="neighbours", symmetric=True)
    return graph
