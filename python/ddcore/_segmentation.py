"""A segmentation: its labels, its tables and its pictures."""

from __future__ import annotations

from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _segmentation_file
from ._drawing import draw_overlay, notebook_png
from ._files import FilePath
from ._pixels import Pixels, prepare_pixels
from ._wording import counted

_NOTEBOOK_SIDE = 1024
_Scalar = TypeVar("_Scalar", bound=np.generic)


class Segmentation:
    """An image's regions and the models that explain them, as `segment` returns them.

    It keeps its own copy of the pixels, and works out from them whatever is asked
    for later. For that reason its label images are read-only: edit a copy.
    """

    def __init__(self, result: dict[str, Any], pixels: Pixels) -> None:
        self._result = result
        self._pixels = pixels

    @property
    def labels(self) -> NDArray[np.int32]:
        """(H, W): 4-connected regions, numbered from 1 in raster order; 0 where masked."""
        return read_only(self._result["labels"])

    @cached_property
    def atom_labels(self) -> NDArray[np.int32]:
        """(H, W): the regions as unions of atoms, before boundaries move pixel by pixel."""
        return read_only(_core.enlarge(self._result["atom_labels"], self._result["labels"]))

    @property
    def n_regions(self) -> int:
        """The number of regions."""
        return len(self._result["area"])

    @property
    def log_prob(self) -> float:
        """The log posterior, up to a constant, of the state behind `atom_labels`."""
        return float(self._result["log_prob"])

    @property
    def moves(self) -> dict[str, tuple[int, int]]:
        """A diagnostic: how often each move was proposed, and how often accepted."""
        return {name: (tried, taken) for name, (tried, taken) in self._result["moves"].items()}

    @property
    def beta(self) -> float:
        """A diagnostic: the likelihood's weight, lower where pixels are less independent."""
        return float(self._result["beta"])

    @cached_property
    def regions(self) -> dict[str, NDArray[Any]]:
        """Columns with a row for each region, ready for `pandas.DataFrame`.

        They are label, area, model, bbox-0..3 (half-open), centroid-0..1 (row,
        column), and intensity_mean-0.. for each band, in the image's own units.
        """
        result = self._result
        columns = {
            "label": np.arange(1, self.n_regions + 1, dtype=np.int32),
            "area": result["area"].copy(),
            "model": np.array(_core.MODELS)[result["models"]],
        }
        means = self._pixels.restore(_core.region_means(self._pixels.values, result["labels"]))
        tables = {"bbox": result["bbox"], "centroid": result["centroid"], "intensity_mean": means}
        for name, table in tables.items():
            columns |= {f"{name}-{index}": column.copy() for index, column in enumerate(table.T)}
        return columns

    @cached_property
    def adjacency(self) -> dict[str, NDArray[Any]]:
        """Columns with a row for each pair of neighbours: label_a, label_b, length, strength."""
        names = ("label_a", "label_b", "length", "strength")
        return {name: self._result[name].copy() for name in names}

    def reconstruction(self) -> NDArray[np.floating[Any]]:
        """The image as the models explain it: fitted surfaces for shading, otherwise means.

        It has the image's shape and units, and is 0 where masked. It is float32, or
        float64 if the image's values had to be shifted or scaled to fit float32.
        """
        pixels, labels = self._pixels, self._result["labels"]
        values = pixels.restore(_core.reconstruct(pixels.values, labels, self._result["models"]))
        values[labels == 0] = 0
        axis = pixels.channel_axis
        return values[..., 0] if axis is None else np.moveaxis(values, 2, axis)

    def overlay(self, image: ArrayLike | None = None) -> NDArray[np.uint8]:
        """(H, W, 3) RGB: the boundaries drawn on an image.

        Eight-bit grey and RGB keep their values, and other types are stretched to fit.
        Of many bands the first three are shown, each stretched by itself. Masked pixels are
        a chequerboard.

        Parameters
        ----------
        image : array_like, optional
            Any image of the same size. By default it is the one that was segmented.
        """
        pixels, labels = self._pixels, self.labels
        if image is not None:
            same_layout = np.ndim(image) == 3 and np.shape(image)[:2] != labels.shape
            axis = pixels.channel_axis if same_layout else None
            pixels, _ = prepare_pixels(image, channel_axis=2 if axis is None else axis)
            if (size := pixels.values.shape[:2]) != labels.shape:
                raise ValueError(f"image has {size} pixels; it must match labels, {labels.shape}")
        return draw_overlay(pixels.values, labels)

    def save(self, path: FilePath) -> None:
        """Write everything, the pixels too, to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path-like
            The file, which appears whole or not at all.
        """
        _segmentation_file.save(path, self._result, self._pixels)

    @classmethod
    def load(cls, path: FilePath) -> Segmentation:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path-like
            The file. If it is damaged, or of another class, ValueError says so.
        """
        return cls(*_segmentation_file.load(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._result, self._pixels)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        regions = counted(self.n_regions, "region")
        return f"<Segmentation of {height} x {width} pixels into {regions}>"

    def _repr_png_(self) -> bytes:
        return notebook_png(self.overlay(), _NOTEBOOK_SIDE)


def read_only(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    view = array.view()
    view.flags.writeable = False
    return view
