"""`Posterior.sample` draws from `Posterior.log_prob`, and the mutants still fit the source."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from ddcore import Posterior, Prior

BATCHES, BATCH_SIZE = 50, 2000


def labellings(count):
    """Every partition of a set, with labels that first appear in order."""
    rows = [(1,)]
    for _ in range(count - 1):
        rows = [(*row, label) for row in rows for label in range(1, max(row) + 2)]
    return np.array(rows)


def test_draws_match_all_1434_partitions_of_a_3x3_grid():
    image = np.random.default_rng(0).normal(100, 3, (3, 3))
    prior = Prior(region=0, length=0, area=0, complexity=0)
    options = {
        "atoms": np.arange(9).reshape(3, 3),
        "edges": np.zeros((3, 3)),
        "data_range": (0, 255),
    }
    # Pay each region what it costs on average, so that no partition is too rare to count.
    unpaid = Posterior(image, prior=prior, **options)
    cost = (unpaid.log_prob(np.ones(9, int)) - unpaid.log_prob(np.arange(9))) / 8
    prior = Prior(region=-cost, length=0, area=0, complexity=0)
    posterior = Posterior(image, prior=prior, **options)

    states = labellings(9)
    scores = np.array([posterior.log_prob(state) for state in states])
    states, scores = states[np.isfinite(scores)], scores[np.isfinite(scores)]
    assert len(states) == 1434
    expected = np.exp(scores - np.logaddexp.reduce(scores))

    draws = posterior.sample(BATCHES * BATCH_SIZE, rng=0)[:, 1:]
    digits = 10 ** np.arange(9)[::-1]
    visited = np.searchsorted(states @ digits, draws @ digits)
    np.testing.assert_array_equal(states[visited], draws)
    batches = visited.reshape(BATCHES, BATCH_SIZE)
    shares = np.array([np.bincount(batch, minlength=1434) / BATCH_SIZE for batch in batches])

    common = expected * len(draws) > 20
    assert common.sum() > 1000, "too peaked to test much"
    assert shares.any(axis=0)[common].all()
    error = np.maximum(shares.std(axis=0) / np.sqrt(BATCHES), np.sqrt(expected / len(draws)))
    standardised = (shares.mean(axis=0) - expected) / error
    assert abs(standardised[common]).max() < 5
    assert np.mean(standardised**2) < 1 + 5 * np.sqrt(2 / 1434)

    regions = shares @ states.max(axis=1)
    assert abs(regions.mean() - expected @ states.max(axis=1)) < 5 * regions.std() / np.sqrt(
        BATCHES
    )


@pytest.fixture(scope="module")
def mutate():
    return runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "mutate.py"))


def test_every_mutant_still_matches_the_source(mutate):
    switched = "".join(map(mutate["with_switches"], mutate["MUTANTS"]))
    assert switched.count("is_mutant(") == len(mutate["LISTED"])


@pytest.mark.parametrize("text", ["a + c", "a + b; a + b"])
def test_a_stale_or_ambiguous_mutant_is_an_error(mutate, text):
    with pytest.raises(LookupError, match="not once"):
        mutate["locate"]("file.rs", mutate["Mutant"]("name", "a + «b»", "test"), text)
