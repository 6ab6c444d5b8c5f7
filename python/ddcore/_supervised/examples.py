"""Labelled images, read one at a time and as often as fitting needs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._checks import check_array
from .._files import FilePath
from .._job import start_job
from .._options import Inputs
from .._reading import read_image
from .reading import Reading

MOST_CLASSES = 255
_ROWS = 240_000
"""The rows that all images give together, if each gives from the fewest to the most."""
_FEWEST_ROWS, _MOST_ROWS = 24, 1500
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class View:
    """An image or its mirror image, as the core takes it."""

    index: int
    image: Any
    options: dict[str, Any]
    truth: NDArray[np.int32]
    """The classes, and -1 where they are unknown."""
    seed: int


@dataclass
class Examples:
    """Images and their labels, which the caller knows as `name`."""

    images: Sequence[Any]
    labels: Sequence[Any]
    name: str
    ignore: int | None
    reading: Reading
    """The first image fills in the kind that all must have."""
    mirror: bool
    seed: int
    workers: int | None

    def __post_init__(self) -> None:
        self.reading = replace(self.reading, bands=None)
        if len(self.images) != len(self.labels) or not len(self.images):
            raise ValueError(
                f"there are {len(self.images)} images and {len(self.labels)} {self.name}; "
                "give as many of each, and at least one"
            )

    def __len__(self) -> int:
        return len(self.images)

    @property
    def rows_a_view(self) -> int:
        return min(max(_ROWS // ((1 + self.mirror) * len(self)), _FEWEST_ROWS), _MOST_ROWS)

    def visit(
        self,
        work: Callable[[View], _Found],
        advance: Callable[[float], None],
        indices: Iterable[int] | None = None,
    ) -> list[_Found]:
        """What `work` makes of the views of all images, or of some, but not of unlabelled ones."""

        def one(index: int) -> list[_Found]:
            image, labels = self.images[index], self.labels[index]
            where = image if is_path(image) else f"at index {index}"
            image = self._read(image) if is_path(image) else image
            try:
                return [work(view) for view in self._views(index, image, labels)]
            except (ValueError, TypeError) as error:
                raise type(error)(f"{where}: {error}") from None

        first, *others = range(len(self)) if indices is None else indices
        # The first image sets the kind that the others must have.
        found = one(first)
        with start_job(self.workers) as job:
            for done, more in enumerate(job.lazily(one, others), 2):
                found += more
                advance(done / (1 + len(others)))
        if not found:
            raise ValueError(
                f"{self.name} holds nothing but ignore={self.ignore} on unmasked pixels"
            )
        return found

    def _read(self, path: FilePath) -> NDArray[Any]:
        """A file's image, with its bands where the model expects those of an array."""
        image, axis = read_image(path), self.reading.channel_axis
        return image if image.ndim == 2 or axis is None else np.moveaxis(image, 2, axis)

    def _views(self, index: int, image: Any, labels: Any) -> Iterable[View]:
        inputs = self.reading.inputs(image, None, 1)
        truth = self._checked(labels, inputs)
        if self.reading.bands is None:
            self.reading = self.reading.like(inputs)
        values, mask, rgb, ends = inputs.image
        for step in (1, -1)[: 1 + self.mirror] if (truth >= 0).any() else ():
            turned = _turned(values, step), None if mask is None else _turned(mask, step), rgb, ends
            seed = self.seed + 2 * index + (step < 0)
            yield View(index, turned, inputs.options, _turned(truth, step), seed)

    def _checked(self, labels: Any, inputs: Inputs) -> NDArray[np.int32]:
        name, size = self.name, inputs.pixels.values.shape[:2]
        array = check_array(name, np.ma.getdata(labels))
        known = ~np.ma.getmaskarray(labels)
        # Networks give masks a channel, and OpenCV reads grey files as three.
        if array.ndim == 3 and array.shape[:2] == size and array.size:
            if (known & (array != array[..., :1])).any():
                raise ValueError(
                    f"{name} has colours; it needs one class a pixel, as a number. "
                    "Or pass the paths of the label files, whose palettes and colours are decoded"
                )
            array, known = array[..., 0], np.asarray(known.all(axis=2))
        if array.shape != size:
            raise ValueError(f"{name} has shape {array.shape}; it needs one class a pixel, {size}")
        if self.ignore is not None:
            known &= array != np.int64(self.ignore)
        if inputs.options["mask"] is not None:
            known &= inputs.options["mask"]
        with np.errstate(invalid="ignore"):
            classes = array.astype(np.int32)
        for value in array[known & ((classes != array) | (classes < 0))][:1]:
            unlabelled = "the value of ignore=" if self.ignore is None else f"ignore={self.ignore}"
            remedy = ". Threshold a smoothed mask, as in mask > 0.5" * bool(0 < value < 1)
            raise ValueError(
                f"{name} holds {value}; use whole numbers from 0, and {unlabelled} for "
                f"unlabelled pixels{remedy}"
            )
        return np.where(known, classes, np.int32(-1))


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _turned(plane: NDArray[Any], step: int) -> NDArray[Any]:
    return np.ascontiguousarray(plane[:, ::step])


def as_sequence(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, str | bytes | os.PathLike | Mapping) or not np.iterable(values):
        raise TypeError(f"{name} must be a list of arrays or paths, not a {type(values).__name__}")
    if isinstance(values, np.ndarray) and values.dtype != object and values.ndim < 3:
        raise TypeError(f"{name} must be a list of arrays; for one image, pass [image], [labels]")
    indexed = isinstance(values, Sequence | np.ndarray)
    return cast("Sequence[Any]", values) if indexed else list(values)
