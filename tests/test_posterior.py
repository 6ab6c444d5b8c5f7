"""`Posterior` scores partitions, and its draws follow those scores."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ddcore import Posterior, Prior
from helpers import assert_partition, holed_mask


@pytest.fixture(scope="module")
def posterior(image):
    return Posterior(image, mask=holed_mask())


def test_atoms_and_draws_are_partitions(posterior):
    assert_partition(posterior.atoms, holed_mask())
    draws = posterior.sample(4, rng=1, thin=2)
    assert draws.shape == (4, posterior.atoms.max() + 1)
    for draw in draws:
        assert_partition(draw[posterior.atoms], holed_mask())
    assert_array_equal(posterior.sample(4, rng=1, thin=2), draws)
    assert posterior.sample(0, rng=1).shape == (0, posterior.n_atoms + 1)


def test_a_partition_may_be_given_in_any_form(posterior):
    (draw,) = posterior.sample(1, rng=0)
    picture = draw[posterior.atoms]
    picture[0, :3] = [5, 6, 7]  # Masked, so ignored.
    forms = [draw[1:], draw.tolist(), picture, draw * np.int64(-(2**40))]
    expected = posterior.log_prob(draw)
    assert np.isfinite(expected)
    for form in forms:
        assert posterior.log_prob(form) == pytest.approx(expected)
        assert_array_equal(
            posterior.sample(2, rng=3, init=form), posterior.sample(2, rng=3, init=draw)
        )


def test_each_piece_of_a_value_is_an_atom():
    posterior = Posterior(np.zeros((1, 4)), atoms=[[7, 0, 0, 7]])
    assert posterior.atoms.tolist() == [[1, 2, 2, 3]]
    assert posterior.log_prob([1, 2, 1]) == -np.inf
    with pytest.raises(ValueError, match="init"):
        posterior.sample(1, rng=0, init=[1, 2, 1])


def test_draws_match_the_enumerated_posterior():
    image = np.random.default_rng(0).normal(100, 3, (2, 3))
    prior = Prior(region=0, length=0, area=0, complexity=0)
    posterior = Posterior(image, atoms=np.arange(6).reshape(2, 3), prior=prior, data_range=(0, 255))
    # Labels that first appear in order name each partition once.
    states = [
        labels
        for labels in itertools.product(*(range(1, atom + 2) for atom in range(6)))
        if all(label <= max(labels[:i], default=0) + 1 for i, label in enumerate(labels))
    ]
    scores = np.array([posterior.log_prob(state) for state in states])
    assert np.isfinite(scores).sum() == 74
    expected = np.exp(scores - np.logaddexp.reduce(scores))
    assert expected.max() < 0.95, "too peaked to test anything"

    draws = posterior.sample(20_000, rng=0, thin=2)[:, 1:]
    batches = np.array([(draws == state).all(axis=1) for state in states]).reshape(-1, 40, 500)
    shares = batches.mean(axis=2)
    error = np.maximum(shares.std(axis=1) / np.sqrt(40), np.sqrt(expected / len(draws)))
    assert (abs(shares.mean(axis=1) - expected) <= 5 * error + 2 / len(draws)).all()


def test_a_mixture_can_be_sampled_but_not_scored(image):
    posterior = Posterior(image, models=["gaussian", "mixture"])
    (draw,) = posterior.sample(1, rng=0)
    with pytest.raises(ValueError, match="mixture"):
        posterior.log_prob(draw)


def test_bad_arguments_are_named(posterior):
    with pytest.raises(ValueError, match="labels has shape"):
        posterior.log_prob(np.ones(posterior.n_atoms + 2, int))
    with pytest.raises(ValueError, match="labels cuts through atom"):
        posterior.log_prob(np.arange(48 * 64).reshape(48, 64))
    with pytest.raises(TypeError, match="rng"):
        posterior.sample(1)
    with pytest.raises(ValueError, match="thin"):
        posterior.sample(1, rng=0, thin=0)
    with pytest.raises(ValueError, match="n must"):
        posterior.sample(-1, rng=0)
