"""`explore` and the `Ensemble` that it returns."""

import itertools
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ddcore import explore, metrics, segment
from ddcore.scenes import draw_scene
from helpers import assert_partition, assert_same_result, blocks, holed_mask, run_python


@pytest.fixture(scope="module", params=["whole", "masked"])
def valid(request):
    return holed_mask() if request.param == "masked" else np.ones((48, 64), bool)


@pytest.fixture(scope="module")
def ensemble(image, valid):
    return explore(image, mask=valid)


@pytest.fixture(scope="module")
def doubtful():
    """A photograph, which unlike `blocks` can be read in many ways."""
    from skimage.data import astronaut

    return astronaut()[:384:3, ::3]


def random_pixels(shape, seed):
    return np.random.default_rng(seed).integers(shape[:2], size=(300, 2))


def assert_conventions(ensemble, k, valid):
    alternatives, weights = ensemble.alternatives, ensemble.weights
    assert 1 <= len(alternatives) == len(weights) <= k
    assert weights.sum() == pytest.approx(1)
    assert weights.min() > 0
    assert (np.diff(weights) <= 0).all()
    assert len({found.labels.tobytes() for found in alternatives}) == len(alternatives)
    for found in (*alternatives, ensemble.consensus):
        assert_partition(found.labels, valid)
        assert found.regions["area"].sum() == valid.sum()
    probability = ensemble.boundary_probability
    assert (probability.dtype, probability.shape) == (np.float32, valid.shape)
    assert 0 <= probability.min() <= probability.max() <= 1
    assert not probability[~valid].any()


def assert_same_ensemble(first, second):
    for pair in zip(first.alternatives, second.alternatives, strict=True):
        assert_same_result(*pair)
    assert_same_result(first.consensus, second.consensus)
    assert_same_result(first.cut(6), second.cut(6))
    assert_array_equal(first.weights, second.weights)
    assert_array_equal(first.boundary_probability, second.boundary_probability)
    p, q = (random_pixels(first.consensus.labels.shape, seed) for seed in (0, 1))
    assert_array_equal(first.separation(p, q), second.separation(p, q))
    np.testing.assert_equal(vars(first.diagnostics), vars(second.diagnostics))


def test_conventions(ensemble, valid):
    assert_conventions(ensemble, 5, valid)
    assert ensemble.boundary_probability is ensemble.boundary_probability
    assert not ensemble.boundary_probability.flags.writeable
    assert not ensemble.weights.flags.writeable
    assert "48 x 64" in repr(ensemble)


@pytest.mark.parametrize("k", [1, 3, 12])
def test_k_bounds_the_alternatives(doubtful, k):
    ensemble = explore(doubtful, k)
    assert_conventions(ensemble, k, np.ones(doubtful.shape[:2], bool))
    assert len(ensemble.alternatives) >= min(k, 4)


def test_a_plain_image_is_read_with_confidence(ensemble, valid):
    _, truth = blocks()
    assert metrics.adjusted_rand_index(ensemble.consensus.labels[:8], truth[:8] * valid[:8]) > 0.95
    assert np.median(ensemble.boundary_probability[32:, 27:29].max(axis=1)) > 0.8
    assert ensemble.boundary_probability[32:, 6:20].max() < 0.2
    assert ensemble.separation((40, 10), (40, 50)) > 0.8
    assert ensemble.separation((40, 10), (34, 20)) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_an_image_with_two_readings_gives_both(seed):
    # One boundary is plain. The other is given the contrast at which `segment` changes its mind.
    coarse = np.ones((96, 128), np.int32)
    coarse[:, 48:] = 2
    fine = coarse.copy()
    fine[48:, 48:] = 3
    base, low, high = np.random.default_rng(seed).normal(80.0 * coarse, 8), 0, 40
    for _ in range(8):
        contrast = (low + high) / 2
        image = base + contrast * (fine == 3)
        labels = segment(image).labels
        low, high = (low, contrast) if labels[20, 90] != labels[70, 90] else (contrast, high)
    ensemble = explore(image)
    for reading in (coarse, fine):
        agreement = [metrics.adjusted_rand_index(a.labels, reading) for a in ensemble.alternatives]
        assert max(agreement) > 0.95
    assert 0.1 < ensemble.separation((20, 90), (70, 90)) < 0.9


def test_the_seed_and_not_the_workers_decides(doubtful):
    expected = explore(doubtful, workers=1)
    for workers in (2, 5):
        assert_same_ensemble(explore(doubtful, workers=workers), expected)
    assert explore(doubtful, rng=1).diagnostics.moves != expected.diagnostics.moves


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (9, 1), (2, 2, 3), (5, 7, 6), (40, 50, 3)])
@pytest.mark.parametrize("constant", [False, True])
def test_tiny_and_constant_images(shape, constant):
    image = np.full(shape, 0.5) if constant else np.random.default_rng(0).random(shape)
    ensemble = explore(image)
    assert_conventions(ensemble, 5, np.ones(shape[:2], bool))
    assert ensemble.cut(1).n_regions == 1
    assert "R-hat" in str(ensemble.diagnostics)
    assert ensemble.figure().ndim == 3
    if constant:
        assert ensemble.consensus.n_regions == 1


def test_a_fully_masked_image(image):
    nothing = np.zeros((48, 64), bool)
    ensemble = explore(image, mask=nothing)
    assert_conventions(ensemble, 1, nothing)
    assert np.isnan(ensemble.separation((0, 0), (1, 1)))
    assert ensemble.cut(0).n_regions == 0
    assert "R-hat" in str(ensemble.diagnostics)
    assert ensemble.figure().ndim == 3


