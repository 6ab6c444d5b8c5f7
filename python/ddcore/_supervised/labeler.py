"""The options, classes and saved header of a model that labels pixels."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._archive import Arrays, Format, Header
from .._checks import check_plane, check_text, check_workers
from .._colouring import class_colours
from .._files import FilePath
from .._options import draw_seed
from .._pixels import prepare_pixels
from .examples import Examples, as_sequence, is_path
from .reading import Reading

_Model = TypeVar("_Model", bound="Labeler")


class Labeler:
    """What `SceneLabeler` and `FigureGround` share."""

    _FORMAT: ClassVar[Format]

    def __init__(
        self,
        *,
        region_size: float | None = None,
        mirror: bool = True,
        channel_axis: int | None = -1,
        rgb: bool | None = None,
        data_range: tuple[float, float] | None = None,
        cues: str = "auto",
        rng: Any = 0,
        workers: int | None = None,
    ) -> None:
        self._reading = Reading.checked(channel_axis, rgb, data_range, cues, region_size)
        self._seed, self._mirror = draw_seed(rng), bool(mirror)
        self._arrays: Arrays | None = None
        self.workers = check_workers(workers)
        self.ignore = 255
        self.names: dict[int, str] = {}
        self.colours: dict[int, str] = {}

    @property
    def classes(self) -> NDArray[np.int32]:
        """(C,): the values that the labels held, in rising order."""
        return self._fitted()["classes"].copy()

    def overlay(self, image: Any, labels: ArrayLike) -> NDArray[np.uint8]:
        """An RGB picture of an image tinted by class, beside a legend of `names` in `colours`.

        Parameters
        ----------
        image : array_like
            As for `predict`. The picture is 480 to 2048 pixels long, without the legend.
        labels : (H, W) array
            What `predict` gave for it. Pixels of no class are a chequerboard.
        """
        from PIL import ImageColor

        from .._figure import draw_classes

        values = prepare_pixels(image, channel_axis=self._reading.channel_axis)[0].values
        found, classes = check_plane("labels", labels, values.shape[:2], "biu"), self.classes
        if found.dtype == bool:
            found = np.where(found, classes[-1], classes[0])
        names, palette = [], class_colours(len(classes))
        for index, value in enumerate(classes.tolist()):
            names.append(f"{value}  {self.names.get(value, '')}".strip())
            if value in self.colours:
                palette[index] = ImageColor.getrgb(self.colours[value])[:3]
        return draw_classes(values, found, classes, names, palette)

    def save(self, path: FilePath) -> None:
        """Write the fitted model to a versioned .npz archive without pickle.

        Parameters
        ----------
        path : str or path-like
            The file, which appears whole or not at all.
        """
        header: Header = {"reading": vars(self._reading), "ignore": int(self.ignore)}
        for key, texts in (("names", self.names), ("colours", self.colours)):
            if not isinstance(texts, Mapping):
                raise TypeError(f"{key} must be a dict from class to text, not {texts!r}")
            header[key] = [
                [int(value), check_text(f"each of {key}", texts[value])] for value in texts
            ]
        self._FORMAT.save(path, header | {"mirror": self._mirror}, self._fitted())

    @classmethod
    def load(cls: type[_Model], path: FilePath) -> _Model:
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or path-like
            The file. The model uses all cores until its `workers` is set.
        """

        def build(header: Header, arrays: Arrays) -> _Model:
            if not all(array.size and np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("it is damaged: its weights are not all finite")
            model = cls(mirror=header["mirror"])
            model._reading, model._arrays = Reading.checked(**header["reading"]), arrays
            model.ignore, model.names = int(header["ignore"]), dict(header["names"])
            model.colours = dict(header.get("colours", ()))
            return model

        return cls._FORMAT.load(path, build)

    def __repr__(self) -> str:
        state = "not fitted" if self._arrays is None else f"for {len(self.classes)} classes"
        return f"<{type(self).__name__} {state}>"

    def _fitted(self) -> Arrays:
        if self._arrays is None:
            raise ValueError(f"this {type(self).__name__} is not fitted; call fit, or load, first")
        return self._arrays

    def _examples(self, images: Any, labels: Any, name: str, ignore: int | str | None) -> Examples:
        from .coding import LabelFiles, check_masks, survey

        images, labels = as_sequence("images", images), as_sequence(name, labels)
        # A sequence of another type may load each item that is looked at.
        if (
            isinstance(labels, list | tuple | np.ndarray)
            and len(labels)
            and all(map(is_path, labels))
        ):
            surveys = [survey(path) for path in labels]
            if ignore is None:
                check_masks(surveys)
            labels = LabelFiles(surveys, None if ignore in (None, 255) else [str(ignore)])
        if isinstance(labels, LabelFiles):
            ignore = labels.ignore
        elif isinstance(ignore, str):
            raise TypeError(f"ignore must be an integer unless {name} are files, not {ignore!r}")
        settings = self._reading, self._mirror, self._seed, self.workers
        return Examples(images, labels, name, ignore, *settings)

    def _adopt(self, examples: Examples, classes: NDArray[Any], weights: Arrays) -> None:
        """Takes on what fitting found."""
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}
        self._arrays = arrays | {"classes": classes.astype(np.int32)}
        self._reading = examples.reading
        self.ignore = -1 if examples.ignore is None else examples.ignore
        self.colours = getattr(examples.labels, "colours", None) or self.colours


def checked_ignore(ignore: Any) -> int | str:
    if isinstance(ignore, str):
        return ignore
    if isinstance(ignore, bool) or not isinstance(ignore, Integral) or abs(int(ignore)) >= 2**31:
        raise TypeError(f"ignore must be an integer such as 255 or -1, not {ignore!r}")
    return int(ignore)
