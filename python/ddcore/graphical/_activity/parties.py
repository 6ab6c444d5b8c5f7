"""Who is with whom in each frame, and what their boxes say of their joint activity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .cells import Floats, Indices
from .motion import WINDOWS, Tracks, compress, mean_by, pace
from .table import Clip

_REACH = 3.0
"""Subjects further apart than this many diagonals of their boxes are no neighbours."""
_COMPANY = 1.0
"""Nearness is judged so many seconds before and after a frame, so passers-by count for less."""


@dataclass(frozen=True)
class Parties:
    """A partition of each frame's subjects. A party has one activity.

    It is a known group, or else two subjects that are each other's nearest, or one subject.
    """

    neighbour: Indices
    """For each row, that of the nearest subject within reach or within its group, or -1."""
    of_row: Indices
    leads: Indices
    """For each party, one of its rows."""
    previous: Indices
    """For each party, the one that it continues, or -1."""


def find_parties(clip: Clip, tracks: Tracks, known_groups: bool) -> Parties:
    rows = np.arange(len(clip.frames))
    before, after = (tracks.at(tracks.centres, offset) for offset in (-_COMPANY, _COMPANY))
    places = np.hstack([after + before, after - before]) / 2
    cells = np.unique(clip.frames, return_inverse=True)[1]
    if known_groups:
        keys = np.where(clip.groups.codes < 0, -1 - rows, cells + len(rows) * clip.groups.codes)
        cells = np.unique(keys, return_inverse=True)[1]
    neighbour, distance = nearest(places, cells)
    sizes = (tracks.sizes + tracks.sizes[neighbour]) / 2
    distance /= sizes
    if not known_groups:
        neighbour[np.hypot(*(tracks.centres - tracks.centres[neighbour]).T) > _REACH * sizes] = -1
    mutual = (neighbour >= 0) & (neighbour[neighbour] == rows)
    keys = cells if known_groups else np.where(mutual, np.minimum(rows, neighbour), rows)
    of_row = np.unique(keys, return_inverse=True)[1]
    # Where parties join, the new one continues that of the member who had the closest company.
    order = np.lexsort((distance[tracks.previous], tracks.previous < 0, of_row))
    leads = order[np.diff(of_row[order], prepend=-1) != 0]
    previous = np.where(tracks.previous[leads] < 0, -1, of_row[tracks.previous[leads]])
    return Parties(neighbour, of_row, leads, previous)


def nearest(points: Floats, cells: Indices) -> tuple[Indices, Floats]:
    """For each point, the nearest other one in its cell and the distance, or -1 and infinity.

    Each cell is sorted along the longer of its first two axes, and a point looks along that order
    only until the gap on that axis exceeds its best distance.
    """
    counts = np.bincount(cells)
    centred = [axis - (np.bincount(cells, axis) / counts)[cells] for axis in points.T[:2]]
    wide = np.bincount(cells, centred[0] ** 2 - centred[1] ** 2) >= 0
    along = np.where(wide[cells], *centred)
    order = np.lexsort((along, cells))
    points, along, cells = points[order], along[order], np.append(cells[order], -1)
    found, best = np.full(len(order), -1), np.full(len(order), np.inf)
    looking, step = dict.fromkeys((1, -1), np.arange(len(order))), 0
    while any(map(len, looking.values())):
        step += 1
        for side, own in looking.items():
            own = own[cells[own + side * step] == cells[own]]
            own = looking[side] = own[np.abs(along[own + side * step] - along[own]) < best[own]]
            distance = np.linalg.norm(points[own + side * step] - points[own], axis=1)
            closer = distance < best[own]
            found[own[closer]], best[own[closer]] = (
                order[own[closer] + side * step],
                distance[closer],
            )
    back = np.argsort(order)
    return found[back], best[back]


def describe_parties(clip: Clip, tracks: Tracks, parties: Parties) -> Floats:
    """(parties, features): how members and their neighbours move, each alone and to each other."""
    alone = parties.neighbour < 0
    other = np.where(alone, np.arange(len(alone)), parties.neighbour)
    sizes = (tracks.sizes + tracks.sizes[other]) / 2

    def apart(vectors: Floats) -> Floats:
        return np.asarray(np.hypot(*(vectors - vectors[other]).T) / sizes)

    offsets = (-WINDOWS[-1], -_COMPANY, 0, _COMPANY, WINDOWS[-1])
    distances = [
        np.log1p(np.where(alone, _REACH, apart(tracks.at(tracks.centres, at)))) for at in offsets
    ]
    drifts = [compress(apart(tracks.rate(tracks.centres, -span, span))) for span in WINDOWS[1::2]]
    paces = [compress(pace(tracks, -span, span)) for span in (WINDOWS[1], WINDOWS[-1])]
    own = np.hstack([*paces, tracks.margins(), clip.features])
    unlike = np.abs(np.log(tracks.sizes / tracks.sizes[other]))
    lower, higher = np.minimum(own, own[other]), np.maximum(own, own[other])
    mutual = parties.neighbour[other] == np.arange(len(alone))
    columns = [alone, mutual, *distances, *drifts, unlike, lower, higher]
    return mean_by(parties.of_row, np.column_stack(columns))
