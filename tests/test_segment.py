"""The options of `segment`, and what a `Segmentation` offers."""

import inspect
import io
import json
import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.measure import regionprops_table

from ddcore import Prior, Segmentation, _core, metrics, segment
from ddcore.scenes import draw_scene
from helpers import assert_partition, assert_same_result, blocks, holed_mask


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("effort", ["fast", "default", "thorough"])
def test_plain_regions_are_found(effort, colour):
    image, truth = blocks(colour)
    result = segment(image, effort=effort)
    assert_partition(result.labels)
    assert metrics.adjusted_rand_index(result.labels, truth) > 0.95


@pytest.mark.parametrize("mask", [None, holed_mask()])
def test_tables_describe_the_labels(image, mask):
    result = segment(image, mask=mask)
    names = ("label", "area", "bbox", "centroid", "intensity_mean")
    expected = regionprops_table(result.labels, image, names)
    assert set(result.regions) == {*expected, "model"}
    for name, column in expected.items():
        assert_allclose(result.regions[name], column, rtol=1e-6, err_msg=name)
    assert set(result.regions["model"]) <= set(_core.MODELS)

    lengths = Counter(
        (min(a, b), max(a, b))
        for plane in (result.labels, result.labels.T)
        for a, b in zip(plane[:-1].flat, plane[1:].flat, strict=True)
        if a != b and a and b
    )
    assert list(result.adjacency) == ["label_a", "label_b", "length", "strength"]
    assert {(a, b): n for a, b, n, _ in zip(*result.adjacency.values(), strict=True)} == lengths


def test_a_large_image_has_full_size_results():
    image = blocks()[0].repeat(20, axis=0).repeat(20, axis=1)
    mask = holed_mask().repeat(20, axis=0).repeat(20, axis=1)
    result = segment(image, mask=mask, effort="fast")
    assert_partition(result.labels, mask)
    assert_array_equal(result.atom_labels > 0, mask)
    assert metrics.adjusted_rand_index(result.atom_labels, result.labels) > 0.9


def test_scale_and_prior_coarsen():
    image, _ = draw_scene("mixed", 96, 8, True, 0)
    assert segment(image, scale=0.2).n_regions > segment(image, scale=200).n_regions
    assert segment(image, prior=Prior(region=1e9)).n_regions == 1


@pytest.mark.parametrize("model", _core.MODELS)
def test_models_can_be_chosen(image, model):
    assert set(segment(image, models=[model]).regions["model"]) == {model}


def test_own_atoms_are_never_cut(image):
    atoms = np.add.outer(np.arange(48) // 8 * 8, np.arange(64) // 8) * -(2**40)
    labels = segment(image, atoms=atoms).atom_labels
    assert_array_equal(labels, labels[::8, ::8].repeat(8, axis=0).repeat(8, axis=1))
    assert labels.max() > 1


def test_own_edges_and_features_part_a_flat_image():
    flat, halves = np.zeros((64, 64)), np.tile(np.arange(64) >= 24, (64, 1))
    edges = np.tile(np.isin(np.arange(64), (23, 24)), (64, 1))
    for result in (segment(flat, edges=edges), segment(flat, features=halves)):
        assert metrics.adjusted_rand_index(result.labels, halves) > 0.9


def test_rng_takes_what_numpy_takes(image, result):
    assert_same_result(segment(image, rng=np.random.default_rng(0)), result)
    assert segment(image, rng=[1, 2]).moves != result.moves
    assert_partition(segment(image, rng=None).labels)


def test_progress(image, result, capsys):
    shares = []
    assert_same_result(segment(image, progress=shares.append), result)
    assert shares
    assert [0, *shares, 1] == sorted([0, *shares, 1])
    assert capsys.readouterr() == ("", "")
    segment(image, progress=True)
    assert "100%" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        segment(image, progress=lambda share: 1 / 0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scale", 0),
        ("scale", np.nan),
        ("scale", "big"),
        ("scael", 2),
        ("region_size", -3),
        ("mask", np.ones((64, 48), bool)),
        ("mask", np.ones((48, 64))),
        ("channel_axis", 3),
        ("channel_axis", None),
        ("rgb", "no"),
        ("data_range", 255),
        ("data_range", (9, 1)),
        ("cues", "magic"),
        ("effort", "extreme"),
        ("effort", 3),
        ("models", []),
        ("models", ["gauss"]),
        ("models", 5),
        ("prior", {"length": 1}),
        ("edges", np.zeros((3, 3))),
        ("edges", np.full((48, 64), np.nan)),
        ("features", np.zeros((2, 48, 64))),
        ("features", np.full((48, 64), np.inf)),
        ("atoms", np.zeros((48, 64))),
        ("rng", -1),
        ("rng", "seed"),
        ("workers", 0),
        ("workers", 1.5),
        ("progress", "yes"),
    ],
)
def test_a_bad_option_is_named_on_one_line(image, name, value):
    with pytest.raises((TypeError, ValueError), match=rf"\A.*{name}.*\Z"):
        segment(image, **{name: value})


