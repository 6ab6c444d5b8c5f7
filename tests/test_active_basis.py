"""Active basis: its maps against plain NumPy, learning, detection, saving and bad input."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

from benches import plain_basis
from ddcore import read_image
from ddcore.templates import ActiveBasis, detect
from ddcore.templates._maps import filter_greys, read_grey, read_greys
from ddcore.templates._template import best_matches, shared_sketch

OUTLINE = np.array([(-22, 16), (-22, -16), (-4, -16), (-4, 0), (10, -10), (22, 16)])
SAVED = Path(__file__).parent / "data" / "active-basis-version-1.npz"


def picture(size, centres, scale=1.0, mirrored=False, aspect=1.0, rotation=0.0, seed=0):
    rng = np.random.default_rng(seed)
    canvas = Image.fromarray(rng.integers(70, 90, size, np.uint8))
    x, y = (OUTLINE + rng.normal(0, 0.5, OUTLINE.shape)).T * scale
    corners = x * aspect**0.5 * (-1 if mirrored else 1) + 1j * y / aspect**0.5
    corners *= np.exp(-1j * np.radians(rotation))
    for row, column in centres:
        ImageDraw.Draw(canvas).polygon([(z.real + column, z.imag + row) for z in corners], 200)
    return np.asarray(canvas)


EXAMPLES = [picture((48, 60), [(24, 30)], seed=seed) for seed in range(10)]
SCENE = picture((120, 200), [(40, 50), (80, 140)], seed=20)


@pytest.fixture(scope="module")
def model():
    return ActiveBasis(20).fit(EXAMPLES)


def near(found, centre, within=4):
    return np.hypot(*np.subtract(found.centre, centre)) <= within


@pytest.mark.parametrize("size", [(16, 18), (50, 134), (200, 98)])
def test_maps_match_dense_convolution(size):
    grey = read_grey(np.random.default_rng(0).integers(0, 256, size, np.uint8))
    (filtered,) = filter_greys([grey])
    # The core keeps bytes.
    assert_allclose(filtered.sum1(), plain_basis.sum1(grey.array()), atol=0.03)
    assert_array_equal(
        filtered.max1(), plain_basis.max1(np.pad(filtered.sum1(), [(0,), (1,), (1,)]))
    )


def test_the_lazy_pursuit_matches_the_plain_one_and_weights_count_as_copies():
    examples = filter_greys(read_greys(EXAMPLES))
    weights = [1, 2, 0, 1, 0, 4, 0, 0, 0, 0]
    learned = shared_sketch(examples, 25, weights)
    codes = np.repeat([np.round(each.sum1() * 42.5) for each in examples], weights, axis=0)
    places = np.c_[learned.orientations, learned.rows, learned.columns]
    for local in (False, True):
        assert_array_equal(places, plain_basis.shared_sketch(codes, 25, local))


@pytest.mark.parametrize("scoring", ["likelihood", "correlation"])
def test_a_planted_template_is_recovered(scoring):
    rng = np.random.default_rng(0)
    planted = [(row, column, rng.integers(16)) for row in (12, 36, 60) for column in (12, 36, 60)]
    images = rng.normal(0, 1, (30, 74, 74))
    for image in images:
        for row, column, k in planted:
            _, down, right = plain_basis.moves(k)[3 * rng.integers(3)]
            top, left, phase = row - 7 + 2 * down, column - 7 + 2 * right, rng.uniform(0, 7)
            wave = np.tensordot([np.cos(phase), np.sin(phase)], plain_basis.PAIRS[k], 1)
            image[top : top + 16, left : left + 16] += 10 * wave
    elements = ActiveBasis(9, scoring=scoring).fit(images).elements
    for row, column, k in planted:
        own = elements[np.hypot(elements[:, 0] - row, elements[:, 1] - column) < 5]
        assert len(own) == 1
        assert (own[0, 2] - k) % 16 in (15, 0, 1)


@pytest.mark.parametrize("scoring", ["likelihood", "correlation"])
def test_sum2_is_the_score_at_each_place_and_the_trace_adds_up(scoring):
    template = shared_sketch(filter_greys(read_greys(EXAMPLES)), 20, scoring=scoring)
    (image,) = filter_greys([read_grey(SCENE[:70, :110])])
    scores = template.sum2(image, (3, 5))
    each = [template.score(image, (y - 3, x - 5)) for y, x in np.ndindex(scores.shape)]
    assert_allclose(scores.ravel(), each, atol=1e-3)
    best, places = best_matches([template], [image], (3, 5))
    responses = template.trace(image, tuple(places[0, 0]))[:, 3]
    features = responses if scoring == "likelihood" else np.sqrt(responses)
    assert_allclose(
        [best[0, 0], features @ template.weights - template.log_z.sum()], max(each), 1e-4
    )


@pytest.mark.parametrize(
    "pose",
    [{}, {"scale": 2.0}, {"scale": 0.7}, {"mirrored": True}, {"rotation": 45}, {"aspect": 1.8}],
)
def test_the_pose_is_found(model, pose):
    image = picture((150, 170), [(70, 90)], **pose)
    found = model.detect(
        image, scales=(0.7, 1, 2), mirror=True, rotations=(-45, 0, 45), aspects=(1, 1.8)
    )[0]
    expected = {"scale": 1, "mirrored": False, "rotation": 0, "aspect": 1} | pose
    assert {name: getattr(found, name) for name in expected} == expected
    assert near(found, (70, 90), 4 * max(found.scale, 1))
    assert (found.sketch() < 128).any()


def test_each_object_is_reported_once_even_if_the_border_cuts_it(model):
    found = model.detect(SCENE[:, 32:])
    whole, cut = sorted(found, key=lambda each: -each.centre[1])
    assert near(whole, (80, 108))
    assert near(cut, (40, 18))
    assert tuple(np.subtract(whole.bbox[2:], whole.bbox[:2])) == model.shape
    assert cut.bbox[1] == 0


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_template_of_few_cars_scores_new_ones_as_it_expects(shared, count):
    folder = shared / "data" / "cars" / "train"
    cars = [read_image(folder / f"pos-{number}.png") for number in range(0, 500, 11)]
    template = ActiveBasis().fit(cars[:count])
    scores = np.array([template.score(np.pad(car, 4, "reflect")) for car in cars[count:]])
    assert np.mean(scores > 0) > 0.9
    assert 0.5 < scores.mean() / template.typical_score < 2


def test_a_generator_may_fill_one_array_again(model):
    def refilled():
        buffer = np.empty_like(EXAMPLES[0])
        for example in EXAMPLES:
            buffer[:] = example
            yield buffer

    assert_array_equal(ActiveBasis(20).fit(refilled()).elements, model.elements)


def test_flat_and_masked_areas_give_nothing(model):
    assert model.detect(np.full((100, 100), 7)) == []
    assert model.detect(np.add.outer(np.arange(100.0), np.arange(100))) == []
    assert model.detect(SCENE[:20, :20]) == []
    hidden = np.broadcast_to(np.arange(200) >= 100, SCENE.shape)
    found = model.detect(np.ma.array(np.where(hidden, np.nan, SCENE), mask=hidden))
    assert near(found[0], (40, 50))
    assert all(each.centre[1] < 110 for each in found)


def test_storage_and_workers_do_not_matter(model):
    large = np.tile(SCENE, (4, 4))
    one, three = (model.detect(large, scales=(1, 1.2), workers=count) for count in (1, 3))
    assert [(d.score, d.bbox) for d in one] == [(d.score, d.bbox) for d in three]
    for stored in (SCENE * 1e-12, SCENE.astype(np.uint16) * 257, np.dstack([SCENE] * 3)):
        assert model.score(stored) == pytest.approx(model.score(SCENE), rel=0.02)


def test_templates_of_mixed_sizes_and_shifts_compete(model):
    flipped = [
        Image.fromarray(each[::-1]).resize((57 + i, 45 + i)) for i, each in enumerate(EXAMPLES[:9])
    ]
    other = ActiveBasis(20, shift=4).fit(flipped)
    assert other.shape == other.sketch().shape == (49, 61)
    winners = [detect([model, other], image)[0].template for image in (SCENE, SCENE[::-1])]
    assert winners == [0, 1]


def test_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "a.npz")
    for copy in (ActiveBasis.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(model))):
        assert copy.score(SCENE) == model.score(SCENE)
    with np.load(SAVED) as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {"places": file["places"] + 50})
    with pytest.raises(ValueError, match=r"bad\.npz"):
        ActiveBasis.load(tmp_path / "bad.npz")


def test_version_1_still_detects():
    found = ActiveBasis.load(SAVED).detect(SCENE, limit=2)
    assert all(any(near(each, centre) for each in found) for centre in [(40, 50), (80, 140)])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (EXAMPLES[:1], "too few"),
        (EXAMPLES[0], "one image"),
        (np.ones((5, 40, 40)), "blank"),
        ([*EXAMPLES, np.ones((48, 60))], r"images\[10\] is blank"),
        ([*EXAMPLES, SCENE[:9]], r"images\[10\] is too small"),
        ([SCENE, SCENE * np.nan], r"images\[1\].*NaN"),
    ],
)
def test_bad_examples_are_refused(images, message):
    with pytest.raises(ValueError, match=message):
        ActiveBasis().fit(images)


@pytest.mark.parametrize(
    "option",
    [
        {"scales": [0]},
        {"scales": []},
        {"rotations": [np.nan]},
        {"aspects": [9]},
        {"overlap": 2},
        {"limit": 0},
    ],
)
def test_bad_options_are_refused(model, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        model.detect(SCENE, **option)
