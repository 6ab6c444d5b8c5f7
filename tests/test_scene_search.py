"""The move-making loop, its dictionaries and its baselines agree on one energy."""

from pathlib import Path

import numpy as np
import pytest
from skimage import data

from ddcore.scene import SceneLabeler, select_regions


@pytest.fixture(scope="module")
def case():
    """A labeller that knows three colours, and a photograph that leaves it in much doubt."""
    labeler = SceneLabeler.load(Path(__file__).parent / "data/labeler-version-1.npz")
    image = data.astronaut()[::2, ::2]
    scene, model = labeler._scene(image), labeler._model()
    methods = ("selection", "segmentation", "intersection")
    return labeler, image, {name: scene.label(model, name, 1)[0]["energy"] for name in methods}


def test_moves_lower_the_energy_below_every_segmentation(case):
    *_, energies = case
    assert energies["selection"] < energies["segmentation"] <= energies["intersection"]


def test_the_last_dictionary_has_the_final_energy(case):
    labeler, image, energies = case
    found = [select_regions(*problem, gap=0) for problem in labeler._dictionaries(image)]
    assert found[-1].lower_bound <= energies["selection"] + 1e-5
    assert found[-1].energy == pytest.approx(energies["selection"], rel=0.01)
    assert np.max([each.energy for each in found]) < energies["segmentation"]


def test_moves_made_ahead_on_spare_threads_change_nothing(case):
    labeler, image, _ = case
    found = []
    for workers in (1, 4):
        labeler.workers = workers
        found.append([unary.tolist() for _, unary, _ in labeler._dictionaries(image)])
    assert len(found[0]) > 9
    assert found[0] == found[1]
