"""Bayesian image segmentation by data-driven Markov chain Monte Carlo."""

from . import export, metrics
from ._core import __version__
from ._options import Prior
from ._posterior import Posterior
from ._reading import read_image
from ._segment import segment
from ._segmentation import Segmentation

__all__ = [
    "Posterior",
    "Prior",
    "Segmentation",
    "__version__",
    "export",
    "metrics",
    "read_image",
    "segment",
]
