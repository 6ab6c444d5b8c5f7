"""Strokes, Potts models, and choices from lists of solutions."""

import itertools
from functools import partial
from operator import methodcaller

import numpy as np

from benches import problems
from benches.survey.call import KINDS, ONCE, Call, Fresh, saving, tenfold
from benches.survey.inputs import image, kept, markers, pixels
from ddcore import diverse, interactive
from ddcore.diverse import PottsModel, Reranker

NODES, FEWER_NODES = tenfold("nodes", 1000, 4), tenfold("nodes", 1000)
LISTS = tenfold("lists of 6", 10)


def marked(case):
    return pixels(case) | {"markers": markers(case)}


def stroking(k):
    return lambda case: partial(interactive.Canvas(image(case)).solve, markers(case), k)


def boxing(case):
    box = np.outer((0.2, 0.8), case.shape).astype(int).ravel().tolist()
    return partial(interactive.Canvas(image(case)).solve, box=box)


@kept
def two_labels(case):
    return problems.noisy_photograph(case.side, 0.1)


def five_labels(case):
    """All weights are equal, as the peer needs."""
    unary, edges, _ = problems.noisy_photograph(case.side, 0, labels=5)
    return unary, edges, np.full(len(edges), 0.02)


def potts_arrays(case):
    unary, edges, weights = two_labels(case)
    return {"unary": unary, "edges": edges.astype(np.uint32), "weights": weights}


def from_arrays(*method, terms=two_labels):
    """The time includes building the model, as the peer's does."""

    def prepare(case):
        arrays = terms(case)
        return lambda: methodcaller(*method)(PottsModel(*arrays))

    return prepare


def changed_costs(case):
    unary, *rest = two_labels(case)
    model, changed = PottsModel(unary, *rest), unary + np.array([0, 0.01])
    model.map()
    return lambda: model.with_unary(changed).map()


def energy(case):
    model = PottsModel(*two_labels(case))
    return partial(model.energy, model.map())


@kept
def solutions(case):
    return interactive.segment(image(case), markers(case), 6).alternatives


def choosing(function, **options):
    def prepare(case):
        found = solutions(case)
        return partial(function, found, np.zeros(len(found)), **options)

    return prepare


def losses(case):
    found = solutions(case)
    return partial(diverse.true_losses, found, found[0])


def lists(case):
    features = np.random.default_rng(0).normal(size=(case.amount, 6, 12))
    return features, 1 / (1 + np.exp(features[..., :3].sum(axis=2) + np.sin(9 * features[..., 3])))


@kept
def reranker(case):
    return Reranker().fit(*lists(case))


def ranking(case):
    model, turns = reranker(case.of(10)), itertools.cycle(lists(case)[0])
    return Fresh(partial(next, turns), lambda one: (model.predict(one), model.scores(one)))


CALLS = [
    Call(
        "interactive.segment",
        lambda case: partial(interactive.segment, image(case), markers(case)),
        kinds=KINDS,
        peer="grabcut",
        rust=marked,
    ),
    Call("Canvas", lambda case: partial(interactive.Canvas, image(case))),
    Call("Canvas.solve", stroking(1), kinds=KINDS, peer="grabcut", rust=marked),
    Call("Canvas.solve(k=6)", stroking(6)),
    Call("Canvas.solve(box=)", boxing),
    Call(
        "bayes_risks",
        choosing(diverse.bayes_risks),
        rust=lambda case: {"labelings": solutions(case)},
    ),
    Call('min_bayes_risk(loss="iou")', choosing(diverse.min_bayes_risk, loss="iou")),
    Call("true_losses", losses),
    Call("PottsModel.map", from_arrays("map"), NODES, peer="cut", rust=potts_arrays),
    Call(
        "PottsModel.map (five labels)",
        from_arrays("map", terms=five_labels),
        FEWER_NODES,
        peer="expansion",
    ),
    Call(
        "PottsModel.div_m_best(6)",
        from_arrays("div_m_best", 6, 0.2),
        NODES,
        peer="six_cuts",
        rust=potts_arrays,
    ),
    Call("PottsModel.joint_m_best(6)", from_arrays("joint_m_best", 6), FEWER_NODES),
    Call("PottsModel.m_best(6)", from_arrays("m_best", 6), FEWER_NODES),
    Call("PottsModel.min_marginals", from_arrays("min_marginals"), FEWER_NODES),
    Call(
        "PottsModel.flip_least_certain",
        from_arrays("flip_least_certain", [0, 10, 100]),
        FEWER_NODES,
    ),
    Call("PottsModel.with_unary (and map)", changed_costs, NODES, peer="cut"),
    Call("PottsModel.energy", energy, NODES),
    Call("PottsModel.to_factor_graph", from_arrays("to_factor_graph"), NODES),
    Call("Reranker.fit", lambda case: partial(Reranker().fit, *lists(case)), LISTS),
    Call("Reranker.predict, .scores", ranking, ONCE),
    Call("Reranker.save, .load", lambda case: saving(reranker(case.of(10)), case), ONCE),
]
