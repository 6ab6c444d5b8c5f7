"""What `ActivityModel.predict` gives: two tables, and their picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .cells import Floats, Indices
from .parties import Parties
from .table import Clip

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Activities:
    """Who does what in one clip. The tables are dicts of columns, ready for pandas.

    Attributes
    ----------
    subjects : dict
        A row for each subject's row of the input, in its order: `row` (its place there, from 0),
        `frame`, `id`, `action`, `action_probability`, `activity` (None outside groups),
        `activity_probability`, and the probability of each label, as in ``P(action=walking)``.
    groups : dict
        A row for each group in each frame: `frame`, `members` (as in "3;7"), `activity` and
        `activity_probability`. Known groups also have their id in `group`.
    actions, activities : list
        The model's labels.
    method : {"exact", "loopy"}
        The inference that ran; "loopy" if any stretch of a long clip needed that.
    converged : bool
        Whether it converged.
    """

    subjects: Table
    groups: Table
    actions: list[Any]
    activities: list[Any]
    method: str
    converged: bool

    def timeline(self, ids: Sequence[Any] | None = None, *, title: str = "") -> Figure:
        """A matplotlib figure with a bar for each subject. This needs the `plot` extra.

        Parameters
        ----------
        ids : sequence, optional
            The subjects to show, at most 200. By default, the 40 that are seen longest.
        title : str
            Shown above the bars.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .timeline import draw_timeline

        return draw_timeline(self, ids, title)

    def __repr__(self) -> str:
        subjects, groups = (len(table["frame"]) for table in (self.subjects, self.groups))
        return f"<Activities: {subjects} rows of subjects, {groups} of groups>"


def subject_table(clip: Clip, **kinds: tuple[list[Any], Floats]) -> Table:
    """`kinds` holds the labels of actions and of activities, and each row's probabilities."""
    table: Table = {"row": clip.rows, "frame": clip.frames}
    table["id"] = _column(clip.ids.values, clip.ids.codes)
    for kind, (labels, probabilities) in kinds.items():
        table[kind] = _column(labels, probabilities.argmax(axis=1))
        table[f"{kind}_probability"] = probabilities.max(axis=1)
    for kind, (labels, probabilities) in kinds.items():
        for label, column in zip(labels, probabilities.T, strict=True):
            if label is not None:
                table[f"P({kind}={label})"] = column
    order = np.argsort(clip.rows)
    return {name: column[order] for name, column in table.items()}


def gather_groups(parties: Parties, states: Indices) -> Indices:
    """A number for each row's group. A lone subject joins a neighbour of the same activity."""
    own, neighbours = np.arange(len(states)), parties.neighbour[parties.leads]
    beside = np.where(neighbours < 0, own, parties.of_row[neighbours])
    roots = np.where(states[beside] == states, beside, own)
    for _ in range(len(roots).bit_length()):
        roots = roots[roots]
    return roots[parties.of_row]


def group_table(
    clip: Clip, groups: Indices, labels: list[Any], probabilities: Floats, known: bool
) -> Table:
    """`groups` and `probabilities` have an entry for each row. State 0 is no group."""
    states = probabilities.argmax(axis=1)
    rows = np.flatnonzero(states)
    rows = rows[np.lexsort((groups[rows], clip.frames[rows]))]
    starts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    sizes, first = np.diff(starts, append=len(rows)), rows[starts]
    names = [str(clip.ids.values[code]) for code in clip.ids.codes[rows].tolist()]
    members = [";".join(names[at : at + size]) for at, size in zip(starts, sizes, strict=True)]
    table: Table = {"frame": clip.frames[first]}
    if known:
        table["group"] = _column(clip.groups.values, clip.groups.codes[first])
    return table | {
        "members": np.array(members, object),
        "activity": _column(labels, states[first]),
        "activity_probability": np.add.reduceat(probabilities[rows].max(axis=1), starts) / sizes,
    }


def _column(values: list[Any], codes: Indices) -> NDArray[Any]:
    whole = all(type(value) is int and abs(value) < 2**63 for value in values)
    return np.array(values, np.int64 if whole else object)[codes]
