"""What `explore` adds, on BSDS500 val. Every calibration, the rivals' too, is fitted on train."""

import numpy as np
from scipy import special
from sklearn.isotonic import IsotonicRegression

import ddcore
from benches import agreement, data, peers
from benches.report import table, timed
from ddcore._core import Workbench
from training import calibration

SHARE, CUE = 0, 4  # Columns of the calibration's terms.


def answers(shared):
    yardstick, scored, times = data.yardstick(shared), [], []
    for image, truths in data.photographs(shared, "val").values():
        ensemble, ours = timed(ddcore.explore, image)
        times.append((ours, timed(peers.opencv_hfs, peers.to_bgr(image))[1]))
        found = (ddcore.segment(image), ensemble.consensus, *ensemble.alternatives)
        segment, consensus, *alternatives = (
            yardstick.score_image(each.labels, truths) for each in found
        )
        scored.append(
            (segment, consensus, alternatives[0], max(alternatives, key=lambda row: row[0]))
        )
    names = (
        "`segment`",
        "`consensus`",
        "the heaviest alternative",
        "the best of five alternatives",
    )
    pooled = (yardstick.pool(column) for column in zip(*scored, strict=True))
    rows = [
        [name, f"{s.covering:.3f}", f"{s.pri:.3f}", f"{s.vi:.3f}"]
        for name, s in zip(names, pooled, strict=True)
    ]
    table("Alternatives and consensus", ["", "covering", "PRI", "VI"], rows)
    ours, hfs = np.median(times, axis=0)
    table("Time of `explore`", ["ms", "÷ HFS"], [[f"{ours:.1f}", f"{ours / hfs:.2f}"]])


def greedy(bench):
    return bench.greedy_draws(Workbench.exploration("default"))


def measure(shared):
    """For edges and for pairs: cases from draws and from greedy answers, and what users get."""
    rng, edges, pairs = np.random.default_rng(1), [], []
    for image, truths in data.photographs(shared, "val").values():
        (bench, atoms), ensemble = data.workbench(image), ddcore.explore(image)
        both = calibration.sampled(bench), greedy(bench)
        p, q = agreement.random_pairs(atoms.shape, 2000, rng)
        pairs.append(
            [
                *(agreement.pair_cases(bench, draws, truths, p, q) for draws in both),
                ensemble.separation(p, q),
            ]
        )
        ends = np.array([ends for ends, _, _ in bench.boundary_terms(both[0])])
        along = along_edges(ensemble.boundary_probability, atoms - 1, ends)
        edges.append(
            [*(agreement.edge_cases(bench, atoms, draws, truths) for draws in both), along]
        )
    for found in (edges, pairs):
        sampled, pooled_greedy, public = zip(*found, strict=True)
        yield agreement.pooled(sampled), agreement.pooled(pooled_greedy), np.concatenate(public)


def along_edges(probability, atoms, ends):
    """A map's mean along each edge, over the pixels on both sides."""
    count = atoms.max() + 1
    sums, lengths = np.zeros((2, count * count))
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        keys = np.minimum(atoms[here], atoms[there]) * count + np.maximum(atoms[here], atoms[there])
        sums += np.bincount(
            keys.ravel(), (probability[here] + probability[there]).ravel() / 2, len(sums)
        )
        lengths += np.bincount(keys.ravel(), minlength=len(sums))
    wanted = ends.min(1) * count + ends.max(1)
    return sums[wanted] / lengths[wanted]


def probabilities(shared, diagram=None):
    def isotonic(train, test, column):
        fit = IsotonicRegression(out_of_bounds="clip").fit(
            train.terms[:, column], train.shares, train.weights
        )
        return fit.predict(test.terms[:, column])

    fitting = zip(
        *(calibration.cases(shared, "learned", draw) for draw in (calibration.sampled, greedy)),
        strict=True,
    )
    columns, curves = [], []
    for (train, train_greedy), (test, test_greedy, public) in zip(
        fitting, measure(shared), strict=True
    ):
        methods = {
            "`explore`, read from its results": public,
            "`explore`, before edges are drawn as pixels": special.expit(
                test.terms @ agreement.fit_logistic(train)
            ),
            "greedy answers at the same scales, calibrated alike": special.expit(
                test_greedy.terms @ agreement.fit_logistic(train_greedy)
            ),
            "the edge cue alone, isotonic": isotonic(train, test, CUE),
            "the share of draws alone, isotonic": isotonic(train, test, SHARE),
            "the share of greedy answers alone, isotonic": isotonic(
                train_greedy, test_greedy, SHARE
            ),
            "the share of draws, uncalibrated": test.terms[:, SHARE],
        }
        columns.append([f"{agreement.calibration_error(p, test):.3f}" for p in methods.values()])
        columns.append([f"{agreement.brier(p, test):.5f}" for p in methods.values()])
        curves.append([agreement.reliability(p, test) for p in (public, test.terms[:, SHARE])])
    header = ["", "boundaries: error", "Brier", "pairs: error", "Brier"]
    table("Calibration", header, zip(methods, *columns, strict=True))
    if diagram:
        draw_reliability(curves, diagram)


def draw_reliability(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.4), layout="constrained")
    titles = ("boundary_probability", "separation")
    for axes, title, (public, raw) in zip(
        figure.subplots(1, 2, sharey=True), titles, curves, strict=True
    ):
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        axes.plot(*raw[1:], "o--", color="0.55", markersize=4, label="share of draws")
        axes.plot(*public[1:], "o-", color="#0b6fa4", label="as returned")
        axes.set(title=title, xlabel="probability", aspect="equal", xlim=(0, 1), ylim=(0, 1))
    figure.axes[0].set_ylabel("share of annotators who separate")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=100)
