"""Learning a template while finding where the object is in each image.

A start is the sketch of one window. Finding it and learning again alternate, at first from only
the images that match best, since a template that has learned a wrong place keeps finding it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Filtered, Grey
from .._job import Job
from .._options import draw_seed
from ._checks import LEAST_SIDE, check_flag, check_up_to
from ._crops import (
    check_box,
    check_edges,
    check_enough,
    check_pixels,
    check_size,
    choose_window,
    median_size,
)
from ._detection import Detection, check_scales, search
from ._maps import CELL, each_grey, filter_greys, in_cells, window_sums
from ._template import Template, best_matches, shared_sketch

_OVERHANG = 0.15
"""The share of the window's height or width that may lie past a border."""
_DEFAULT_SHARE = 2 / 3
"""Of the images' sides, for the window of an object whose size is not given."""
_SHARES = (0.15, 0.3, 0.5, 0.7, 0.9, 0.9, 0.9, 0.9)
"""Of the images that each round learns from. The worst may not show the object."""
_MOST_STARTS = 1000
_SURVIVORS = 3
"""The starts are halved in each round, down to these."""


def learn_unaligned(
    images: Iterable[Any],
    settings: tuple[int, int, str],
    job: Job,
    *,
    box: Any,
    size: Any,
    scales: Any,
    mirror: Any,
    starts: Any,
    channel_axis: int | None,
    rng: Any,
) -> tuple[Template, list[Detection]]:
    """`ActiveBasis.fit_unaligned`. `settings` are the elements, the shift and the scoring."""
    n_elements, shift, scoring = settings
    mirror, seed = check_flag("mirror", mirror), draw_seed(rng)
    starts = check_up_to("starts", starts, _MOST_STARTS)
    greys = list(each_grey(images, channel_axis, LEAST_SIDE, workers=job.workers))
    check_enough(greys, 2)
    frame = _choose_frame(greys, box, size)
    scales = list(check_scales(scales, frame.scale).values())
    collection = _Collection(greys, frame, [frame.scale * s for s in scales], mirror, shift, job)
    template = collection.learn(n_elements, scoring, starts, seed)
    options = {"scales": scales, "mirror": mirror, "threshold": -np.inf, "overhang": _OVERHANG}
    find = partial(search, [template], limit=1, workers=1, **options)
    return template, [found[0] for found in job.lazily(find, greys)]


@dataclass(frozen=True)
class _Frame:
    """The template's window in pixels, the size that it stands for, and any given centre."""

    size: tuple[int, int]
    full_size: tuple[int, int]
    centre: tuple[float, float] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return in_cells(self.size)

    @property
    def scale(self) -> float:
        return math.sqrt(math.prod(self.full_size) / math.prod(self.size))

    @property
    def overhang(self) -> tuple[int, int]:
        return int(_OVERHANG * self.shape[0]), int(_OVERHANG * self.shape[1])


def _choose_frame(greys: Sequence[Grey], box: Any, size: Any) -> _Frame:
    given = None if size is None else check_size(size)
    if box is None:
        usual = median_size([grey.size for grey in greys])
        height, width = (max(round(_DEFAULT_SHARE * side), LEAST_SIDE) for side in usual)
        return _Frame(*choose_window(given or (height, width)))
    first, last = check_box("box", box, "images[0]", greys[0].size)
    row, column = (first + last) / 2
    return _Frame(*choose_window(median_size([last - first]), given), (row, column))


@dataclass(frozen=True)
class _Matches:
    """For each image: the best score, the view and the place that have it, and whether mirrored."""

    scores: NDArray[np.float32]
    views: list[Filtered]
    places: NDArray[np.int64]
    mirrored: NDArray[np.bool_]

    def window(self, image: int, shape: tuple[int, int], margin: tuple[int, int]) -> Filtered:
        top, left = (self.places[image] - margin).tolist()
        rows, columns = shape[0] + 2 * margin[0], shape[1] + 2 * margin[1]
        window = self.views[image].window((top, left), (rows, columns))
        return window.mirrored() if self.mirrored[image] else window

    def moved(self, down: int, right: int) -> _Matches:
        """All windows moved alike, as the template sees them."""
        moves = np.where(self.mirrored[:, None], (down, -right), (down, right))
        return replace(self, places=self.places + moves)