def test_an_image_over_the_working_size():
    image, _ = draw_scene("mixed", 200, 5, True)
    image, valid = image.repeat(6, 0).repeat(7, 1), np.ones((1200, 1400), bool)
    valid[301:603, 203:405] = False
    ensemble = explore(image, 2, mask=valid, effort="fast")
    assert_conventions(ensemble, 2, valid)
    assert_partition(ensemble.cut(4).labels, valid)
    assert ensemble.cut(4).n_regions == 4


def test_masked_pixels_do_not_matter(image):
    spoilt = np.where(holed_mask()[..., None], image, np.nan).astype(np.float32)
    expected = explore(image.astype(np.float32), mask=holed_mask())
    assert_same_ensemble(explore(np.ma.masked_invalid(spoilt)), expected)


def test_cuts_are_exact_and_nested(ensemble, valid):
    cuts = {count: ensemble.cut(count) for count in (3, 4, 5, 8, 40)}
    for count, found in cuts.items():
        assert found.n_regions == found.labels.max() == count
        assert_partition(found.labels, valid)
    for coarse, fine in itertools.pairwise(cuts.values()):
        pairs = set(zip(fine.labels[valid], coarse.labels[valid], strict=True))
        assert len(pairs) == fine.n_regions


def test_an_impossible_cut_says_what_is_possible(ensemble, valid):
    fewest = 1 if valid.all() else 3
    for count in (fewest - 1, 10**6):
        with pytest.raises(ValueError, match=rf"n_regions.*\b{fewest} to \d+"):
            ensemble.cut(count)
    with pytest.raises(TypeError, match="n_regions"):
        ensemble.cut(2.0)


def test_separation(ensemble, valid):
    p, q = random_pixels(valid.shape, 0), random_pixels(valid.shape, 1)
    chances = ensemble.separation(p, q)
    assert (chances.dtype, chances.shape) == (np.float64, (300,))
    assert_array_equal(np.isnan(chances), ~(valid[tuple(p.T)] & valid[tuple(q.T)]))
    assert 0 <= np.nanmin(chances) < np.nanmax(chances) <= 1
    assert_array_equal(ensemble.separation(q, p), chances)
    assert_array_equal(ensemble.separation(p, p), np.where(valid[tuple(p.T)], 0, np.nan))
    assert_array_equal(ensemble.separation(np.asfortranarray(p, np.uint8), q.tolist()), chances)
    assert ensemble.separation(p[:0], q[:0]).shape == (0,)


def test_separation_broadcasts(ensemble):
    one = ensemble.separation((40, 10), (5, 60))
    assert type(one) is float
    everywhere = ensemble.separation((40, 10), np.moveaxis(np.indices((48, 64)), 0, 2))
    assert (everywhere.shape, everywhere[5, 60]) == ((48, 64), one)


@pytest.mark.parametrize(
    ("p", "error", "message"),
    [
        ((48, 0), ValueError, "outside"),
        ((0, -1), ValueError, "outside"),
        ((1.5, 2), TypeError, "p must be an array of integers"),
        ((1, 2, 3), ValueError, "p has shape"),
        (3, ValueError, "p has shape"),
        ([(1, 2)] * 3, ValueError, "as many pixels"),
    ],
)
def test_bad_pixels(ensemble, p, error, message):
    with pytest.raises(error, match=message):
        ensemble.separation(p, [(0, 0), (1, 1)])


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("k", 0, ValueError),
        ("k", 10**6, ValueError),
        ("k", 2.0, TypeError),
        ("chains", 0, ValueError),
        ("chains", 2**30, ValueError),
        ("draws", 0, ValueError),
        ("draws", 2**30, ValueError),
        ("draws", True, TypeError),
        ("effort", "heroic", ValueError),
        ("scale", -1, ValueError),
        ("progress", "yes", TypeError),
        ("colour", True, TypeError),
    ],
)
def test_bad_options(image, name, value, error):
    with pytest.raises(error, match=rf"\b{name}\b"):
        explore(image, **{name: value})


def test_pickles_and_outlives_the_users_arrays(doubtful):
    def arrays():
        rng, size = np.random.default_rng(0), doubtful.shape[:2]
        return {
            "image": doubtful.copy(),
            "mask": np.indices(size).sum(axis=0) > 20,
            "edges": rng.random(size, np.float32),
            "features": rng.random((*size, 2), np.float32),
            "atoms": np.ravel_multi_index(np.indices(size) // 8, size).astype(np.uint32),
        }

    given = arrays()
    ensemble = explore(**given)
    for array in given.values():
        array[:] = 0
    expected = explore(**arrays())
    assert_same_ensemble(pickle.loads(pickle.dumps(ensemble)), expected)
    assert_same_ensemble(ensemble, expected)


def test_segmentations_share_one_copy_of_the_pixels(doubtful):
    ensemble = pickle.loads(pickle.dumps(explore(doubtful)))
    found = [*ensemble.alternatives, ensemble.consensus, ensemble.cut(3)]
    assert len({id(each._pixels.values) for each in found}) == 1


def test_progress(doubtful, capfd):
    shares = []
    explore(doubtful, draws=60, progress=shares.append, workers=1)
    assert shares
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    explore(doubtful, effort="fast", progress=True)
    assert "100%" in capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="uses signals")
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_interrupts(workers):
    script = f"""
import os, signal, threading, time
import ddcore
from ddcore.scenes import draw_scene
image, _ = draw_scene("mixed", 256, 6, True)
signal.signal(signal.SIGINT, signal.default_int_handler)
start = time.monotonic()
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    ddcore.explore(image, effort="thorough", chains=16, draws=1000, workers={workers})
except KeyboardInterrupt:
    print(time.monotonic() - start - 0.3)
"""
    assert float(run_python("-c", script)) < 0.5
