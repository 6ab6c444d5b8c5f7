"""Redraw docs/pictures, or those named, from generated images and scikit-image's free photographs.

python -m docs.tools.pictures [NAME ...]
"""

import contextlib
import sys
import tempfile

import numpy as np

from ..examples import DOCS
from . import labelling, segmenting, solvers, templates
from .layout import PICTURES

__all__ = ["labelling", "segmenting", "solvers", "templates"]

WIDEST = 1100

if __name__ == "__main__":
    for name, draw in PICTURES.items():
        if sys.argv[1:] and name.split(".")[0] not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            picture = draw(np.random.default_rng(0)).convert("RGB")
        picture.thumbnail((WIDEST, WIDEST))
        if name.endswith(".png"):
            picture = picture.quantize(128)
        picture.save(DOCS / "pictures" / name, quality=80, optimize=True)
        print(name)
