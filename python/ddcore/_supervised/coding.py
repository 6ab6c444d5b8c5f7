"""How label files say which class is which: by number, or by colour."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._core import MAX_FIGURE_CLASSES
from .._files import FilePath, decoding
from .._formats.layers import read_layer
from .examples import MOST_CLASSES

Kind = Literal["index", "grey", "colour"]
_PREFERRED: list[tuple[Kind, ...]] = [("index",), ("grey",), ("index", "grey"), ("colour",)]
"""The first of these that serves every file is taken."""


@dataclass(frozen=True)
class Survey:
    """What one label file holds."""

    path: FilePath
    areas: dict[Kind, dict[int, int]]
    """For each way in which it can be read, the number of pixels with each code."""
    palette: dict[int, int]
    """The colour of each index in use."""


def _read_codes(
    path: FilePath, shape: tuple[int, ...] | None
) -> tuple[dict[Kind, NDArray[Any]], NDArray[Any]]:
    """A label file in each way in which it can be read, and its transparent or nodata pixels."""
    values, clear, indices, _ = read_layer(path, shape)
    planes: dict[Kind, NDArray[Any]] = {} if indices is None else {"index": indices}
    with decoding(path):
        shown = values[~clear]
        if (shown == shown[:, :1]).all():
            if (shown % 1).any() or (np.abs(shown.astype(np.float64)) >= 2**31).any():
                raise ValueError("its values are not classes: use whole numbers under 2**31")
            planes["grey"] = np.where(clear, 0, values[..., 0]).astype(np.int32)
        if values.dtype == np.uint8 and values.shape[2] in (1, 3):
            planes["colour"] = (values * np.array([1 << 16, 1 << 8, 1], np.int32)).sum(axis=2)
        if not planes:
            raise ValueError("labels must have one band of classes, or be 8-bit RGB")
    return planes, clear


def survey(path: FilePath, shape: tuple[int, ...] | None = None) -> Survey:
    planes, clear = _read_codes(path, shape)
    areas, palette = {}, {}
    for kind, plane in planes.items():
        codes, firsts, counts = np.unique(plane[~clear], return_index=True, return_counts=True)
        if len(codes) > MOST_CLASSES + 1:
            raise ValueError(
                f"{path} has {len(codes)} different values, as a photograph or a smoothed picture "
                f"has; labels have at most {MOST_CLASSES} classes"
            )
        areas[kind] = dict(zip(codes.tolist(), counts.tolist(), strict=True))
        if kind == "index":
            colours = planes["colour"][~clear][firsts]
            palette = dict(zip(codes.tolist(), colours.tolist(), strict=True))
    return Survey(path, areas, palette)


def check_masks(surveys: Sequence[Survey], option: str = "ignore=") -> None:
    """Among greys, 255 is the figure, which must not be ignored as it is among class numbers."""
    values = {value for each in surveys for value in each.areas.get("grey", ())}
    greys = sorted(value for value in values if MAX_FIGURE_CLASSES <= value < 255)
    if greys and values >= {0, 255}:
        raise ValueError(
            f"the masks hold 0, 255 and greys such as {greys[0]}; save them without smoothing, or "
            f"say what is unlabelled, as in {option}{greys[0]}, or {option}-1 for nothing"
        )


class LabelFiles(Sequence[NDArray[np.int32]]):
    """The classes that some files hold, read on demand, given what the user said to ignore.

    `option` is how the user says that, for errors.
    """

    def __init__(
        self, surveys: Sequence[Survey], ignored: Sequence[str] | None, option: str = "ignore"
    ) -> None:
        self._paths = [each.path for each in surveys]
        palettes = {pair for each in surveys for pair in each.palette.items()}
        palette = dict(palettes)
        # Programs that shrink PNG files give each its own palette, whose indices mean nothing.
        agreed = len(palette) == len(palettes)
        for kinds in _PREFERRED:
            if (agreed or "index" not in kinds) and all(
                each.areas.keys() & kinds for each in surveys
            ):
                break
        else:
            raise ValueError("some label files hold colours, and others numbers; use one kind")
        self._kinds, self.by_colour = kinds, kinds == ("colour",)
        self._palette = palette if "index" in kinds else {}
        areas: Counter[int] = Counter()
        for each in surveys:
            areas.update(self._chosen(each.areas))

        if ignored is not None:
            skipped = [self._code(option, text) for text in ignored if text != "-1"]
            skipped += [-1] * ("-1" in ignored)
        else:
            # In a mask of 0 and 255, both are classes.
            skipped = [] if self.by_colour or (len(areas) == 2 and 255 in areas) else [255]
            skipped += [code for code in areas if code < 0]
        self._codes = sorted(areas.keys() - set(skipped))
        if not 2 <= len(self._codes) <= MOST_CLASSES or self._codes[0] < 0:
            held = ", ".join(map(self._spell, self._codes[:4])) or "nothing"
            raise ValueError(
                f"besides what is ignored, the labels hold {held}{', ...' * (len(self._codes) > 4)}"
                f"; training needs 2 to {MOST_CLASSES} classes, from 0 up (see {option})"
            )
        self.classes = list(range(1, len(self._codes) + 1)) if self.by_colour else self._codes
        self.ignore = 0 if self.by_colour else skipped[0] if skipped else -1
        self.areas = [areas[code] for code in self._codes]
        colours = {code: code for code in self._codes} if self.by_colour else self._palette
        self.colours = {
            value: f"#{colours[code]:06x}"
            for value, code in zip(self.classes, self._codes, strict=True)
            if code in colours
        }

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: Any) -> Any:
        """Each pixel's class, or `ignore`."""
        planes, clear = _read_codes(self._paths[index], None)
        codes = self._chosen(planes)
        places = np.searchsorted(self._codes, codes).clip(max=len(self._codes) - 1)
        known = (np.take(self._codes, places) == codes) & ~clear
        return np.where(known, np.take(self.classes, places), self.ignore).astype(np.int32)

    def name(self, items: Sequence[str]) -> dict[int, str]:
        """The classes' names, from one for each in order, or from items such as 3=sky."""
        if all("=" in item for item in items):
            pairs = (item.split("=", 1) for item in items)
            given = {self._code("--names", key): name.strip() for key, name in pairs}
            values = dict(zip(self._codes, self.classes, strict=True))
            return {values[code]: name for code, name in given.items() if code in values}
        if len(items) != len(self.classes):
            raise ValueError(
                f"--names has {len(items)} names for the classes "
                f"{', '.join(map(self._spell, self._codes))}; give one for each, or say which is "
                f"which, as in '{self._spell(self._codes[0])}={items[0]}'"
            )
        return dict(zip(self.classes, items, strict=True))

    def _chosen(self, by_kind: dict[Kind, Any]) -> Any:
        return next(by_kind[kind] for kind in self._kinds if kind in by_kind)

    def _code(self, flag: str, text: str) -> int:
        from PIL import ImageColor

        text = text.strip()
        if not self.by_colour and text.removeprefix("-").isdecimal() and abs(int(text)) < 2**31:
            return int(text)
        try:
            colour = int.from_bytes(bytes(ImageColor.getrgb(text)[:3]), "big")
        except ValueError:
            colour = None
        codes = [colour] if self.by_colour else [i for i, c in self._palette.items() if c == colour]
        if not codes or codes[0] is None:
            kind = "colours, such as black or #ff0000" if self.by_colour else "numbers, such as 0"
            raise ValueError(f"these labels are {kind}, but {flag} has {text!r}")
        return codes[0]

    def _spell(self, code: int) -> str:
        return f"#{code:06x}" if self.by_colour else str(code)
