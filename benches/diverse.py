"""Lists of solutions on the DivMBest paper's 50 energies, beside PyMaxflow."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import io, sparse

from benches import peers
from benches.report import cpu_timed, table
from ddcore.diverse import PottsModel

LENGTHS = range(1, 7)
DIVERSITY = 0.2
PENALTIES = 0.2 * 2.0 ** (np.arange(-6, 7) / 2)
SHARES = 0.1 * 2.0 ** (np.arange(-8, 3) / 2)
FOLDS = 5


class Problem(NamedTuple):
    terms: tuple
    """PottsModel's arguments. Label 1 is the object."""
    areas: np.ndarray
    """Of each superpixel, with a mean of 1."""
    right: np.ndarray
    """For each superpixel and label, the share of the image's scored pixels that it gets right."""

    def accuracies(self, labelings):
        return 100 * self.right[np.arange(len(self.right)), labelings].sum(axis=-1)


@cache
def problems(shared):
    found = []
    for path in sorted((shared / "data" / "divmbest50").glob("*.mat")):
        stored, truth = io.loadmat(path), np.asarray(Image.open(path.with_suffix(".png")))
        unary = np.ascontiguousarray(stored["data_term"][::-1].T)
        upper = sparse.triu(stored["sparse_term"], 1).tocoo()
        areas, *right = (
            np.bincount(stored["labels"][pixels].ravel(), minlength=len(unary))
            for pixels in (..., truth == 0, truth == 1)
        )
        terms = unary, np.column_stack([upper.row, upper.col]), upper.data
        found.append(Problem(terms, areas / areas.mean(), np.transpose(right) / np.sum(right)))
    return found


def peer_list(*terms):
    return peers.maxflow_list(*terms, LENGTHS[-1], DIVERSITY)


def own_list(*terms):
    return PottsModel(*terms).div_m_best(LENGTHS[-1], DIVERSITY)


def cross_validated(scores):
    """From (settings, images, lengths): each image at the setting that other folds prefer."""
    folds = np.arange(scores.shape[1]) % FOLDS
    held_out = np.empty(scores.shape[1:])
    for fold in range(FOLDS):
        chosen = scores[:, folds != fold].mean(axis=1).argmax(axis=0)
        for length, setting in enumerate(chosen):
            held_out[folds == fold, length] = scores[setting, folds == fold, length]
    return held_out


def comparison(shared, brief=False):
    cases = [(problem, PottsModel(*problem.terms)) for problem in problems(shared)]

    def growing(solve):
        return np.array([np.maximum.accumulate(p.accuracies(solve(p, m))) for p, m in cases])

    def joint(penalty):
        return [
            [p.accuracies(model.joint_m_best(m, penalty)).max() for m in LENGTHS]
            for p, model in cases
        ]

    def confidence(_, model):
        diverse = model.div_m_best(6, DIVERSITY)
        return model.flip_least_certain((diverse != diverse[0]).sum(axis=1))

    def steps(size):
        return np.round(size * np.arange(6)).astype(int)

    def tuned(solve, settings):
        scores = [growing(lambda p, model, s=s: solve(p, model, s)) for s in settings]
        return cross_validated(np.array(scores))

    def others():
        yield "M-best", growing(lambda _, model: model.m_best(6))
        yield "confidence, flipping as many nodes as DivMBest", growing(confidence)
        tunable = {
            "confidence": (lambda _, m, s: m.flip_least_certain(steps(s * m.n_nodes)), SHARES),
            "DivMBest": (lambda _, m, s: m.div_m_best(6, s), PENALTIES),
            "DivMBest by area": (lambda p, m, s: m.div_m_best(6, s, p.areas), PENALTIES),
            "DivMBest by distance": (
                lambda _, m, s: m.div_m_best(6, distance=s * m.n_nodes),
                SHARES,
            ),
        }
        for name, arguments in tunable.items():
            yield f"{name}, cross-validated", tuned(*arguments)
        yield "joint, cross-validated", cross_validated(np.array([joint(s) for s in PENALTIES]))

    methods = {
        "DivMBest, diversity 0.2": growing(lambda _, model: model.div_m_best(6, DIVERSITY)),
        "the same by PyMaxflow": growing(lambda p, _: peer_list(*p.terms)),
    }
    methods.update(() if brief else others())
    rows = []
    for name, scores in methods.items():
        gains = scores[:, -1] - scores[:, 0]
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        means = (f"{mean:.2f}" for mean in scores.mean(axis=0))
        rows.append([name, *means, f"{gains.mean():+.2f} ± {error:.2f}"])
    header = ["method", "MAP", *(f"best of {m}" for m in LENGTHS[1:]), "gain"]
    table(f"Pixel accuracy in percent, mean over {len(cases)} images", header, rows)


def race(name, own, peer, inputs, repeats=9):
    """Both sides build their graphs from the same arrays, and use one thread."""
    times = np.empty((len(inputs), repeats, 2))
    for index, terms in enumerate(inputs):
        for repeat in range(repeats):
            found, times[index, repeat] = zip(
                *(cpu_timed(solve, *terms) for solve in (own, peer)), strict=True
            )
        np.testing.assert_allclose(*map(PottsModel(*terms).energy, found), rtol=1e-9)
    ours, theirs = np.median(times, axis=1).mean(axis=0)
    return [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]


def speed(shared):
    energies = [problem.terms for problem in problems(shared)]

    def own_cut(*terms):
        return PottsModel(*terms).map()

    rows = [
        race("MAP", own_cut, peers.maxflow_cut, energies),
        race("six solutions", own_list, peer_list, energies),
    ]
    header = ["task", "ddcore, ms", "PyMaxflow, ms", "times faster"]
    table("Processor time on the paper's energies, with building the graph", header, rows)
