"""Clips of video as examples: reading their frames, and following an object through them."""

from __future__ import annotations

from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import Filtered, Grey
from ._checks import LEAST_SIDE, check_list
from ._maps import CELL, each_grey, in_cells
from ._template import Template, shared_sketch

Box: TypeAlias = NDArray[np.float64]
"""(2, 2): the top left and the bottom right corner, in pixels."""

_LEAST_FRAMES, _MOST_FRAMES = 3, 1000
_MOST_ZOOM = 4
_SCOUTS = 100
"""The elements that look for the object in a clip without a box."""
_GAP = 20
"""The pixels between elements that still belong to one object."""


def read_clip(frames: Any, name: str, channel_axis: int | None, workers: int | None) -> list[Grey]:
    """The lightness of each frame. `name` is the clip's, for errors."""
    check_list(name, frames, remedy="; decode a video first")
    greys: list[Grey] = []
    for grey in islice(
        each_grey(frames, channel_axis, LEAST_SIDE, name, workers), _MOST_FRAMES + 1
    ):
        if greys and grey.size != greys[0].size:
            raise ValueError(
                f"{name}[{len(greys)}] has size {grey.size} and the first frame {greys[0].size}; "
                "the frames of one clip must match"
            )
        greys.append(grey)
    if len(greys) < _LEAST_FRAMES:
        raise ValueError(f"{name} has too few frames: {len(greys)}; pass {_LEAST_FRAMES} or more")
    if len(greys) > _MOST_FRAMES:
        raise ValueError(f"{name} has over {_MOST_FRAMES:,} frames; cut it into short clips")
    return greys


def velocity_of(track: Any) -> NDArray[np.float64]:
    """The least-squares step from one of these (row, column) pairs to the next."""
    times = np.arange(len(track)) - (len(track) - 1) / 2
    slope: NDArray[np.float64] = times @ np.asarray(track, np.float64) / (times @ times)
    return slope


class Clip:
    """The moving edges around an object, at the template's size, and where it is in each frame."""

    def __init__(
        self,
        name: str,
        frames: list[Grey],
        box: Box,
        window: tuple[int, int],
        shift: int,
        still: float,
        max_speed: tuple[float, float],
        workers: int | None,
    ) -> None:
        self.name, self.workers = name, workers
        self.zoom = window / (box[1] - box[0])
        if self.zoom.max() > _MOST_ZOOM:
            raise ValueError(
                f"the object in {name} is too small: under 1/{_MOST_ZOOM} of the median "
                f"{window[0]} x {window[1]} pixels; enlarge that clip or leave it out"
            )
        height, width = np.rint(self.zoom * frames[0].size).astype(int).tolist()
        maps = _core.filter_clip(frames, (height, width), shift, still, workers)
        self.speed, self.shape = in_cells(self.zoom * max_speed), in_cells(window)
        place = np.rint(box[0] * self.zoom / CELL).astype(int)
        travel = (np.array(self.speed) + 1) * (len(frames) // 2 + 1)
        first = np.maximum(place - travel, 0)
        shape = np.minimum(place + self.shape + travel, maps[0].shape) - first
        self.maps = [frame.window(tuple(first), tuple(shape)) for frame in maps]
        self.start = tuple(place - first)
        self.track = [self.start] * len(frames)

    def windows(self) -> list[Filtered]:
        pairs = zip(self.maps, self.track, strict=True)
        return [frame.window(place, self.shape) for frame, place in pairs]

    def sketch(self, windows: list[Filtered], n_elements: int) -> Template:
        try:
            return shared_sketch(windows, n_elements)
        except ValueError:
            raise ValueError(
                f"{self.name} is blank: no edge moves there; leave it out, or pass frames in which "
                "the object moves past a still camera"
            ) from None

    def follow(self, template: Template, slack: int) -> None:
        """Takes the template's best track that passes within `slack` cells of the box."""
        self.track = _core.follow_template(
            template.core, self.speed, self.maps, self.start, slack, self.workers
        )

    def follow_itself(self, n_elements: int) -> None:
        """Takes the track along which the other frames agree best with the middle one."""
        middle = self.maps[len(self.maps) // 2].window(self.start, self.shape)
        self.follow(self.sketch([middle], n_elements), slack=0)


def find_box(
    name: str, frames: list[Grey], max_speed: tuple[float, float], workers: int | None
) -> Box:
    """The box around the largest group of edges that move together."""
    size = frames[0].size
    clip = Clip(name, frames, np.array([(0.0, 0.0), size]), size, 1, 0.0, max_speed, workers)
    clip.follow_itself(_SCOUTS)
    strokes = clip.sketch(clip.windows(), _SCOUTS).strokes().astype(np.float64)
    strokes = strokes[strokes[:, 3] >= strokes[:, 3].max() / 2]
    places, weights = strokes[:, :2], strokes[:, 3]
    linked = np.abs(places[:, None] - places).max(axis=2) <= _GAP
    for _ in range(len(places).bit_length()):
        linked = linked @ linked
    group = places[linked[(linked @ weights).argmax()]]
    corners = np.rint([group.min(axis=0) - LEAST_SIDE / 2, group.max(axis=0) + LEAST_SIDE / 2])
    least = np.array([[0], [LEAST_SIDE]])
    box: Box = np.clip(corners, least, size - least[::-1])
    return box
