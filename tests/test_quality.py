"""What the default settings find in images whose right answer is known."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.segmentation import find_boundaries

import ddcore
from ddcore.metrics import adjusted_rand_index, covering

PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "rocket")
SHAPE = (240, 320)
LARGE = (1500, 2000)
grey_and_colour = pytest.mark.parametrize("bands", [1, 3], ids=["grey", "colour"])


@cache
def photograph(name):
    return getattr(data, name)()


@cache
def segmented(name):
    return ddcore.segment(photograph(name))


def to_bytes(values):
    """An 8-bit image from (H, W, bands) values."""
    return np.rint(values).clip(0, 255).astype(np.uint8).squeeze()


def noise(shape, deviation, bands=1):
    return to_bytes(np.random.default_rng(0).normal(128, deviation, (*shape, bands)))


def along(shape, angle):
    """Each pixel's position in a direction, in pixels."""
    rows, columns = np.indices(shape)
    return rows * np.sin(angle) + columns * np.cos(angle)


def layout(shape, phase=0.0):
    """Three regions behind wavy lines, and an ellipse among them, labelled from 0."""
    y, x = np.ogrid[0 : 1 : shape[0] * 1j, 0 : 1 : shape[1] * 1j]
    right = x > 0.42 + 0.07 * np.sin(7 * y + phase)
    labels = right * (1 + (y > 0.5 + 0.08 * np.sin(9 * x + 2 * phase)))
    labels[np.hypot(x - 0.45, 0.8 * (y - 0.5)) < 0.19] = 3
    return labels


def assert_finds(result, truth, least=0.98):
    found = (result.n_regions, round(adjusted_rand_index(result.labels, truth + 1), 3))
    assert found[0] == len(np.unique(truth)), f"regions and adjusted Rand index: {found}"
    assert found[1] >= least


def paint(kind, truth, bands, rng):
    """Regions that differ in one respect alone."""
    white, rank = rng.standard_normal((*truth.shape, bands)), rng.permutation(4)[truth, None]
    if kind == "mean":
        return 100 + 15 * (rank / np.sqrt(bands) + white)
    if kind == "variance":
        return 128 + 4 * 2.0**rank * white
    if kind == "texture":
        position = along(truth.shape, rng.uniform(0, np.pi) + rank[..., 0] * np.pi / 4)
        return 128 + 30 * np.sin(2 * np.pi * position / rng.uniform(5, 9))[..., None] + 8 * white
    position = along(truth.shape, rng.uniform(0, 2 * np.pi, 4)[truth]) / max(truth.shape)
    return 70 + 38 * rank + 30 * np.sin(3 * position)[..., None] + 3 * white


@grey_and_colour
@pytest.mark.parametrize("kind", ["mean", "variance", "texture", "shading"])
def test_synthetic_scenes(kind, bands):
    rng, indices = np.random.default_rng(1), []
    for _ in range(5):
        truth = layout(rng.integers(128, 513, 2), rng.uniform(0, 2 * np.pi))
        result = ddcore.segment(to_bytes(paint(kind, truth, bands, rng)))
        indices.append(adjusted_rand_index(result.labels, truth + 1))
    assert np.mean(indices) >= 0.9, np.round(indices, 2)


@pytest.mark.parametrize("value", [0, 1, 128, 255, (200, 30, 90), (255, 255, 255)], ids=str)
def test_a_constant_is_one_region(value):
    assert ddcore.segment(np.full(SHAPE + np.shape(value), value, np.uint8)).n_regions == 1


@grey_and_colour
@pytest.mark.parametrize("levels", [None, 256, 10], ids=["floats", "256 levels", "10 levels"])
def test_a_ramp_is_one_region(levels, bands):
    counts = {}
    for degrees in (0, 17, 45, 90, 160, 250):
        position = along(SHAPE, np.radians(degrees))[..., None]
        ramp = (position - position.min()) / np.ptp(position)
        if levels == 10:
            image = to_bytes(np.floor(9.999 * ramp) + [120, 90, 60][:bands])
        else:
            image = (ramp * [1, 0.7, 0.4][:bands]).squeeze()
        counts[degrees] = ddcore.segment(
            to_bytes(255 * image) if levels == 256 else image
        ).n_regions
    assert set(counts.values()) == {1}, counts


@grey_and_colour
@pytest.mark.parametrize("deviation", [0.3, 1, 5, 30, 200])
def test_noise_is_one_region(deviation, bands):
    for shape in ((96, 128), SHAPE):
        assert ddcore.segment(noise(shape, deviation, bands)).n_regions == 1, shape


