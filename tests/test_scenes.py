"""The synthetic scenes are what their description says."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcore.scenes import KINDS, draw_scene
from helpers import assert_partition


def neighbours(labels):
    pairs = {
        pair
        for plane in (labels, labels.T)
        for pair in zip(plane[:-1].flat, plane[1:].flat, strict=True)
    }
    return [(a, b) for a, b in pairs if a != b]


def moments(image, labels):
    values = {k: np.atleast_3d(image)[labels == k] for k in np.unique(labels)}
    return {k: v.mean(axis=0) for k, v in values.items()}, {
        k: v.std(axis=0).mean() for k, v in values.items()
    }


@settings(max_examples=25)
@given(st.sampled_from(KINDS), st.integers(2, 8), st.booleans(), st.integers(0, 10**6))
def test_regions_are_connected_and_large(kind, n_regions, colour, seed):
    image, labels = draw_scene(kind, (128, 150), n_regions, colour, seed)
    assert (image.dtype, image.shape) == (np.uint8, (128, 150, 3) if colour else (128, 150))
    assert_partition(labels)
    assert labels.max() == n_regions
    assert np.bincount(labels.ravel())[1:].min() >= 0.05 * labels.size


def test_a_seed_fixes_the_scene():
    np.testing.assert_equal(draw_scene("mixed", rng=5), draw_scene("mixed", rng=5))


@pytest.mark.parametrize("colour", [False, True])
class TestWhatSetsRegionsApart:
    def test_the_least_step_equals_the_noise(self, colour):
        image, labels = draw_scene("mean", 256, 5, colour, 1)
        means, deviations = moments(image, labels)
        step = min(np.linalg.norm(means[a] - means[b]) for a, b in neighbours(labels))
        assert list(deviations.values()) == pytest.approx([step] * 5, rel=0.06)

    def test_variance_alone(self, colour):
        image, labels = draw_scene("variance", 256, 6, colour, 2)
        means, deviations = moments(image, labels)
        assert np.ptp(list(means.values()), axis=0).max() < 2
        assert min(abs(np.log2(deviations[a] / deviations[b])) for a, b in neighbours(labels)) > 0.9

    def test_texture_alone(self, colour):
        means, deviations = moments(*draw_scene("texture", 128, 8, colour, 3))
        assert np.ptp(list(means.values()), axis=0).max() < 0.2
        assert np.ptp(list(deviations.values())) < 0.2


@pytest.mark.parametrize("bad", [{"kind": "plaid"}, {"size": 8}, {"n_regions": 9}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        draw_scene(**{"kind": "mean"} | bad)
