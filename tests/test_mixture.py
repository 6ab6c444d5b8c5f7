"""Mixtures of templates, and local templates."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ddcore._job import start_job
from ddcore.templates import Mixture, local_templates
from ddcore.templates._clustering import METHODS, cluster
from ddcore.templates._crops import read_crops
from signs import OUTLINES, crops, draw

pytest.importorskip("sklearn")
IMAGES, KINDS = crops(8)
NEW, NEW_KINDS = crops(4, seed=1)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.fixture(scope="module", params=METHODS)
def mixture(request):
    return Mixture(3, method=request.param, n_elements=15).fit(IMAGES, workers=1)


def test_kinds_are_told_apart_in_old_and_new_images(mixture):
    assert same_partition([*mixture.labels, *mixture.predict(NEW)], [*KINDS, *NEW_KINDS])
    assert_array_equal(mixture.predict(IMAGES), mixture.labels)
    assert_allclose(mixture.weights, 1 / 3, atol=0.02)
    assert_allclose(mixture.predict_proba(NEW).sum(axis=1), 1)
    assert mixture.predict([]).shape == (0,)


def test_the_score_pools_those_of_the_templates(mixture):
    image = draw("bow", np.random.default_rng(0), mixture.shape)
    scores = np.array([template.score(image) for template in mixture.templates], float)
    pooled = (
        scores.max() if mixture.method == "kmeans" else np.log(mixture.weights @ np.exp(scores))
    )
    assert mixture.score(image) == pytest.approx(pooled, abs=1e-3)


def test_a_detection_names_its_cluster(mixture):
    for kind, name in enumerate(OUTLINES):
        scene = draw(name, np.random.default_rng(kind), (100, 120), (30, 50, 78, 98), scraps=6)
        best = mixture.detect(scene)[0]
        assert best.template == mixture.labels[list(KINDS).index(kind)]
        assert_allclose(best.centre, (54, 74), atol=5)


def test_it_repeats_whatever_the_workers_and_survives_saving(mixture, tmp_path):
    shares = []
    again = Mixture(3, method=mixture.method, n_elements=15)
    again.fit(IMAGES, workers=3, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    mixture.save(tmp_path / "signs.npz")
    for other in (again, pickle.loads(pickle.dumps(mixture)), Mixture.load(tmp_path / "signs.npz")):
        assert_array_equal(other.labels, mixture.labels)
        assert_array_equal(other.predict_proba(NEW), mixture.predict_proba(NEW))
        assert_array_equal(other.templates[2].elements, mixture.templates[2].elements)


def test_version_1_still_sorts():
    mixture = Mixture.load(Path(__file__).parent / "data" / "mixture-version-1.npz")
    assert same_partition(mixture.predict(NEW), NEW_KINDS)


@pytest.mark.parametrize("name", ["weights", "lengths", "labels", "places"])
def test_a_damaged_file_is_refused(name, tmp_path):
    with np.load(Path(__file__).parent / "data" / "mixture-version-1.npz") as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {name: file[name] - 5})
    with pytest.raises(ValueError, match=r"bad\.npz"):
        Mixture.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("method", METHODS)
def test_the_rounds_mend_wrong_labels_and_refill_an_empty_cluster(method):
    images, kinds = crops(30)
    examples = read_crops(images, 1, 1).examples
    wrong = np.r_[(kinds[:12] + 1) % 3, [-1] * 12, kinds[24:]]
    with start_job(1) as job:
        assert_array_equal(cluster(examples, wrong, 3, 15, method, job)[1], kinds)
        clusters, labels = cluster(examples, np.minimum(kinds, 1), 3, 15, method, job)
    assert set(labels) == {0, 1, 2}
    assert clusters.weights.min() > 0


def test_images_left_out_of_the_first_clusters_join_later(monkeypatch):
    monkeypatch.setattr("ddcore.templates._spectral._MOST_IMAGES", 18)
    assert same_partition(Mixture(3, n_elements=15).fit(IMAGES).labels, KINDS)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("count", "images"), [(1, IMAGES[:2]), (12, IMAGES), (3, IMAGES[:1] * 6), (4, IMAGES[:2] * 4)]
)
def test_any_count_works_on_few_or_repeated_images(method, count, images):
    mixture = Mixture(count, method=method, n_elements=5, size=(16, 24), starts=1).fit(images)
    assert len(mixture.templates) == count
    assert mixture.weights.min() > 0
    assert mixture.weights.sum() == pytest.approx(1)
    assert np.isfinite(mixture.predict_proba([np.zeros((3, 3))])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mixture(0), "n_templates"),
        (lambda: Mixture(2, method="hard"), "method must be one of"),
        (lambda: Mixture(2).predict(NEW), "not fitted"),
        (lambda: Mixture(3).fit(IMAGES[:5]), "too few: 5; pass at least 6"),
        (lambda: Mixture(1).fit([IMAGES[0], np.ones((40, 40))]), r"images\[1\] is blank"),
        (lambda: Mixture(1).fit([IMAGES[0], IMAGES[1][:9]]), r"images\[1\] is too small"),
        (lambda: Mixture(1, size=(9000, 9000)).fit(IMAGES), "over 8 times"),
        (lambda: Mixture(1, size=(350, 350)).fit(IMAGES * 100), "over the limit"),
        (lambda: local_templates(IMAGES[:5]), "too few: 5; pass at least 6"),
        (lambda: local_templates(IMAGES, neighbours=0), "neighbours"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_local_templates_cover_every_kind_with_look_alikes():
    kept = local_templates(IMAGES, neighbours=4, n_elements=15, workers=1)
    assert 3 <= len(kept) <= 6
    assert {KINDS[each.members[0]] for each in kept} == {0, 1, 2}
    covered = set()
    for each in kept:
        assert len(set(KINDS[each.members])) == 1
        assert len(set(each.members) - covered) >= 3
        covered |= set(each.members)
        scores = [each.template.score(image) for image in NEW]
        assert NEW_KINDS[np.argmax(scores)] == KINDS[each.members[0]]

    first = local_templates(IMAGES, neighbours=4, n_elements=15, workers=3, limit=2)
    for ours, theirs in zip(pickle.loads(pickle.dumps(first)), kept[:2], strict=True):
        assert_array_equal(ours.members, theirs.members)
        assert_array_equal(ours.template.elements, theirs.template.elements)
