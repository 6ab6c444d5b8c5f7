"""A user's table of tracks, checked and put in order."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import check_text
from .cells import LARGEST, Cells, Floats, Indices, Names
from .spreadsheet import find_column, read_columns, whole_or_text

BOX_FORMATS = ("cxcywh", "xywh", "xyxy")


@dataclass(frozen=True)
class Layout:
    """What the columns are called. `ActivityModel` describes the fields."""

    frame: str
    id: str
    box: Sequence[str]
    box_format: str
    features: Sequence[str]
    action: str
    activity: str
    group: str
    members: str

    def __post_init__(self) -> None:
        for field in ("frame", "id", "action", "activity", "group", "members"):
            check_text(field, getattr(self, field))
        for field in ("box", "features"):
            if isinstance(names := getattr(self, field), str) or not np.iterable(names):
                raise TypeError(f"{field} must be a list of column names, not {names!r}")
            object.__setattr__(self, field, [check_text(f"each of {field}", n) for n in names])
        if len(self.box) != 4:
            raise ValueError(f"box must name 4 columns, not {len(self.box)}")
        if self.box_format not in BOX_FORMATS:
            raise ValueError(f"box_format must be one of {BOX_FORMATS}, not {self.box_format!r}")
        labels = {name.casefold() for name in (self.action, self.activity)}
        for name in self.features:
            if name.casefold() in labels:
                raise ValueError(f"features holds {name!r}, which is a column of labels")


@dataclass(frozen=True)
class Clip:
    """The subjects' rows of one table, by subject and then by frame."""

    rows: Indices
    """Where each was in the table."""
    frames: NDArray[np.int64]
    ids: Names
    boxes: Floats
    """The centre's x and y, the width and the height."""
    features: Floats
    actions: Names
    activities: Names | None
    """None without a column of them, which differs from a column of blanks."""
    groups: Names


def is_table(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or _titles(value) is not None


def read_clip(source: Any, layout: Layout, *, labels: bool, groups: bool) -> Clip:
    """Labels and groups are blank unless asked for, so that they cannot sway a prediction."""
    numbers = [layout.frame, *layout.box, *layout.features]
    names = [layout.id, layout.members, layout.group, *[layout.action, layout.activity] * labels]
    if not is_table(source):
        raise TypeError(
            "tracks must be a DataFrame, a dict of columns or the path of a CSV file, "
            f"not a {type(source).__name__}"
        )
    if isinstance(source, str | os.PathLike):
        columns, lines, header = read_columns(source, numbers, names)
        try:
            return _clip(
                Cells(columns, header, lambda row: f"line {lines[row]}"), layout, labels, groups
            )
        except ValueError as error:
            raise ValueError(f"{os.fspath(source)}: {error}") from None
    header = _titles(source) or []
    places = {name: find_column(name, header) for name in (*numbers, *names)}
    given = {name: source[header[at]] for name, at in places.items() if at is not None}
    return _clip(Cells(given, header, lambda row: f"row {row}"), layout, labels, groups)


def _titles(source: Any) -> list[Any] | None:
    if isinstance(source, np.ndarray):
        return list(source.dtype.names) if source.dtype.names else None
    for attribute in ("column_names", "columns"):
        if hasattr(source, attribute):
            return list(getattr(source, attribute))
    return list(source.keys()) if callable(getattr(source, "keys", None)) else None


def _clip(table: Cells, layout: Layout, labels: bool, groups: bool) -> Clip:
    for option in ("frame", "id", "box", "features", *["action"] * labels):
        given = getattr(layout, option)
        for name in [given] if isinstance(given, str) else given:
            table.require(name, option)
    if labels and (groups or layout.activity != "activity"):
        table.require(layout.activity, "activity")
    if groups and layout.members not in table.columns:
        table.require(layout.group, "group or members")
    members, ids = table.names(layout.members), table.names(layout.id)
    rows = np.flatnonzero(members.codes < 0)
    needed = np.arange(table.length) if groups else rows
    table.refuse(needed[ids.codes[needed] < 0], layout.id, "but must not be blank")
    frames = table.frames(layout.frame, rows)
    order = np.lexsort((frames, ids.codes[rows]))
    rows, frames, ids = rows[order], frames[order], ids[rows[order]]
    for at in np.flatnonzero((np.diff(frames) == 0) & (np.diff(ids.codes) == 0))[:1]:
        raise ValueError(
            f"{table.place(rows[at])} and {table.place(rows[at + 1])} both have subject "
            f"{ids.values[ids.codes[at]]!r} in frame {frames[at]}; keep one, and give each clip "
            f"a table of its own. A group's row must list its {layout.members!r}"
        )
    features = [table.numbers(name, rows) for name in layout.features]
    blank = Names(np.full(len(rows), -1), [])
    belongs, activities = table.names(layout.group)[rows], table.names(layout.activity)[rows]
    if (labels or groups) and layout.members in table.columns:
        leads = _group_rows(table, layout, members, frames, ids)
        belongs, activities = (
            Names(np.where(leads < 0, -1, names.codes[leads]), names.values)[:]
            for names in (table.names(layout.id), table.names(layout.activity))
        )
    return Clip(
        rows,
        frames,
        ids,
        _boxes(table, layout, rows),
        np.reshape(features, (len(features), len(rows))).T,
        table.names(layout.action)[rows] if labels else blank,
        activities if labels and layout.activity in table.columns else None,
        belongs if groups else blank,
    )


def _boxes(table: Cells, layout: Layout, rows: Indices) -> Floats:
    boxes = np.column_stack([table.numbers(name, rows) for name in layout.box])
    if layout.box_format == "xyxy":
        boxes[:, 2:] -= boxes[:, :2]
    if layout.box_format != "cxcywh":
        boxes[:, :2] += boxes[:, 2:] / 2
    for axis in (2, 3):
        problem = (
            f"which leaves the box empty; drop the row, or check box_format={layout.box_format!r}"
        )
        table.refuse(rows[boxes[:, axis] < 1 / LARGEST], layout.box[axis], problem)
    return boxes


def _group_rows(
    table: Cells, layout: Layout, members: Names, frames: NDArray[np.int64], ids: Names
) -> Indices:
    """For each subject's row, the first row of the table that lists it as a member, or -1."""
    listing = np.flatnonzero(members.codes >= 0)
    codes = {str(value): code for code, value in enumerate(ids.values)}
    lists = []
    for code, text in enumerate(map(str, members.values)):
        # Ids may hold spaces where something else separates them.
        parts = re.split(
            "[,;|]" if re.search("[,;|]", text) or text in codes else r"\s+", text.strip("[]()")
        )
        names = [name for part in parts if (name := part.strip(" '\""))]
        names = [name if name in codes else str(whole_or_text(name)) for name in names]
        for name in [name for name in names if name not in codes][:1]:
            problem = f"but no subject has the id {name!r}; separate ids by spaces or semicolons"
            table.refuse(np.flatnonzero(members.codes == code), layout.members, problem)
        lists.append([codes[name] for name in names])
    leads: dict[tuple[int, int], int] = {}
    when = table.frames(layout.frame, listing).tolist()
    for row, frame in zip(listing.tolist(), when, strict=True):
        for subject in lists[members.codes[row]]:
            leads.setdefault((frame, subject), row)
    keys = zip(frames.tolist(), ids.codes.tolist(), strict=True)
    return np.array([leads.get(key, -1) for key in keys], np.intp)
