"""`SceneLabeler`, on drawn images."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ddcore import diverse
from ddcore.graphical import FigureGround
from ddcore.scene import FEATURES, SceneLabeler
from helpers import holed_mask, landscape

pytest.importorskip("sklearn")

IMAGES, TRUTHS = zip(*map(landscape, range(4)), strict=True)
NEW, NEW_TRUTH = landscape(100)


@pytest.fixture(scope="module")
def model():
    return SceneLabeler().fit(IMAGES, TRUTHS)


def accuracy(draw, **options):
    """On a new scene, of a labeller fitted on four that `draw` makes from a seed."""
    images, truths = zip(*map(draw, range(4)), strict=True)
    image, truth = draw(100)
    return np.mean(SceneLabeler(**options).fit(images, truths).predict(image) == truth)


def test_it_learns_colours(model):
    found = model.predict(NEW)
    assert found.dtype == np.int32
    assert np.mean(found == NEW_TRUTH) > 0.97
    assert (model.classes.tolist(), repr(model)) == ([0, 1, 2], "<SceneLabeler for 3 classes>")


def test_it_labels_other_sizes(model):
    image, truth = landscape(101, (150, 110))
    assert np.mean(model.predict(image) == truth) > 0.95


def test_it_learns_textures_of_the_same_mean(quick_fit):
    def draw(seed):
        rng = np.random.default_rng(seed)
        rows, columns = np.indices((64, 96))
        truth = (columns > rng.integers(35, 60)) ^ (seed % 2 == 1)
        stripes = np.sin(np.where(truth, rows, columns) * np.pi / 2 + 0.7)
        return rng.normal(128 + 50 * stripes, 4).astype(np.uint8), truth

    assert accuracy(draw) > 0.9


def test_it_learns_left_from_right_unless_it_mirrors(quick_fit):
    def draw(seed):
        rng = np.random.default_rng(seed)
        truth = np.tile(np.arange(64) > rng.integers(26, 38), (48, 1)).astype(int)
        colours = np.array([[200, 80, 60], [60, 90, 200]])[truth ^ seed % 2]
        return rng.normal(colours, 4).astype(np.uint8), truth

    assert accuracy(draw, mirror=False) > 0.95


@pytest.mark.parametrize(
    ("values", "ignore"), [([7, 2**31 - 1, 300], 0), ([255, 0, 0], -1), ([1.0, 2.0, 2.0], 255)]
)
def test_classes_and_ignore_are_any_numbers(values, ignore, quick_fit):
    labels = [np.take(values, truth) for truth in TRUTHS]
    labels[0][:20] = labels[1][:] = ignore
    model = SceneLabeler().fit(iter(IMAGES), iter(labels), ignore)
    assert model.classes.tolist() == sorted(set(values))
    expected = np.where(holed_mask(), np.take(values, NEW_TRUTH), ignore)
    assert np.mean(model.predict(NEW, mask=holed_mask()) == expected) > 0.95


def test_strokes_are_enough(quick_fit):
    hidden = np.ones((48, 64), bool)
    hidden[4::10, 3:-3] = False
    model = SceneLabeler().fit(IMAGES, [np.ma.MaskedArray(truth, hidden) for truth in TRUTHS])
    assert np.mean(model.predict(NEW) == NEW_TRUTH) > 0.95


def test_grey_images(quick_fit):
    assert accuracy(lambda seed: (landscape(seed)[0][..., 0], landscape(seed)[1])) > 0.95


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-60, 0), (1, 1e9)])
def test_bands_keep_their_absolute_values(gain, offset, quick_fit):
    """Each image has one class, so nothing but its level tells which."""

    def draw(seed):
        noise = np.random.default_rng(seed).normal(size=(5, 32, 32))
        return (noise + 10 + 8 * (seed % 2)) * gain + offset, np.full((32, 32), seed % 2)

    model = SceneLabeler(channel_axis=0).fit(*zip(*map(draw, range(6)), strict=True))
    for image, truth in map(draw, (100, 101)):
        assert np.mean(model.predict(image) == truth) > 0.95
    with pytest.raises(ValueError, match=r"image is of 4 bands, but .* are of 5 bands"):
        model.predict(image[:4])


def test_masked_pixels_do_not_count(model):
    mask = holed_mask()
    found = model.predict(NEW, mask=mask)
    assert_array_equal(found == 255, ~mask)
    hidden = np.dstack([~mask] * 3)
    assert_array_equal(model.predict(np.ma.MaskedArray(NEW * ~hidden, hidden)), found)
    assert_allclose(model.predict_proba(NEW, mask=mask).sum(axis=2), mask, atol=1e-5)


def test_probabilities_agree_with_the_prediction(model):
    found = model.predict_proba(NEW)
    assert (found.shape, found.dtype) == ((48, 64, 3), np.float32)
    assert found.min() >= 0
    assert_allclose(found.sum(axis=2), 1, atol=1e-5)
    assert np.mean(model.classes[found.argmax(axis=2)] == model.predict(NEW)) > 0.97


def doubtful(seed):
    """A landscape whose house is half way to the colour of grass."""
    image, truth = landscape(seed)
    image[truth == 2] = image[truth == 2] // 2 + np.array([35, 70, 30], np.uint8)
    return image, truth


def test_alternatives_differ_and_can_be_chosen_from(model):
    images, truths = zip(*map(doubtful, range(100, 103)), strict=True)
    lists = [model.alternatives(image, 3) for image in images]
    found = lists[0]
    assert 2 <= len(found.alternatives) <= 3
    assert_array_equal(found.labels, model.predict(images[0]))
    assert found.features.shape == (len(found.energies), len(FEATURES) + 3)
    for index, labels in enumerate(found.alternatives):
        assert all(np.mean(labels != other) > 0.015 for other in found.alternatives[:index])
    sharp = diverse.min_bayes_risk(found.alternatives, found.energies, temperature=1e-6)
    assert sharp == found.energies.argmin()

    losses = [
        (each.alternatives != truth).mean(axis=(1, 2))
        for each, truth in zip(lists, truths, strict=True)
    ]
    reranker = diverse.Reranker().fit([each.features for each in lists], losses)
    chosen = reranker.predict([each.features for each in lists])
    assert sum(map(np.take, losses, chosen)) < sum(map(np.mean, losses))


def test_it_survives_files_pickle_and_other_processes(model, tmp_path):
    named = pickle.loads(pickle.dumps(model))
    named.names, named.colours = {np.int32(0): "空"}, {1: "#00ff00"}
    named.save(tmp_path / "model.npz")
    loaded = SceneLabeler.load(tmp_path / "model.npz")
    assert (loaded.names, loaded.colours, loaded.ignore) == ({0: "空"}, {1: "#00ff00"}, 255)
    assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(pool.submit(loaded.predict, NEW).result(60), model.predict(NEW))


def test_workers_change_nothing(quick_fit):
    one, three = (SceneLabeler(workers=n).fit(IMAGES, TRUTHS) for n in (1, 3))
    image = doubtful(100)[0]
    assert_array_equal(one.predict_proba(image), three.predict_proba(image))
    assert_array_equal(one.alternatives(image).alternatives, three.alternatives(image).alternatives)


@settings(max_examples=40)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]), st.sampled_from([1, 256]))
def test_any_shape_is_labelled(model, height, width, bands, levels):
    image = np.random.default_rng(0).integers(levels, size=(height, width, bands), dtype=np.uint8)
    found = model.alternatives(image, 2)
    assert found.labels.shape == (height, width)
    assert np.isin(found.alternatives, model.classes).all()
    assert np.isfinite(found.features).all()
    assert_allclose(model.predict_proba(image).sum(axis=2), 1, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 2), (9, 1), (16, 16)])
def test_tiny_and_constant_images_can_be_fitted(shape, quick_fit):
    labels = np.arange(np.prod(shape)).reshape(shape) % 2
    model = SceneLabeler().fit([np.zeros(shape)], [labels])
    assert_allclose(model.predict_proba(NEW).sum(axis=2), 1, atol=1e-5)


def test_progress_rises_to_one(quick_fit):
    shares = []
    SceneLabeler().fit(IMAGES[:2], TRUTHS[:2], progress=shares.append)
    assert (shares == sorted(shares), shares[-1]) == (True, 1)


def test_ctrl_c_in_scikit_learn_stops_the_fit_and_keeps_the_old_model(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPClassifier._backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(IMAGES[:1], [TRUTHS[0] + 5])
    assert model.classes.tolist() == [0, 1, 2]


def test_ctrl_c_while_reading_leaves_the_other_images_unread():
    read = []

    class Images(list):
        def __getitem__(self, index):
            read.append(index)
            return NEW

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        SceneLabeler(workers=2).fit(Images([0] * 200), [NEW_TRUTH] * 200, progress=interrupt)
    assert len(read) < 100


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([], []), ValueError, "at least one"),
        ((IMAGES, TRUTHS[:2]), ValueError, "4 images and 2 labels"),
        ((NEW, NEW_TRUTH), TypeError, r"for one image, pass \[image\]"),
        (("folder", TRUTHS), TypeError, "images must be a list"),
        ((["a.png"], [NEW_TRUTH]), FileNotFoundError, "a.png"),
        (([NEW, NEW], [NEW_TRUTH, NEW_TRUTH.T]), ValueError, "index 1: labels has shape"),
        (([NEW], [NEW]), ValueError, "one class a pixel"),
        (([NEW], [NEW_TRUTH / 2]), ValueError, "holds 0.5"),
        (([NEW], [NEW_TRUTH - 1.0]), ValueError, "holds -1"),
        (([NEW], [NEW_TRUTH * 0 + 255]), ValueError, "nothing but ignore=255"),
        (([NEW], [(NEW_TRUTH > 0) * 255]), ValueError, "pass ignore=-1"),
        (([NEW], [np.arange(48 * 64).reshape(48, 64)]), ValueError, "needs 2 to 255"),
        (([NEW], [NEW_TRUTH], None), TypeError, "ignore must be an integer"),
        (([NEW, NEW[..., :2]], [NEW_TRUTH] * 2), ValueError, "index 1: image is of 2 bands"),
        (([NEW, NEW * np.nan], [NEW_TRUTH] * 2), ValueError, "index 1: .*NaN"),
    ],
)
def test_bad_training_data_is_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        SceneLabeler().fit(*arguments)


@pytest.mark.parametrize(
    "options",
    [{"cues": "best"}, {"region_size": -1}, {"workers": 0}, {"rgb": "no"}, {"channel_axis": 7}],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        SceneLabeler(**options)


def test_other_mistakes_are_explained(model, result, tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        SceneLabeler().predict(NEW)
    with pytest.raises(ValueError, match="k must be"):
        model.alternatives(NEW, 0)
    with pytest.raises(ValueError, match="mask"):
        model.predict(NEW, mask=np.zeros((48, 64), bool))
    result.save(tmp_path / "other.npz")
    with pytest.raises(ValueError, match="not a saved SceneLabeler"):
        SceneLabeler.load(tmp_path / "other.npz")


@pytest.mark.usefixtures("quick_fit")
@pytest.mark.parametrize("kind", [SceneLabeler, FigureGround])
def test_unmasked_nodata_is_refused(kind):
    image = np.float32(NEW[..., [0, 1, 2, 0, 1]] / 2550)
    model = kind().fit([image], [NEW_TRUTH])
    image[:20] = np.finfo(np.float32).min
    with pytest.raises(ValueError, match=r"far beyond those .* exclude them with mask"):
        model.predict(image)
    assert np.mean(model.predict(image, mask=image[..., 0] >= 0)[20:] == NEW_TRUTH[20:]) > 0.9
