"""Bayesian image segmentation by data-driven Markov chain Monte Carlo."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__
from ._ensemble import Ensemble
from ._explore import explore
from ._folders import find_images
from ._options import Prior
from ._posterior import Posterior
from ._reading import read_image
from ._segment import segment
from ._segmentation import Segmentation
from ._tiled import open_image, segment_tiled

if TYPE_CHECKING:
    from . import diverse, export, graphical, interactive, metrics, scene, templates
else:

    def __getattr__(name):
        # The subpackages load on first use, since most programs need few of them.
        if name in __all__:
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Ensemble",
    "Posterior",
    "Prior",
    "Segmentation",
    "__version__",
    "diverse",
    "explore",
    "export",
    "find_images",
    "graphical",
    "interactive",
    "metrics",
    "open_image",
    "read_image",
    "scene",
    "segment",
    "segment_tiled",
    "templates",
]
