"""Expected losses against plain formulas and other libraries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from sklearn.metrics import jaccard_score

import ddcore
from ddcore import metrics
from ddcore.diverse import bayes_risks, min_bayes_risk, true_losses


def mean_iou(a, b, background=None):
    labels = [label for label in np.union1d(a, b) if label != background]
    ratios = [np.sum((a == c) & (b == c)) / np.sum((a == c) | (b == c)) for c in labels]
    return np.mean(ratios) if labels else 1.0


REFERENCES = {
    "hamming": lambda a, b: np.mean(a != b),
    "iou": lambda a, b: 1 - mean_iou(a, b),
    "vi": metrics.variation_of_information,
    "rand": lambda a, b: np.mean((a[:, None] == a) != (b[:, None] == b)),
    "covering": lambda a, b: 1 - (metrics.covering(a, b) + metrics.covering(b, a)) / 2,
}


@pytest.mark.parametrize("loss", REFERENCES)
@given(
    solutions=arrays(int, (3, 9), elements=st.sampled_from([-1, 0, 1, 2**32 - 1, 2**40])),
    energies=arrays(float, 3, elements=st.floats(-5, 5)),
    weights=arrays(int, 9, elements=st.integers(0, 3)).filter(np.any),
)
def test_risks_follow_their_formulas(loss, solutions, energies, weights):
    chances = np.exp(-energies / 2) / np.exp(-energies / 2).sum()
    repeated = solutions.repeat(weights, axis=1)
    expected = [[REFERENCES[loss](a, b) for b in repeated] for a in repeated] @ chances
    options = {"loss": loss, "temperature": 2, "node_weights": weights}
    assert_allclose(bayes_risks(solutions, energies, **options), expected, atol=1e-9)
    assert expected[min_bayes_risk(solutions, energies, **options)] <= expected.min() + 1e-9


@pytest.mark.parametrize("background", [0, 2, -7])
def test_iou_of_large_images_leaves_out_the_background(background):
    rng = np.random.default_rng(0)
    truth, *solutions = rng.integers(0, 3, (3, 300, 47), np.uint8).repeat(5, axis=2)
    labels = [label for label in range(3) if label != background]
    expected = [
        1 - jaccard_score(truth.ravel(), each.ravel(), labels=labels, average="macro")
        for each in solutions
    ]
    assert_allclose(true_losses(solutions, truth, loss="iou", background=background), expected)


def test_temperature_moves_the_choice_from_the_lowest_energy_to_the_middle():
    solutions, energies = [[1, 1, 1], [1, 1, 0], [0, 0, 0]], 1e9 + np.array([2, 1, 0])
    chosen = [min_bayes_risk(solutions, energies, temperature=t) for t in (0, 1e-320, 5, np.inf)]
    assert chosen == [2, 2, 1, 1]
    assert min_bayes_risk([[0], [1]], [1, 0], temperature=np.inf) == 1
    assert min_bayes_risk([[0], [0], [1]], [np.inf, np.inf, 0], temperature=np.inf) == 2


def test_a_callable_gets_the_answer_and_then_the_truth():
    def missed(answer, truth):
        return np.sum(truth & ~answer)

    assert min_bayes_risk([[True, False], [True, True]], [0, 3], loss=missed) == 1


def test_alternatives_are_compared_as_partitions_without_their_masked_pixels(image):
    mask = np.ones(image.shape[:2], bool)
    mask[:20] = False
    found = [ddcore.segment(image, mask=mask, scale=scale, effort="fast") for scale in (0.05, 50)]
    a, b = (each.labels[mask] for each in found)
    for loss, reference in [(None, "vi"), ("iou", "covering")]:
        expected = REFERENCES[reference](a, b) / 2
        assert expected > 0
        assert_allclose(bayes_risks(found, [0, 0], loss=loss), expected)
    unlike = 1 - metrics.rand_index(a, b)
    assert_allclose(true_losses(found, found[1].labels, loss="hamming"), [unlike, 0], atol=1e-3)


def test_an_ensemble_brings_its_own_weights():
    from skimage import data

    ensemble = ddcore.explore(data.coffee()[::4, ::4], effort="fast")
    labels = [each.labels for each in ensemble.alternatives]
    assert len(labels) > 1
    expected = [[REFERENCES["vi"](a, b) for b in labels] for a in labels] @ ensemble.weights
    assert_allclose(bayes_risks(ensemble), expected)
    assert min_bayes_risk(ensemble) == expected.argmin()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"solutions": []}, "solutions is empty"),
        ({"solutions": [0, 1]}, r"give \(m, n\)"),
        ({"solutions": [[0, 1], [0]]}, r"solutions\[1\] has shape"),
        ({"solutions": np.eye(2)}, "solutions must be an array of"),
        ({"energies": None}, "energies is needed"),
        ({"energies": [0]}, "one a solution"),
        ({"energies": [0, np.nan]}, "no NaN"),
        ({"temperature": np.nan}, "temperature"),
        ({"loss": "dice"}, "one of"),
        ({"loss": np.subtract}, "one finite number"),
        ({"loss": np.dot, "node_weights": [1, 1]}, "callable"),
        ({"node_weights": [1, -1]}, "0 or more"),
        ({"node_weights": [0, 0]}, "no node counts"),
        ({"background": 0}, "only to"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        min_bayes_risk(**{"solutions": [[0, 1], [1, 1]], "energies": [0, 1]} | changes)


def test_labelings_bring_their_own_energies():
    rows, energies = np.int32([[[0, 0, 0]], [[1, 1, 0]], [[1, 1, 1]]]), np.array([1.0, 1.1, 1.2])
    found = ddcore.diverse.Labelings(rows, energies, np.zeros((3, 1)))
    assert_allclose(bayes_risks(found), bayes_risks(rows.tolist(), energies))
    assert_allclose(true_losses(found, rows[0]), [0, 2 / 3, 1])
