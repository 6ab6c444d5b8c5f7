"""What a subject's own boxes say of its action. Lengths are in its size, and times in seconds."""

from __future__ import annotations

import numpy as np

from .cells import Floats, Indices
from .table import Clip

WINDOWS = (0.12, 0.25, 0.5, 1.0, 2.0)
"""How far before and after a frame motion is measured."""
_LONGEST_GAP = 1.0
"""A subject that is lost for longer starts a new track."""
_STILL = 0.03
"""Speeds are compared by their ratios above this one, and by their differences below it."""
_FASTEST = 3.0


class Tracks:
    """A clip's rows as unbroken tracks, which can be read between frames."""

    def __init__(self, clip: Clip, fps: float) -> None:
        gaps = np.diff(clip.frames, prepend=clip.frames[:1]) / fps
        starts = (np.diff(clip.ids.codes, prepend=-1) != 0) | (gaps > max(_LONGEST_GAP, 1 / fps))
        rows = np.arange(len(starts))
        self.track: Indices = np.cumsum(starts) - 1
        self.previous: Indices = np.where(starts, -1, rows - 1)
        # The tracks lie end to end on one axis of time, so that one interpolation serves all.
        self._times = np.cumsum(np.where(starts, 1, gaps))
        self.age: Floats = self._times - self._times[starts][self.track]
        self.remaining: Floats = self._times[np.roll(starts, -1)][self.track] - self._times
        self.steps: Floats = np.where(starts, 1 / fps, gaps)
        self.centres, self.sides = clip.boxes[:, :2], clip.boxes[:, 2:]
        self.sizes: Floats = np.hypot(*self.sides.T)

    def at(self, values: Floats, offset: float) -> Floats:
        """Columns of `values` so many seconds later, or at the track's end if that is sooner."""
        times = self._times + np.clip(offset, -self.age, self.remaining)
        return np.column_stack([np.interp(times, self._times, column) for column in values.T])

    def rate(self, values: Floats, start: float, stop: float) -> Floats:
        """The change of `values` a second, between two offsets in time."""
        span = np.minimum(stop, self.remaining) - np.maximum(start, -self.age)
        change = self.at(values, stop) - self.at(values, start)
        return np.asarray(change / np.maximum(span, 1e-3)[:, None])

    def changes(self, values: Floats) -> Floats:
        """The change of `values` since the row before, and 0 at a track's start."""
        return np.where(self.previous[:, None] < 0, 0, values - values[self.previous])

    def margins(self) -> Floats:
        """(rows, 2): the time since the track began and until it ends, as far as windows reach."""
        return np.minimum(np.column_stack([self.age, self.remaining]), WINDOWS[-1])


def mean_by(sets: Indices, values: Floats) -> Floats:
    """The mean of the rows of `values` in each set."""
    sums = [np.bincount(sets, column) for column in values.T]
    return np.asarray(np.transpose(sums) / np.bincount(sets)[:, None])


def compress(speeds: Floats) -> Floats:
    return np.log1p(speeds / _STILL)


def pace(tracks: Tracks, start: float, stop: float) -> Floats:
    """(rows, 3): between two offsets, the net speed, that along the path, and that of reshaping."""
    moves, growth = tracks.changes(tracks.centres), tracks.changes(tracks.sides)
    steps = np.column_stack([np.hypot(*moves.T), np.abs(growth).sum(axis=1)])
    net = np.hypot(*tracks.rate(tracks.centres, start, stop).T) / tracks.sizes
    totals = np.cumsum(steps / tracks.sizes[:, None], axis=0)
    return np.column_stack([net, tracks.rate(totals, start, stop)])


def describe_subjects(clip: Clip, tracks: Tracks) -> Floats:
    """(rows, features): the pace in each window and over the track, the shape, and the age."""
    around = [pace(tracks, -window, window) for window in WINDOWS]
    sided = [pace(tracks, *span) for window in WINDOWS for span in ((-window, 0), (0, window))]
    shapes = np.log(tracks.sides)
    return np.column_stack(
        [
            *map(compress, around + sided),
            *(np.minimum(speeds[:, 0], _FASTEST) for speeds in around[1:-1]),
            mean_by(tracks.track, compress(around[1]))[tracks.track],
            shapes[:, 0] - shapes[:, 1],
            shapes - mean_by(tracks.track, shapes)[tracks.track],
            np.log(tracks.sizes / np.median(tracks.sizes)),
            tracks.margins(),
            clip.features,
        ]
    )