def test_a_bad_prior_is_refused_when_it_is_made():
    with pytest.raises(ValueError, match="length"):
        Prior(length=np.inf)
    with pytest.raises(TypeError, match="region"):
        Prior(region="high")


def test_every_option_is_in_the_signature_and_the_docstring():
    first, *options = inspect.signature(segment).parameters.values()
    assert (first.name, len(options)) == ("image", 17)
    for option in options:
        assert option.kind is option.KEYWORD_ONLY
        assert f"{option.name} :" in segment.__doc__ or f"{option.name}\n" in segment.__doc__


def test_a_notebook_shows_a_long_thin_image():
    shown = segment(np.zeros((2, 20001), np.uint8), effort="fast")._repr_png_()
    assert Image.open(io.BytesIO(shown)).size == (1024, 1)


def test_reconstruction_follows_shading():
    ramp = np.add.outer(np.arange(48.0), np.arange(64.0))
    noisy = np.random.default_rng(0).normal(ramp, 2)
    assert_allclose(segment(noisy, models=["shading"]).reconstruction(), ramp, atol=2)


def test_later_edits_do_not_reach_a_result(image, result):
    mine = image.copy()
    other = segment(mine)
    mine[:] = 0
    assert_same_result(other, result)
    with pytest.raises(ValueError, match="read-only"):
        other.labels[0, 0] = 7


def test_overlay_changes_only_boundaries(image, result):
    labels = np.pad(result.labels, 1, "edge")
    around = (labels[:-2, 1:-1], labels[2:, 1:-1], labels[1:-1, :-2], labels[1:-1, 2:])
    boundary = np.any([side != result.labels for side in around], axis=0)
    picture = result.overlay(image)
    assert picture.dtype == np.uint8
    assert_array_equal((picture != image).any(axis=2), boundary)
    assert_array_equal(Image.open(io.BytesIO(result._repr_png_())), picture)
    assert np.ptp(result.overlay(image[..., 0] * 1e-3 - 5)[~boundary]) == 255
    with pytest.raises(ValueError, match="must match labels"):
        result.overlay(image[1:])


@pytest.mark.parametrize("offset", [np.uint8(0), 1e12])
def test_results_pickle_and_save(image, offset, tmp_path):
    result = segment((image + offset).transpose(2, 0, 1), channel_axis=0, mask=holed_mask())
    assert_same_result(pickle.loads(pickle.dumps(result)), result)
    result.save(tmp_path / "result")
    assert_same_result(Segmentation.load(tmp_path / "result"), result)
    with np.load(tmp_path / "result", allow_pickle=False) as archive:
        assert not archive["pixels"][~holed_mask()].any()


def test_load_refuses_what_it_cannot_trust(result, tmp_path):
    path = tmp_path / "result.npz"
    result.save(path)
    with np.load(path) as archive:
        saved = dict(archive)
    newer = json.dumps(json.loads(saved["header"].item()) | {"version": 99})
    for change, cause in [
        ({"header": newer}, "version 99"),
        ({"header": "{}"}, "not a saved Segmentation"),
        ({"area": saved["area"][1:]}, "damaged"),
        ({"labels": saved["labels"] + 1}, "damaged"),
        ({"area": saved["area"].astype(object)}, "pickle"),
    ]:
        np.savez(path, **saved | change)
        with pytest.raises(ValueError, match=cause):
            Segmentation.load(path)
    path.write_bytes(pickle.dumps(result))
    with pytest.raises(ValueError, match="not a saved Segmentation"):
        Segmentation.load(path)