def patch(model, bands, rng):
    shape = (32, 32)
    white = rng.standard_normal((*shape, bands))
    position = along(shape, rng.uniform(0, 2 * np.pi))[..., None]
    if model == "gaussian":
        return rng.uniform(3, 15) * white
    if model == "histogram":
        return rng.choice([-60, -15, 20, 65], (*shape, 1)) + 3 * white
    if model == "mixture":
        return rng.choice([-1, 1], (*shape, 1)) * rng.choice([-20, 20], bands) + 6 * white
    if model == "texture":
        return 30 * np.sin(2 * np.pi * position / rng.uniform(4, 8)) + 6 * white
    return 30 * np.sin(position / 15 + rng.uniform(0, 2 * np.pi)) + 3 * white


@pytest.mark.parametrize(
    ("model", "bands"),
    [
        *((model, 1) for model in ("gaussian", "histogram", "texture", "shading")),
        *((model, 3) for model in ("gaussian", "mixture", "texture", "shading")),
    ],
)
def test_a_patch_of_1000_pixels_is_given_its_model(model, bands):
    rng, given = np.random.default_rng(2), Counter()
    for _ in range(30):
        image = to_bytes(rng.uniform(100, 150, bands) + patch(model, bands, rng))
        given["+".join(ddcore.segment(image).regions["model"])] += 1
    assert given[model] >= 27, given


def test_every_dynamic_is_accepted_on_photographs():
    moves = "diffusion pixel_diffusion adaptation split merge switch swendsen_wang"
    for move in moves.split():
        assert sum(segmented(name).moves[move][1] for name in PHOTOGRAPHS) > 0, move


def slivers(labels, depth=6):
    """The areas of the regions that never leave the image's border."""
    areas = np.bincount(labels.ravel())
    return areas[np.setdiff1d(labels, labels[depth:-depth, depth:-depth])].tolist()


@pytest.mark.parametrize("frame", [0, 1, 2])
def test_no_slivers_along_the_border(frame):
    found = {}
    for name in PHOTOGRAPHS:
        image = np.zeros_like(photograph(name))
        inside = (slice(frame, -frame or None),) * 2
        image[inside] = photograph(name)[inside]
        found[name] = slivers(ddcore.segment(image).labels)
    assert not any(found.values()), found


@pytest.mark.parametrize("deviation", [0, 10], ids=["constant", "noisy"])
@pytest.mark.parametrize("style", ["thin", "thick", "soft", "faint and speckled"])
def test_own_edges_give_their_partition(style, deviation):
    truth = layout(SHAPE)
    thin = find_boundaries(truth + 1) & (truth < ndimage.maximum_filter(truth, 3))
    distance = ndimage.distance_transform_edt(~thin)
    soft = np.exp(-0.5 * (distance / 1.5) ** 2)
    edges = {
        "thin": thin,
        "thick": distance <= 2,
        "soft": soft,
        "faint and speckled": 0.6 * soft + np.random.default_rng(3).uniform(0, 0.1, SHAPE),
    }[style]
    for seed in range(4):
        assert_finds(ddcore.segment(noise(SHAPE, deviation), edges=edges, rng=seed), truth, 0.96)


@pytest.mark.parametrize("deviation", [0, 10], ids=["constant", "noisy"])
@pytest.mark.parametrize("style", ["one-hot", "one plane", "noisy embedding"])
def test_own_features_give_their_partition(style, deviation):
    truth, rng = layout(SHAPE), np.random.default_rng(4)
    features = {
        "one-hot": np.eye(4)[truth],
        "one plane": 100.0 * truth,
        "noisy embedding": rng.normal(rng.standard_normal((4, 32))[truth], 0.3),
    }[style]
    assert_finds(ddcore.segment(noise(SHAPE, deviation), features=features), truth, 0.96)


def coloured(truth):
    colours = np.array([(60, 90, 160), (190, 170, 70), (70, 150, 90), (180, 70, 70)], np.uint8)
    return colours[truth] + np.random.default_rng(5).integers(0, 30, (*truth.shape, 3), np.uint8)


