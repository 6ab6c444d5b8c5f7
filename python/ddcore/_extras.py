"""One message for every optional dependency that is missing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = {
    "annotate": "matplotlib",
    "arviz": "arviz",
    "fit": "scikit-learn scipy",
    "geo": "rasterio pyogrio shapely",
    "heic": "pi-heif",
    "plot": "matplotlib",
    "tiled": '"dask[array]" zarr',
}


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the imports of an extra."""
    try:
        yield
    except ImportError as error:
        remedy = f"pip install {_PACKAGES[extra]}"
        raise ImportError(f"{purpose} needs the {extra} extra; run: {remedy}") from error
