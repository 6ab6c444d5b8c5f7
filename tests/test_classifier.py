"""Telling classes apart by part templates."""

import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ddcore
import signs
from ddcore import _core
from ddcore.templates import Classifier
from ddcore.templates._layer import TILE, Layer, Plan
from ddcore.templates._maps import CELL, read_greys

SAVED = Path(__file__).parent / "data" / "classifier-version-1.npz"
IMAGES, KINDS = signs.crops(3)
NEW, NEW_KINDS = signs.crops(8, seed=1)
NAMES = np.array(list(signs.OUTLINES))
PAIR = IMAGES[:2]


@pytest.fixture(scope="module")
def model():
    return Classifier(48).fit(IMAGES, NAMES[KINDS], workers=1)


def test_new_images_get_their_class(model):
    assert_array_equal(model.predict(NEW), NAMES[NEW_KINDS])
    assert model.classes.tolist() == ["bow", "flag", "house"]
    shares = model.predict_proba(NEW)
    assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert shares[NAMES[NEW_KINDS][:, None] == model.classes].mean() > 0.9
    assert model.predict([]).shape == (0,)


def test_storage_size_and_colour_do_not_matter(model):
    image = NEW[0]
    forms = [
        image / 255,
        image * np.uint16(257),
        np.dstack([image] * 3),
        255 - image,
        image.repeat(9, axis=0).repeat(7, axis=1),
    ]
    assert set(model.predict(forms)) == {NAMES[NEW_KINDS[0]]}
    assert model.predict([np.stack([image] * 3)], channel_axis=0) == NAMES[NEW_KINDS[0]]


@pytest.mark.parametrize(
    "labels", [[7, -3, 0], ["b", "10", "é\0"], [1, "1", "x"], [2**70, -1, 5], [2**63 + 1, -1, 5]]
)
def test_one_image_a_class_and_labels_as_given(labels, tmp_path):
    firsts = [IMAGES[list(KINDS).index(kind)] for kind in range(3)]
    Classifier(48).fit(iter(firsts), iter(labels)).save(tmp_path / "model.npz")
    found = Classifier.load(tmp_path / "model.npz").predict(NEW[:6]).tolist()
    assert repr(found) == repr([labels[kind] for kind in NEW_KINDS[:6]])


def flags(count, mirrored, shape=(48, 48)):
    rng = np.random.default_rng([count, mirrored])
    return [signs.draw("flag", rng, shape, mirrored=mirrored) for _ in range(count)]


@pytest.mark.parametrize("shape", [(48, 48), (30, 400), (200, 40)])
def test_left_and_right_are_told_apart_in_any_proportions(shape):
    model = Classifier(48).fit(flags(2, False, shape) + flags(2, True, shape), [0, 0, 1, 1])
    assert (
        model.predict(flags(3, False, shape) + flags(3, True, shape)).tolist() == [0] * 3 + [1] * 3
    )


def test_mirror_images_gain_from_the_leaning(model):
    plain = Classifier(48, mirror=False).fit(IMAGES, NAMES[KINDS])
    leaning, upright = (m.decision_function(flags(3, True))[:, 1].mean() for m in (model, plain))
    assert leaning > upright + 0.1


def test_only_the_seed_changes_the_result(model):
    scores = model.decision_function(NEW, workers=1)
    again = Classifier(48).fit(IMAGES, NAMES[KINDS], workers=3)
    assert_array_equal(again.decision_function(NEW, workers=2), scores)
    assert_allclose(model.decision_function(NEW[5:6]), scores[5:6], atol=1e-5)
    other = Classifier(48, rng=1).fit(IMAGES, NAMES[KINDS])
    assert not np.allclose(other.decision_function(NEW[:2]), scores[:2])


def test_copies_agree(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in (Classifier.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model)
        assert_array_equal(copy.decision_function(NEW[:3]), model.decision_function(NEW[:3]))
        assert_array_equal(copy.templates[1].sketch(), model.templates[1].sketch())


def test_version_1_still_classifies():
    """This also fails if the filters or the features change much under saved votes."""
    saved = Classifier.load(SAVED)
    assert_array_equal(saved.predict(NEW), NAMES[NEW_KINDS])
    assert saved.predict_proba(NEW).max(axis=1).mean() > 0.9


@pytest.mark.parametrize("name", ["votes", "lengths", "places"])
def test_a_damaged_file_is_refused(name, tmp_path):
    with np.load(SAVED) as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {name: file[name][:-1]})
    with pytest.raises(ValueError, match=r"bad\.npz.*damaged"):
        Classifier.load(tmp_path / "bad.npz")


