"""Fitting a figure-ground model: the regions' two classifiers, then the rest of the graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._archive import Arrays
from ..._progress import Advance, part_of
from ..._supervised.classifiers import fit_contours, fit_perceptron
from ..._supervised.examples import Examples, View
from .._chain_graph import ChainGraph
from .._parameters import Parameters
from .._variables import listing
from . import graph, weights
from .powers import first_messages, fit_powers

_FOLDS = 4
"""The first classifier is a committee, each of whose members is kept from a part of the images."""
_LOOKS_UNITS, _CONTEXT_UNITS = 128, 64
_TABLE_IMAGES, _POWER_IMAGES = 16, 64
"""The graph has few parameters, so some of the images do for them."""
_MOST_STATES = 1 << 19
"""The most regions times classes that the powers are fitted on."""
_STRONGEST_LINK = 1.5


def fit(examples: Examples, advance: Advance) -> tuple[NDArray[Any], Arrays]:
    """The classes, and all other arrays of the model."""
    rows, drawn, owners = _draw(
        examples, lambda _: None, examples.rows_a_view, part_of(advance, 0, 0.2)
    )
    classes, targets = np.unique(drawn, return_inverse=True)
    _check_classes(classes, examples.ignore)
    # It is the images that are few, not the rows, so they set the regularisation.
    penalty, seed = min(2 / len(examples), 1.0), examples.seed
    members = _fit_committee(rows, targets, owners, penalty, seed, part_of(advance, 0.2, 0.6))
    del rows

    # The rest must learn how far to trust guesses at images that are new.
    def stranger(index: int) -> Arrays:
        return members[index % len(members)]

    count = examples.rows_a_view // -(-len(classes) // 8)
    rows, drawn, _ = _draw(examples, stranger, count, part_of(advance, 0.6, 0.8))
    if len(members) == 1:
        # Guesses at the very images that were learnt from would make their layout look certain.
        placeless, depth = _core.FIGURE_CONTEXT
        rows.reshape(len(rows), -1, depth)[..., placeless:] = 0
    context = fit_perceptron(rows, drawn, units=_CONTEXT_UNITS, penalty=penalty, seed=seed)
    labelled = np.unique(owners)
    arrays = _named("context_", context) | _fit_graph(examples, classes, labelled)

    def hear(view: View) -> tuple[NDArray[Any], ...]:
        figure = _core.Figure(view.image, view.options)
        own = arrays | _named("looks_", stranger(view.index)) | {"powers": np.ones(4)}
        structure, truth = figure.structure(), figure.truth(view.truth)[0]
        messages = first_messages(structure, figure.measure(weights.core_model(own)), arrays)
        known = _spread(np.flatnonzero(truth >= 0), _MOST_STATES // len(classes) // len(chosen))
        return messages[known], classes.searchsorted(truth[known]), structure["areas"][known]

    chosen = _spread(labelled, _POWER_IMAGES).tolist()
    messages, truths, areas = _joined(examples.visit(hear, part_of(advance, 0.9, 1), chosen))
    arrays["powers"] = fit_powers(messages, truths, areas, len(labelled))
    return classes, arrays | _named("looks_", _mean_of(members))


def _check_classes(classes: NDArray[Any], ignore: int | None) -> None:
    if not 2 <= len(classes) <= _core.MAX_FIGURE_CLASSES:
        remedy = "threshold smoothed masks, as in mask > 127" if len(classes) > 2 else "mark both"
        raise ValueError(
            f"masks has {len(classes)} classes, and needs figure and ground, or at most "
            f"{_core.MAX_FIGURE_CLASSES} classes; {remedy}"
        )
    if len(classes) > 2 and classes[-1] == 255 and ignore is None:
        raise ValueError(
            f"masks holds {listing(classes.tolist())}, as smoothed masks and trimaps do. Threshold "
            "them, or give the value of unlabelled pixels as ignore=, or ignore=-1 for none"
        )


def _draw(
    examples: Examples,
    looks: Callable[[int], Arrays | None],
    count: int,
    advance: Advance,
) -> tuple[NDArray[Any], ...]:
    """Rows for labelled pixels, with their classes and the indices of their images."""

    def draw(view: View) -> tuple[NDArray[Any], ...]:
        figure, own = _core.Figure(view.image, view.options), looks(view.index)
        layers = None if own is None else weights.layers(own)
        rows, classes = figure.examples(view.truth, count, view.seed, layers)
        return rows, classes, np.full(len(rows), view.index)

    return _joined(examples.visit(draw, advance))


def _fit_committee(
    rows: NDArray[np.float32],
    targets: NDArray[Any],
    owners: NDArray[Any],
    penalty: float,
    seed: int,
    advance: Advance,
) -> list[Arrays]:
    """Member i never sees every fourth image from the i-th, but for classes that only those have.

    If that leaves one nothing to tell apart, or nothing unseen, a single member sees all.
    """
    parts = [owners % _FOLDS != fold for fold in range(_FOLDS)]
    if any(part.all() or len(np.unique(targets[part])) < 2 for part in parts):
        parts = [np.ones(len(rows), bool)]
    parts = [part | ~np.isin(targets, targets[part]) for part in parts]
    members, units = [], _LOOKS_UNITS // len(parts)
    for part in parts:
        members.append(
            fit_perceptron(rows[part], targets[part], units=units, penalty=penalty, seed=seed)
        )
        advance(len(members) / len(parts))
        seed += 1
    return members


def _mean_of(members: list[Arrays]) -> Arrays:
    """One wide perceptron, whose scores are the mean of theirs."""
    each = {name: [member[name] for member in members] for name in members[0]}
    return {
        "hidden": np.hstack(each["hidden"]),
        "hidden_bias": np.concatenate(each["hidden_bias"]),
        "scores": np.vstack(each["scores"]) / len(members),
        "scores_bias": np.mean(each["scores_bias"], axis=0),
    }


def _fit_graph(examples: Examples, classes: NDArray[Any], labelled: NDArray[Any]) -> Arrays:
    """The tables, and the measurements of edges and vertices."""

    def read(view: View) -> tuple[Arrays, Arrays]:
        figure = _core.Figure(view.image, view.options)
        regions, *contours = figure.truth(view.truth)
        states = {"region": np.where(regions < 0, -1, classes.searchsorted(regions))}
        return figure.structure(), states | dict(zip(weights.CONTOURS, contours, strict=True))

    seen = examples.visit(read, lambda _: None, _spread(labelled, _TABLE_IMAGES).tolist())
    structures, data = zip(*seen[:: 1 + examples.mirror], strict=True)
    shared, usual = Parameters(), graph.usual_tables(len(classes))
    graphs = [graph.build(structure, usual, shared) for structure in structures]
    ChainGraph.fit_together(
        graphs, data, keep_unseen=True, rng=examples.seed, workers=examples.workers
    )
    arrays = {name: shared.get(name, table) for name, table in usual.items()}
    # What favours one class over another is left to the regions' classifier.
    logs = np.log(arrays["neighbours"])
    logs = logs - 0.5 * (logs.diagonal() + logs.diagonal()[:, None])
    arrays["neighbours"] = np.exp(logs.clip(-_STRONGEST_LINK, 0))

    for kind in weights.CONTOURS:
        rows, states = (np.concatenate([own[kind] for own in each]) for each in (structures, data))
        is_contour = states[states >= 0] == 1
        arrays[kind], bias = fit_contours(rows[states >= 0], is_contour)
        # A classifier's odds, over the odds beforehand, are a ratio of likelihoods.
        before = (is_contour.sum() + 20) / ((~is_contour).sum() + 160)
        arrays[f"{kind}_bias"] = bias - np.log(before)
    return arrays


def _spread(values: NDArray[Any], most: int) -> NDArray[Any]:
    return values[:: max(1, -(-len(values) // most))]


def _joined(parts: list[tuple[NDArray[Any], ...]]) -> tuple[NDArray[Any], ...]:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _named(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}