@pytest.mark.parametrize("shape", [SHAPE, LARGE], ids=["small", "3 megapixels"])
@pytest.mark.parametrize("tiles", [1, 12], ids=["masks", "superpixels"])
def test_own_atoms_are_joined_into_exactly_the_regions(tiles, shape):
    truth = layout(shape)
    rows, columns = (np.arange(side) * tiles // side for side in shape)
    atoms = 4 * (tiles * rows[:, None] + columns) + truth
    assert_finds(ddcore.segment(coloured(truth), atoms=atoms), truth, 1.0)


@pytest.mark.parametrize("option", ["edges", "features"])
def test_own_cues_serve_an_image_of_3_megapixels(option):
    truth = layout(LARGE)
    cue = find_boundaries(truth) if option == "edges" else truth.astype(np.float32)
    assert_finds(ddcore.segment(noise(LARGE, 10), **{option: cue}), truth)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_each_halving_of_scale_gives_steadily_more_regions(name):
    scales = 2.0 / 2 ** np.arange(6)
    counts = np.array([ddcore.segment(photograph(name), scale=s).n_regions for s in scales])
    growth = counts[1:] / counts[:-1]
    assert counts[0] <= 10, counts
    assert ((growth > 1.2) & (growth < 6)).all(), counts


def test_a_small_scale_gives_thousands_of_regions():
    assert ddcore.segment(photograph("astronaut"), scale=0.002).n_regions >= 2000


def cells(width, tiles):
    """Nine bright discs on a dark ground, tiled, and their labels with 0 for the ground."""
    rng, truth = np.random.default_rng(6), np.zeros((6 * width, 6 * width), bool)
    rows, columns = np.indices(truth.shape) / width
    for row, column in 1 + 2 * np.argwhere(np.ones((3, 3))) + rng.uniform(-0.3, 0.3, (9, 2)):
        truth |= np.hypot(rows - row, columns - column) < rng.uniform(0.4, 0.6)
    truth = np.tile(truth, (tiles, tiles))
    image = rng.normal(ndimage.gaussian_filter(50.0 + 90 * truth, 1), 8)
    return to_bytes(image), ndimage.label(truth)[0]


@pytest.mark.parametrize(("width", "tiles"), [(20, 1), (20, 3), (30, 1), (30, 3), (80, 1), (80, 3)])
def test_region_size_finds_every_cell_whatever_the_image_size(width, tiles):
    image, truth = cells(width, tiles)
    assert_finds(ddcore.segment(image, region_size=width), truth, 0.85 if width < 80 else 0.98)


def test_region_size_keeps_the_detail_of_a_tiled_photograph():
    tile = photograph("chelsea")
    tiled = np.pad(tile, [(0, tile.shape[0]), (0, tile.shape[1]), (0, 0)], "symmetric")
    alone = ddcore.segment(tile, region_size=40).n_regions
    corner = ddcore.segment(tiled, region_size=40).labels[: tile.shape[0], : tile.shape[1]]
    assert len(np.unique(corner)) == pytest.approx(alone, rel=0.25)


def test_an_enlarged_photograph_keeps_its_regions():
    scores = {}
    for name in PHOTOGRAPHS:
        picture = Image.fromarray(photograph(name))
        shrink = np.sqrt(0.15e6 / np.prod(picture.size))
        size = [round(shrink * side) for side in picture.size]
        small, large = (picture.resize([zoom * side for side in size]) for zoom in (1, 5))
        labels = ddcore.segment(large).labels[2::5, 2::5]
        scores[name] = round(covering(labels, ddcore.segment(small).labels), 2)
    assert np.mean(list(scores.values())) >= 0.85, str(scores)


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 7])
def test_auto_cues_are_learned_for_pictures_and_classic_otherwise(bands):
    colour = photograph("coffee")[::2, ::2]
    image = np.dstack([colour, 255 - colour, colour])[..., :bands].squeeze()
    auto = ddcore.segment(image)
    expected = ddcore.segment(image, cues="learned" if bands in (1, 3) else "classic")
    assert_array_equal(auto.labels, expected.labels)
    if bands in (1, 3):
        assert auto.log_prob != ddcore.segment(image, cues="classic").log_prob


@pytest.mark.parametrize("seed", range(8))
def test_a_noisy_colour_ramp_is_one_region(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(100, 400, 2))
    ramp = along(shape, rng.uniform(0, 2 * np.pi))
    ramp = (ramp - ramp.min()) / np.ptp(ramp)
    image = to_bytes(25 + 200 * ramp[..., None] + rng.normal(0, 5, (*shape, 3)))
    assert ddcore.segment(image).n_regions == 1


@pytest.mark.parametrize("deviation", [0, 3, 10])
def test_region_size_finds_a_dense_array_of_objects(deviation):
    y, x = np.mgrid[:256, :256] % 32 - 16
    discs = x**2 + y**2 < 81
    image = to_bytes(np.random.default_rng(0).normal(60 + 100 * discs, deviation))
    assert_finds(ddcore.segment(image, region_size=20), ndimage.label(discs)[0], 0.95)


def test_the_squares_of_a_chequerboard_do_not_join_at_their_corners():
    rows, columns = np.mgrid[:256, :256] // 64
    image = to_bytes(60 + 100 * ((rows + columns) % 2))
    assert_finds(ddcore.segment(image), 4 * rows + columns)


def test_cuts_of_a_large_masked_image_are_exact_and_nested():
    image = np.asarray(Image.fromarray(photograph("coffee")).resize((1200, 800)))
    mask = np.ones((800, 1200), bool)
    mask[:, 700] = mask[:, 300:320] = False
    ensemble = ddcore.explore(image, mask=mask, effort="fast")
    with pytest.raises(ValueError, match="3 to"):
        ensemble.cut(2)
    coarser = mask.astype(int)
    for count in (3, 8, 60, 300):
        labels = ensemble.cut(count).labels
        assert labels.max() == len(np.unique((coarser * 1000 + labels)[mask])) == count
        coarser = labels
    assert ensemble.separation((400, 290), (400, 330)) == 1
