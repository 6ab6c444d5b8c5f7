"""Fit the posterior's weights for the region scores themselves, by CMA-ES.

    python -m training.posterior SHARED classic|learned

Rewrites that entry of crates/ddcore/src/fitted.json, starting from it. The photographs are from
BSDS500 train; with learned cues, only those that the network never saw. The synthetic scenes have
seeds that no benchmark uses. Rebuild the extension afterwards.
"""

import json

import cma
import numpy as np
from scipy import sparse

from benches import data
from benches.data import FITTED

SCENE_SEEDS = range(1000, 1008)
# The first step of each weight's logarithm. `length` stays at 1 nat: the best partition barely
# changes when all weights grow together, so one of them has to set the unit.
STEPS = {
    "region": 0.5,
    "area": 0.6,
    "complexity": 0.5,
    "evidence": 0.08,
    "edge_power": 0.06,
    "independent_area": 0.15,
    "beta_power": 0.08,
    "texture_share": 0.4,
    "feature_beta": 0.4,
    "feature_floor": 0.5,
}


class Case:
    """An image's posterior, and how its atoms overlap the regions of each truth."""

    def __init__(self, image, truths, cues):
        self.bench, atoms = data.workbench(image, cues=cues, workers=1)
        ones, atoms = np.ones(atoms.size), atoms.ravel() - 1
        tables = [sparse.csr_array((ones, (atoms, truth.ravel()))) for truth in truths]
        self.starts = np.cumsum([0] + [table.shape[1] for table in tables[:-1]])
        self.overlaps = sparse.hstack(tables).tocoo()

    def scores(self, weights, plan, seed):
        """Covering, Rand index, variation of information and adjusted Rand index."""
        self.bench.set_weights(weights)
        labels, _ = self.bench.search(plan, seed)
        width, count = self.overlaps.shape[1], len(self.starts)
        cells = labels[self.overlaps.row].astype(np.intp) * width + self.overlaps.col
        joint = np.bincount(cells, self.overlaps.data, (labels.max() + 1) * width).reshape(
            -1, width
        )
        joint /= joint.sum() / count
        ours, theirs = joint.sum(1) / count, joint.sum(0)
        covering = (joint / (ours[:, None] + theirs - joint)).max(0) @ theirs / count
        both, first, second = (joint**2).sum() / count, ours @ ours, theirs @ theirs / count
        information = (2 * entropy(joint) - entropy(theirs)) / count - entropy(ours)
        adjusted = (both - first * second) / max((first + second) / 2 - first * second, 1e-12)
        return covering, 1 - first - second + 2 * both, information, adjusted


def entropy(shares):
    shares = shares[shares > 0]
    return -shares @ np.log2(shares)


def objective(photos, scenes, weights, plan, seed):
    """The loss, and the figures behind it."""
    text = json.dumps(weights)
    covering, rand, information, _ = np.mean([c.scores(text, plan, seed) for c in photos], axis=0)
    adjusted = np.mean([case.scores(text, plan, seed)[3] for case in scenes])
    loss = 0.12 * information - covering - 0.8 * rand - 0.4 * adjusted
    return loss, (covering, rand, information, adjusted)


def weights_at(start, point):
    moved = {
        name: float(f"{start[name] * np.exp(step * offset):.4g}")
        for (name, step), offset in zip(STEPS.items(), point, strict=True)
    }
    return start | moved


def load_cases(shared, cues):
    photos = [Case(*photo, cues) for photo in data.fitting_photographs(shared, cues)]
    drawn = (scene for kind in data.SCENE_KINDS for scene in data.scenes(kind, SCENE_SEEDS))
    return photos, [Case(image, [truth - 1], cues) for image, truth in drawn]


def main():
    parser = data.parser(__doc__)
    parser.add_argument("cues", choices=["classic", "learned"])
    parser.add_argument("--generations", type=int, default=40)
    parser.add_argument("--batch", type=int, default=60, help="photographs in a generation")
    parser.add_argument("--effort", default="default")
    arguments = parser.parse_args()
    photos, scenes = load_cases(arguments.shared, arguments.cues)
    start, plan = json.loads(FITTED.read_text())[arguments.cues], data.plan(arguments.effort)

    rng = np.random.default_rng(0)
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(STEPS)), 1.0, {"seed": 1, "verbose": -9})
    means = []
    for generation in range(arguments.generations):
        # A generation's candidates meet the same images and seed, so that only weights differ.
        batch = rng.permutation(photos)[: arguments.batch], rng.permutation(scenes)[:16]
        points = strategy.ask()
        results = [objective(*batch, weights_at(start, p), plan, generation) for p in points]
        strategy.tell(points, [loss for loss, _ in results])
        means.append(strategy.mean.copy())
        print(generation, np.round(min(results)[1], 3), weights_at(start, means[-1]), flush=True)

    # The later means wander about the optimum; their average is nearer to it than any one.
    best = weights_at(start, np.mean(means[2 * len(means) // 3 :], axis=0))
    print("on all images:", np.round(objective(photos, scenes, best, plan, 0)[1], 3), best)
    data.store_fitted({arguments.cues: best})


if __name__ == "__main__":
    main()
