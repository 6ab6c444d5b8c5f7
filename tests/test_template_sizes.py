"""Every kind of template refers to its examples' own size, whatever size it is learned at."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ddcore.templates import (
    ActiveBasis,
    Classifier,
    Mixture,
    MovingTemplate,
    PartTemplate,
    detect,
    local_templates,
    overlay,
    synthesize,
)
from signs import draw

RNG = np.random.default_rng(0)
SHAPE, BOX = (300, 400), (120, 60, 420, 460)
CROPS = [draw("house", RNG, SHAPE) for _ in range(6)]
SCENE = draw("house", RNG, (500, 600), BOX)
BOWS = [draw("bow", RNG, SHAPE) for _ in range(2)]
LEARNERS = {
    "plain": lambda: ActiveBasis(30).fit(CROPS),
    "given size": lambda: ActiveBasis(30).fit(CROPS, size=(60, 80)),
    "parts": lambda: PartTemplate(30, reach=20).fit(CROPS),
    "mixture": lambda: Mixture(1, n_elements=30).fit(CROPS),
    "local": lambda: local_templates(CROPS, n_elements=30)[0].template,
    "class": lambda: Classifier(16).fit(CROPS + BOWS, [0] * 6 + [1] * 2).templates[0],
    "box": lambda: ActiveBasis(30).fit_unaligned([SCENE, *CROPS], box=BOX),
    "found box": lambda: ActiveBasis(30).fit_unaligned(
        [SCENE, *CROPS], box=LEARNERS["plain"]().detect(SCENE)[0]
    ),
    "no box": lambda: ActiveBasis(30).fit_unaligned(CROPS, size=SHAPE, starts=4),
}


@pytest.mark.parametrize("kind", LEARNERS)
def test_large_crops_are_found_at_their_own_size(kind, tmp_path):
    fitted = LEARNERS[kind]()
    fitted.save(tmp_path / "a.npz")
    for model in (
        fitted,
        type(fitted).load(tmp_path / "a.npz"),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert_allclose(model.shape, SHAPE, rtol=0.1)
        [found] = model.detect(SCENE, threshold=0.75 * model.score(CROPS[0]))
        assert model.typical_score == fitted.typical_score
        assert found.scale == 1
        assert_allclose(found.bbox, BOX, atol=30)
    half = model.detect(SCENE[::2, ::2], scales=(0.5, 1))[0]
    assert (half.scale, found.sketch().shape) == (0.5, SCENE.shape)


def test_sketches_of_large_crops_have_long_strokes():
    model = ActiveBasis(1).fit(CROPS)
    assert model.shape == model.sketch().shape == SHAPE
    [found] = model.detect(CROPS[0], limit=1, overhang=0)
    ink = (overlay(CROPS[0], [found], side=400) == (255, 214, 40)).all(axis=2)
    for drawn in (model.sketch() < 128, model.sketch(CROPS[0]) < 128, ink):
        assert 30 < np.hypot(*np.ptp(np.argwhere(drawn), axis=0)) < 45
        assert_allclose(np.argwhere(drawn).mean(axis=0), model.elements[0, :2], atol=12)


@pytest.mark.parametrize("kind", [ActiveBasis, PartTemplate])
def test_the_typical_score_grows_with_the_examples_and_stays_below_their_mean(kind):
    model = kind(30).fit(CROPS)
    mean = np.mean([model.score(crop) for crop in CROPS])
    assert 0 < kind(30).fit(CROPS[:3]).typical_score < model.typical_score < mean


def test_templates_of_different_reductions_compete():
    small = ActiveBasis(30).fit([crop[::4, ::4] for crop in CROPS])
    templates = [ActiveBasis(30).fit(BOWS), small, ActiveBasis(30).fit(CROPS)]
    assert (small.reduction, small.shape) == (1, (75, 100))
    least = 0.75 * small.score(CROPS[0][::4, ::4])
    [found] = detect(templates, SCENE, scales=iter([1, 4]), threshold=least)
    assert (found.template, found.scale) in [(1, 4), (2, 1)]
    assert detect(templates, SCENE)[0].template == 2
    assert detect(templates, SCENE[::4, ::4])[0].template == 1


def test_a_large_moving_object_keeps_its_size_and_speed():
    boxes = [(20, 20 + 12 * time, 220, 260 + 12 * time) for time in range(3)]
    house = draw("house", RNG, (260, 400), (20, 60, 220, 300))
    clip = [house[:, 60 - box[1] :][:, :320] for box in boxes]
    model = MovingTemplate(20).fit([clip], [boxes[1]])
    found = model.detect(clip)[0]
    assert model.shape == (200, 240)
    assert model.reduction > 2
    assert_allclose(found.bbox, boxes[1], atol=8)
    assert_allclose([found.velocity, model.velocities[0]], [(0, 12)] * 2, atol=3)


def test_errors_speak_of_the_callers_own_scales_and_options():
    model = ActiveBasis(5).fit(CROPS, size=(75, 100))
    with pytest.raises(ValueError, match=r"scales holds 0\.01; pass values from 0\.025 to 250"):
        model.detect(SCENE, scales=0.01)
    with pytest.raises(TypeError, match="scale is no option of detect"):
        model.detect(SCENE, scale=2)


@pytest.mark.parametrize(
    "learn",
    [
        partial(ActiveBasis(20).fit, CROPS),
        partial(PartTemplate(20).fit, CROPS),
        partial(MovingTemplate(20).fit, [[np.roll(CROPS[0], 4 * t, 1) for t in range(3)]]),
        partial(synthesize, CROPS[0][::4, ::4], 20),
    ],
)
def test_progress_rises_to_one(learn):
    shares = []
    learn(progress=shares.append)
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] == 1
