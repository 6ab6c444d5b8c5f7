"""The scores agree with independent implementations."""

import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import distance_transform_edt
from skimage.metrics import variation_of_information
from sklearn.metrics import adjusted_rand_score, rand_score

from ddcore import metrics

SCORES = [getattr(metrics, name) for name in metrics.__all__]
label_pairs = array_shapes(min_dims=2, max_dims=2, max_side=12).flatmap(
    lambda shape: st.tuples(*[arrays(np.int64, shape, elements=st.integers(0, 4))] * 2)
)


@given(label_pairs)
def test_region_scores_match_scikit(pair):
    flat = [labels.ravel() for labels in pair]
    assert metrics.rand_index(*pair) == pytest.approx(rand_score(*flat))
    assert metrics.adjusted_rand_index(*pair) == pytest.approx(adjusted_rand_score(*flat))
    bits = variation_of_information(*pair).sum()
    assert metrics.variation_of_information(*pair) == pytest.approx(bits, abs=1e-9)


def test_several_truths_match_the_benchmark(shared):
    bsds = runpy.run_path(shared / "tools" / "bsds.py")
    for path in sorted((shared / "data/bsds500/val/groundTruth").glob("*.mat"))[:3]:
        labels, *truths = bsds["load_truths"](path)
        scores = (metrics.covering, metrics.rand_index, metrics.variation_of_information)
        expected = bsds["score_image"](labels, truths)[:3]
        assert [score(labels, truths) for score in scores] == pytest.approx(expected)


def test_covering_is_of_the_truth_by_the_labels():
    one, two = [[1, 1, 1, 1]], [[1, 2, 2, 2]]
    assert metrics.covering(one, two) == pytest.approx(1 / 4 * 1 / 4 + 3 / 4 * 3 / 4)
    assert metrics.covering(two, one) == pytest.approx(3 / 4)


@given(label_pairs, st.sampled_from([0, 1, 1.5, 2.3, 40]))
def test_boundary_f_matches_a_distance_transform(pair, tolerance):
    def boundary(labels):
        padded = np.pad(labels, (0, 1), "edge")
        return (labels != padded[1:, :-1]) | (labels != padded[:-1, 1:])

    ours, theirs = map(boundary, pair)
    expected = float(ours.any() == theirs.any())
    if ours.any() and theirs.any():
        precision = np.mean(distance_transform_edt(~theirs)[ours] <= tolerance)
        recall = np.mean(distance_transform_edt(~ours)[theirs] <= tolerance)
        expected = 2 * precision * recall / (precision + recall or 1)
    assert metrics.boundary_f(*pair, tolerance=tolerance) == pytest.approx(expected)


def test_boundary_precision_takes_any_truth_and_recall_takes_all():
    left, right = (np.tile(np.arange(20) > column, (5, 1)) for column in (4, 14))
    assert metrics.boundary_f(left, [left, right], tolerance=1) == pytest.approx(2 / 3)


@pytest.mark.parametrize("score", SCORES)
def test_zero_is_a_region_unless_masked(score):
    truth = np.repeat([[1, 1, 1, 2, 2, 2]], 4, axis=0)
    labels = truth * np.int64(-(2**40))
    perfect = 0 if score is metrics.variation_of_information else 1
    assert score(labels, truth) == perfect
    labels[0] = 0
    assert score(labels, truth) != perfect
    assert score(labels, truth, mask=labels != 0) == perfect


@pytest.mark.parametrize("score", SCORES)
def test_bad_arguments_are_named(score):
    labels = np.ones((3, 4), int)
    with pytest.raises(ValueError, match="truth has shape"):
        score(labels, labels.T)
    with pytest.raises(TypeError, match="labels must be"):
        score(labels / 2, labels)
    with pytest.raises(ValueError, match="nothing to score"):
        score(labels, labels, mask=labels == 0)
