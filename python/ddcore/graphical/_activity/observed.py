"""All that a model sees of one clip, and the states that its labels give the variables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import Indices
from .graph import Skeleton
from .motion import Tracks, describe_subjects
from .parties import describe_parties, find_parties
from .table import Clip

_STRETCH, _OVERLAP = 3000, 500
"""In frames. A junction tree of a whole recording would not fit, and loopy inference is worse."""


class Observed:
    """A clip's tracks and parties, and the features of each "action" and each "activity"."""

    def __init__(self, clip: Clip, fps: float, known_groups: bool) -> None:
        self.clip, self.tracks = clip, Tracks(clip, fps)
        self.parties = find_parties(clip, self.tracks, known_groups)
        self.skeleton = Skeleton(
            self.tracks.previous, self.parties.previous, self.parties.of_row, self.parties.neighbour
        )
        self.features = {
            "action": describe_subjects(clip, self.tracks),
            "activity": describe_parties(clip, self.tracks, self.parties),
        }
        self.grouped = clip.groups.codes[self.parties.leads] >= 0 if known_groups else None

    def stretches(self) -> Iterator[tuple[Indices, NDArray[np.bool_]]]:
        """Overlapping stretches of time: the rows of each, and which of them it answers for."""
        times = np.unique(self.clip.frames, return_inverse=True)[1]
        order = np.argsort(times)
        ordered = times[order]
        for start in range(0, ordered[-1] + 1, _STRETCH):
            low, high = ordered.searchsorted([start - _OVERLAP, start + _STRETCH + _OVERLAP])
            rows = np.sort(order[low:high])
            yield rows, (start <= times[rows]) & (times[rows] < start + _STRETCH)

    def states(self, actions: list[Any], activities: list[Any]) -> dict[str, Indices]:
        """-1 is unlabelled. Activities count from 1, and 0 is no group."""
        of_parties = np.full(len(self.parties.leads), -1 if activities else 0)
        if self.clip.activities is not None:
            of_rows = self.clip.activities.among(activities) + 1
            of_parties = of_rows[self.parties.leads]
            if self.grouped is not None:
                # It is enough that one member of a known group has its label.
                np.maximum.at(of_parties, self.parties.of_row, of_rows)
                of_parties = np.where(self.grouped, np.where(of_parties, of_parties, -1), 0)
        return {"action": self.clip.actions.among(actions), "activity": of_parties}