class _Collection:
    """Images that each hold the object somewhere, filtered at each scale."""

    def __init__(
        self,
        greys: Sequence[Grey],
        frame: _Frame,
        scales: Sequence[float],
        mirror: bool,
        shift: int,
        job: Job,
    ) -> None:
        area = sum(math.prod(grey.size) for grey in greys)
        check_pixels(area * sum(scale**-2 for scale in scales), "fewer or larger scales")
        self._frame, self._mirror, self._shift, self._job = frame, mirror, shift, job
        least = [side - 2 * over for side, over in zip(frame.shape, frame.overhang, strict=True)]
        plans = []
        for index, grey in enumerate(greys):
            sizes = [_reduced(grey, scale) for scale in scales]
            sizes = [size for size in sizes if all(np.greater(size, CELL * (np.array(least) - 1)))]
            if not sizes:
                raise ValueError(
                    f"images[{index}] is too small: {grey.size[0]} x {grey.size[1]} pixels, for a "
                    f"window of {frame.full_size[0]} x {frame.full_size[1]} at a scale of "
                    f"{min(scales) / frame.scale:g}; leave it out, or pass a smaller size or "
                    "smaller scales"
                )
            plans.append((grey, sizes))
        self._views = job.each(lambda plan: [self._filter(plan[0], s) for s in plan[1]], plans)
        for index, views in enumerate(self._views):
            check_edges(f"images[{index}]", views)
        self._box = None if frame.centre is None else self._boxed(greys[0], frame.centre)

    def _filter(self, grey: Grey, size: tuple[int, int]) -> Filtered:
        return filter_greys([grey], size, self._shift, 1)[0]

    def learn(self, n_elements: int, scoring: str, starts: int, seed: int) -> Template:
        """The template with the greatest total log-likelihood ratio, of those from each start."""
        rng = np.random.default_rng(seed)
        images = np.resize(rng.permutation(len(self._views)), starts).tolist()
        windows = [self._box] if self._box else (self._draw(image, rng) for image in images)
        first = partial(self._begin, n_elements)
        runs = self._job.each(first, windows)
        for done, share in enumerate(_SHARES, 1):
            runs = self._job.each(partial(self._improve, n_elements, share), runs)
            runs.sort(key=lambda run: -float(run.scores.sum()))
            del runs[max(len(runs) // 2, _SURVIVORS) :]
            self._job.advance(0.95 * (done / len(_SHARES)) ** 0.5)
        template = self._sketch(runs[0], n_elements, _SHARES[-1], scoring=scoring)
        return replace(template, size=self._frame.size, stands_for=self._frame.full_size)

    def _boxed(self, grey: Grey, centre: tuple[float, float]) -> Filtered:
        size, scale = self._frame.size, self._frame.scale
        top, left = np.rint((np.divide(centre, scale) - np.divide(size, 2)) / CELL)
        view = self._filter(grey, _reduced(grey, scale))
        window = view.window((int(top), int(left)), self._frame.shape)
        check_edges("box", [window], "draw it around the object in images[0]")
        return window

    def _draw(self, image: int, rng: np.random.Generator) -> Filtered:
        """A window of an image, the more likely the stronger its edges."""
        over, choices = self._frame.overhang, []
        for view in self._views[image]:
            edges = np.pad(view.sum1().max(axis=0), [(over[0],) * 2, (over[1],) * 2])
            # The greatest of these is a draw in proportion to the fourth power of the sum.
            sums = window_sums(edges, self._frame.shape)
            odds = sums**4 / rng.exponential(size=sums.shape)
            choices.append((odds.max(), view, divmod(int(odds.argmax()), odds.shape[1])))
        _, view, (top, left) = max(choices, key=lambda choice: choice[0])
        return view.window((top - over[0], left - over[1]), self._frame.shape)

    def _begin(self, n_elements: int, window: Filtered) -> _Matches:
        return self._find(shared_sketch([window], n_elements, scoring="correlation"))

    def _improve(self, n_elements: int, share: float, run: _Matches) -> _Matches:
        if self._box is None:
            run = self._centred(run, n_elements, share)
        return self._find(self._sketch(run, n_elements, share))

    def _sketch(
        self,
        run: _Matches,
        n_elements: int,
        share: float,
        margin: tuple[int, int] = (0, 0),
        scoring: str = "likelihood",
    ) -> Template:
        count = max(math.ceil(share * len(run.scores)), 3)
        best = np.argsort(-run.scores, kind="stable")[:count]
        windows = [run.window(image, self._frame.shape, margin) for image in best]
        return shared_sketch(windows, n_elements, scoring=scoring)

    def _centred(self, run: _Matches, n_elements: int, share: float) -> _Matches:
        """All windows moved alike, to hold the most of what their surroundings have in common."""
        rows, columns = self._frame.shape
        margin = rows // 3, columns // 3
        wide = self._sketch(run, n_elements, share, margin)
        gains = np.zeros(wide.shape)
        np.add.at(gains, (wide.rows, wide.columns), wide.weights**2)
        # Inner windows count too, so that the object ends in the middle of one that is too large.
        held = window_sums(gains, (rows, columns))
        for inset in range(1, min(rows, columns) // 6):
            inner = gains[inset:-inset, inset:-inset]
            held += window_sums(inner, (rows - 2 * inset, columns - 2 * inset))
        down, right = np.subtract(np.unravel_index(held.argmax(), held.shape), margin)
        return run.moved(down, right)

    def _find(self, template: Template) -> _Matches:
        poses = [template, template.posed(mirrored=True)] if self._mirror else [template]
        found = []
        for views in self._views:
            scores, places = best_matches(poses, views, self._frame.overhang)
            view, pose = divmod(int(scores.argmax()), len(poses))
            found.append((scores[view, pose], views[view], places[view, pose], pose == 1))
        best, chosen, where, mirrored = zip(*found, strict=True)
        run = _Matches(np.array(best), list(chosen), np.array(where), np.array(mirrored))
        if self._box is None:
            return run
        # Elements shift, so a template would drift out of the box from round to round.
        drift = best_matches([template], [self._box], self._frame.overhang)[1][0, 0]
        return run.moved(*-drift)


def _reduced(grey: Grey, scale: float) -> tuple[int, int]:
    height, width = (max(math.floor(side / scale + 0.5), 1) for side in grey.size)
    return height, width
