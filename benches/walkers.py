"""People walking in vtest.avi (PETS 2009), which Debian's opencv-doc ships, with boxes from motion.

The boxes are the person-shaped blobs that differ from the whole video's median. Other blobs, which
are groups or people behind the signpost, count neither way.
"""

import os
from functools import cache

import cv2
import numpy as np

VIDEO = os.environ.get("VTEST", "/usr/share/doc/opencv-doc/examples/data/vtest.avi")
SPLITS = {"train": range(10, 300, 6), "choose": range(320, 500, 6), "report": range(520, 790, 6)}
HEIGHT = 88
"""Of the window that examples are resized to. It is half as wide."""
SCALES = tuple(0.8 * 1.15 ** np.arange(6))


@cache
def frames():
    video, read = cv2.VideoCapture(VIDEO), []
    while (frame := video.read()[1]) is not None:
        read.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    if not read:
        raise FileNotFoundError(
            f"cannot read {VIDEO}; install opencv-doc, or set VTEST to vtest.avi"
        )
    return np.array(read)


@cache
def _ground():
    return np.median(frames()[::20], axis=0).astype(np.uint8)


def clip(time, count=5):
    return list(frames()[time - count // 2 : time + count // 2 + 1])


@cache
def boxes(time):
    """The windows around single people, and the boxes of the other blobs."""
    changed = (cv2.absdiff(frames()[time], _ground()) > 30).astype(np.uint8)
    changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((2, 2)))
    changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((11, 5)))
    people, others = [], []
    for left, top, width, height, area in cv2.connectedComponentsWithStats(changed)[2][1:]:
        row, column, half = top + height / 2, left + width / 2, 0.58 * height
        window = np.array([row - half, column - half / 2, row + half, column + half / 2])
        inside = (window[:2] >= 0).all() and (window[2:] <= changed.shape).all()
        # The camera looks down, so a person's height follows the row of the feet.
        expected = 22 + 0.22 * (top + height)
        upright = height > 1.7 * width and abs(height / expected - 1) < 0.2 and height >= 58
        if inside and upright and area > 0.35 * width * height:
            people.append(window)
        elif area > 100:
            others.append((top, left, top + height, left + width))
    return people, others


def _walks(time, box):
    top, left, bottom, right = box.astype(int)
    before, after = frames()[[time - 1, time + 1], top:bottom, left:right]
    return np.mean(cv2.absdiff(before, after) > 30) > 0.1


def examples(count=5):
    """A clip around one walker in each training frame, and the box, at the window's scale."""
    rng = np.random.default_rng(0)
    for time in SPLITS["train"]:
        if people := [box for box in boxes(time)[0] if _walks(time, box)]:
            top, left, bottom, right = np.rint(people[rng.integers(len(people))]).astype(int)
            row, column = max(top - 30, 0), max(left - 50, 0)
            zoom = HEIGHT / (bottom - top)
            around = [frame[row : bottom + 30, column : right + 50] for frame in clip(time, count)]
            resized = [cv2.resize(each, None, fx=zoom, fy=zoom) for each in around]
            corner = np.rint(zoom * np.array([top - row, left - column])).astype(int)
            end = np.minimum(np.add(corner, (HEIGHT, HEIGHT // 2)), resized[0].shape)
            yield resized, (*corner, *end)