def test_it_needs_no_scikit_learn():
    code = f"""import sys, numpy, ddcore
ddcore.templates.Classifier.load({str(SAVED)!r}).predict([numpy.eye(30)])
assert not {{"sklearn", "scipy"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_progress_rises_and_can_interrupt(model):
    shares = []
    Classifier(24).fit(PAIR, [0, 1], progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert len(shares) > 3

    def stop(share):
        if share > 0.8:
            raise KeyboardInterrupt

    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(KeyboardInterrupt):
        copy.fit(PAIR, [0, 1], progress=stop)
    assert_array_equal(copy.classes, model.classes)


def test_images_are_let_go():
    held = []

    def images():
        for image in IMAGES:
            assert sum(each() is not None for each in held) <= 1
            held.append(weakref.ref(copy := image.copy()))
            yield copy

    Classifier(24).fit(images(), KINDS)


def test_class_templates_fit_their_own_class(model):
    images = [NEW[list(NAMES[NEW_KINDS]).index(name)] for name in model.classes]
    scores = [[template.score(image) for template in model.templates] for image in images]
    assert np.argmax(scores, axis=1).tolist() == [0, 1, 2]


def test_evidence_lies_on_the_outline(model):
    image = signs.draw("bow", np.random.default_rng(0), (144, 144))
    ink = 255 - model.sketch(image).astype(float)
    inside = image > 135
    shifted = [np.roll(inside, step, axis) for step in (-5, 5) for axis in (0, 1)]
    outline = np.any([each != inside for each in shifted], axis=0)
    assert ink[outline].mean() > 5 * ink[~outline].mean() > 0
    assert_array_equal(model.sketch(image, "bow"), 255 - ink)
    assert model.sketch(image, "flag", zoom=2).shape == (288, 288)
    with pytest.raises(ValueError, match="label must be one of"):
        model.sketch(image, "cat")


@pytest.mark.parametrize(
    ("images", "labels", "error", "message"),
    [
        ([], [], ValueError, "too few classes: 0"),
        (PAIR, [1, 1], ValueError, "too few classes: 1"),
        (PAIR, [0, 1, 1], ValueError, "3 entries and images has 2"),
        (IMAGES, [0, 1], ValueError, "images has more"),
        (PAIR, "ab", TypeError, "labels must be a list"),
        (PAIR, [0, 1.5], TypeError, r"labels\[1\] must be an int or a string"),
        (PAIR, np.eye(2, dtype=int), TypeError, r"labels\[0\]"),
        ([PAIR[0], np.full((40, 40, 3), 9, np.uint8)], [0, 1], ValueError, r"\[1\] is blank"),
        ([PAIR[0], PAIR[1][:8]], [0, 1], ValueError, r"\[1\] is too small"),
        ([PAIR[0], "a.png"], [0, 1], TypeError, r"images\[1\]"),
        (np.dstack([PAIR[0]] * 3), [0, 1], ValueError, "is one image"),
    ],
)
def test_bad_examples_are_refused(images, labels, error, message):
    with pytest.raises(error, match=message):
        Classifier(24).fit(images, labels)


def test_bad_use_is_refused(model):
    with pytest.raises(ValueError, match="not fitted"):
        Classifier().predict(PAIR)
    with pytest.raises(ValueError, match=r"images\[1\] is blank"):
        model.predict([PAIR[0], np.zeros((30, 30))])
    for n_words in (3, 10**6):
        with pytest.raises(ValueError, match="n_words must be at"):
            Classifier(n_words)


@pytest.mark.parametrize("plan", [Plan((4, 7), 32, 2), Plan((5, 4), 44, 3)])
def test_zone_scores_are_maxima_of_sum2_and_mirror_exactly(plan):
    greys = read_greys(PAIR)
    layer = Layer.learn(plan, greys, np.array([0, 1, 1]), 12, np.random.default_rng(0), 1)
    image = plan.filter(greys[0])
    scores, mirrored = layer.core.scores([image, image.mirrored()], 1).reshape(2, *layer.shape)
    assert_array_equal(mirrored, scores[:, ::-1, ::-1])
    tile, half = TILE // CELL, plan.side // CELL // 2
    for index, word in enumerate(layer.both_ways):
        error = 1e-4 * len(word) * word.weights.sum() * np.sqrt(6)
        by_centre = word.sum2(image, (half, half))
        for row, column in np.ndindex(plan.zones):
            zone = by_centre[tile * row :, tile * column :][: tile * plan.span, : tile * plan.span]
            found = scores[row, column].ravel()[index]
            assert found == pytest.approx(zone[1::2, 1::2].max(), abs=error)


def test_votes_are_those_of_a_support_vector_machine():
    from sklearn.svm import LinearSVC

    rng = np.random.default_rng(0)
    codes, units = rng.integers(0, 256, (90, 70), np.uint8), rng.uniform(5e-4, 1e-3, 90)
    features = codes * units[:, None]
    sides = np.sign(features[:, 0] - features[:, 1] + rng.normal(0, 0.03, 90))
    costs = np.where(sides > 0, 3.0, 1.0)
    [found] = _core.widest_margins(codes, units.tolist(), [(sides * costs).tolist()], 0.1, 1)
    peer = LinearSVC(C=5, fit_intercept=False, class_weight={1: 3, -1: 1}, tol=1e-8)
    expected = peer.fit(features, sides).coef_[0]
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_five_faces_a_class_go_far(shared):
    folders = sorted((shared / "data" / "animal_faces" / "train").iterdir())
    faces = [[ddcore.read_image(path) for path in sorted(f.iterdir())[:45:3]] for f in folders]
    model = Classifier(150).fit([i for own in faces for i in own[::3]], np.arange(5).repeat(5))
    found = model.predict([image for own in faces for image in own[1::3] + own[2::3]])
    assert np.mean(found == np.arange(5).repeat(10)) > 0.75
