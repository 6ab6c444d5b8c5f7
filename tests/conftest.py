"""Fixtures and settings for all tests."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import ddcore
from ddcore.cli import main
from helpers import blocks

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference tools beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def image():
    pixels, _ = blocks()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def result(image):
    return ddcore.segment(image)


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty folder, and returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def create(image, command):
    """Writes test images, each one row shorter than the last so that outputs can be told apart."""

    def write(*names):
        for index, name in enumerate(names):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image[index:]).save(name)

    return write


@pytest.fixture
def quick_fit(monkeypatch):
    """A labeller draws fewer rows from each image, which is enough for drawn ones."""
    pytest.importorskip("sklearn")
    monkeypatch.setattr("ddcore._supervised.examples._MOST_ROWS", 100)
    monkeypatch.setattr("ddcore._supervised.classifiers._LEAST_ROWS", 8000)
    monkeypatch.setattr("ddcore.scene._labeler._THOROUGHNESS", 1)
