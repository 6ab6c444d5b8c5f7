"""A table's cells as numbers and as names, with errors that say which row is wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._blanks import is_blank, unmasked

Indices: TypeAlias = NDArray[np.intp]
Floats: TypeAlias = NDArray[np.float64]

LARGEST = 1e15
"""Whole numbers up to here are exact as floats, and their squares are far from overflow."""


@dataclass(frozen=True)
class Names:
    """A column of ids or labels: each row's place in `values`, or -1 where it is blank."""

    codes: Indices
    values: list[Any]

    def __getitem__(self, rows: Any) -> Names:
        used, codes = np.unique(np.append(self.codes[rows], -1), return_inverse=True)
        return Names(codes[:-1] - 1, [self.values[code] for code in used[1:]])

    def among(self, values: Sequence[Any]) -> Indices:
        """Each row's place in other `values`, or -1."""
        places = {str(value): place for place, value in enumerate(values)}
        return np.array([*(places.get(str(own), -1) for own in self.values), -1])[self.codes]


def in_order(values: Any) -> list[Any]:
    """Distinct names, numbers first. Those that read alike, as 1 and "1" do, are one."""
    distinct = {str(value): value for value in values}
    return sorted(distinct.values(), key=lambda value: (isinstance(value, str), value))


class Cells:
    """Columns of equal length, whose errors name the row."""

    def __init__(self, columns: dict[str, Any], header: list[Any], place: Callable[[int], str]):
        self.header, self.place = header, place
        # Through objects, so that numpy does not turn a list's NaN or numbers into text.
        self.columns = {
            name: np.asarray(unmasked(cells), object if isinstance(cells, list | tuple) else None)
            for name, cells in columns.items()
        }
        shapes = {name: cells.shape for name, cells in self.columns.items()}
        if len(set(shapes.values())) > 1 or any(len(shape) != 1 for shape in shapes.values()):
            raise ValueError(f"the columns must be flat and equally long, but have shapes {shapes}")
        self.length = len(next(iter(self.columns.values()), ()))

    def require(self, name: str, option: str) -> None:
        if name not in self.columns:
            found = ", ".join(repr(title)[:40] for title in self.header[:30])
            raise ValueError(f"there is no column {name!r} among {found}; set {option} to its name")

    def refuse(self, rows: Indices, name: str, problem: str) -> None:
        if len(rows):
            [cell] = self.columns[name][[row := int(rows.min())]].tolist()
            raise ValueError(f"{self.place(row)}: {name} is {cell!r}, {problem}")

    def numbers(self, name: str, rows: Indices) -> Floats:
        cells = self.columns[name][rows]
        if cells.dtype.kind not in "biufOUT":
            raise TypeError(f"the column {name!r} must hold numbers, not {cells.dtype} values")
        try:
            values = cells.astype(np.float64)
        except (ValueError, TypeError, OverflowError):
            values = np.array([_as_number(cell) for cell in cells])
        problem = "but must be a finite number such as 1234.5; mend or drop the row"
        self.refuse(rows[~(np.abs(values) <= LARGEST)], name, problem)
        return values

    def frames(self, name: str, rows: Indices) -> NDArray[np.int64]:
        values = self.numbers(name, rows)
        self.refuse(rows[values % 1 != 0], name, "but frames are counted in whole numbers")
        return values.astype(np.int64)

    def names(self, name: str) -> Names:
        if name not in self.columns:
            return Names(np.full(self.length, -1), [])
        seen: dict[Any, int] = {}
        cells = (
            tuple(c) if isinstance(c, list | set | np.ndarray) else c
            for c in self.columns[name].tolist()
        )
        # Each NaN would be a key of its own.
        codes = [
            seen.setdefault(None if isinstance(c, float) and c != c else c, len(seen))
            for c in cells
        ]
        found = Names(np.array(codes, np.intp), [_as_name(cell) for cell in seen])
        values = in_order(value for value in found.values if value != "")
        return Names(found.among(values), values)


def _as_number(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return np.nan


def _as_name(cell: Any) -> int | str:
    if isinstance(cell, tuple):
        return ";".join(str(_as_name(part)) for part in cell)
    if isinstance(cell, int | np.integer | float | np.floating) and float(cell).is_integer():
        # pandas keeps whole numbers as floats in a column with blanks.
        return cell if isinstance(cell, bool) else int(cell)
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    return "" if is_blank(cell) else str(cell).strip()
