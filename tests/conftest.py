"""Fixtures and settings for all tests."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import ddcore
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
