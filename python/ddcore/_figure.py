"""Pictures that tint an image by region: an ensemble's sheet, and classes with their legend."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ._colouring import colour_regions
from ._drawing import find_boundaries, paint_masked, to_display
from ._legend import draw_legend
from ._wording import counted, format_share

_PANEL_AREA = 480 * 320
_LONGEST_SIDE, _SHORTEST_SIDE = 960, 24
_CLASSES_SIDES = 480, 2048
"""The least and the most that the longer side of a picture of classes has."""
_LEAST_CELL_WIDTH = 240
_SHEET_ASPECT = 1.8
_MARGIN, _CAPTION_HEIGHT, _BAR_HEIGHT, _FONT_SIZE = 20, 38, 5, 17
# Panels are drawn this much too large and then reduced, which smooths their lines.
_ZOOM = 2
_INK, _FAINT_INK, _TRACK, _ACCENT = "#1c2230", "#687083", "#e4e7ee", "#3d6fe0"
_TINT = 0.5
# Tints turn muddy on dark ground, so shadows are lifted.
_LIFT = [round(255 * (level / 255) ** 0.65) for level in range(256)]
_HEAT_STOPS = [(14, 16, 32), (92, 44, 150), (214, 66, 112), (252, 152, 56), (255, 250, 196)]
_HEAT = np.column_stack(
    [np.interp(range(256), np.linspace(0, 255, 5), band) for band in np.transpose(_HEAT_STOPS)]
).astype(np.uint8)


def draw_figure(
    values: NDArray[Any],
    alternatives: Sequence[NDArray[np.int32]],
    weights: NDArray[np.float64],
    probability: NDArray[np.float32],
) -> NDArray[np.uint8]:
    """The figure, in RGB, for an (H, W, B) image and the label images of its alternatives."""
    height, width = _panel_size(*probability.shape)
    size = (_ZOOM * height, _ZOOM * width)
    shown = [_pick(labels, size) for labels in alternatives]
    valid = shown[0] > 0
    # The image is shown in grey, which leaves hue to tell regions apart.
    photograph = Image.fromarray(to_display(_pick(values, size), valid))
    grey = photograph.convert("L").point(_LIFT).convert("RGB")
    palettes = colour_regions(shown)
    pictures = [_paint_regions(grey, *pair) for pair in zip(shown, palettes, strict=True)]
    pictures.append(_paint_probability(grey, probability))

    cell_width = max(width, _LEAST_CELL_WIDTH)
    across, down = cell_width + _MARGIN, _CAPTION_HEIGHT + height + _MARGIN
    rows, columns = _grid(len(pictures), across / down)
    sheet = Image.new("RGB", (columns * across + _MARGIN, rows * down + _MARGIN), "white")
    for index, picture in enumerate(pictures):
        left, top = _MARGIN + index % columns * across, _MARGIN + index // columns * down
        if index < len(alternatives):
            count = int(alternatives[index].max())
            caption = _weight_caption(cell_width, index + 1, count, weights[index])
        else:
            caption = _probability_caption(cell_width)
        sheet.paste(caption, (left, top))
        paint_masked(picture, valid, _ZOOM)
        place = (left + (cell_width - width) // 2, top + _CAPTION_HEIGHT)
        sheet.paste(Image.fromarray(picture).reduce(_ZOOM), place)
    return np.array(sheet)


def draw_classes(
    values: NDArray[Any],
    labels: NDArray[Any],
    classes: NDArray[np.int32],
    names: Sequence[str],
    palette: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    """An (H, W, B) image tinted by class, beside a legend of the classes that it holds.

    `names` and `palette` follow the sorted `classes`. Other labels are shown as masked.
    """
    longest = max(labels.shape)
    zoom = min(max(longest, _CLASSES_SIDES[0]), _CLASSES_SIDES[1]) / longest
    size = tuple(max(round(zoom * side), _SHORTEST_SIDE) for side in labels.shape)
    picked = _pick(labels, size)
    places = classes.searchsorted(picked).clip(max=len(classes) - 1)
    shown = np.where(classes[places] == picked, places + 1, 0)
    photograph = Image.fromarray(to_display(_pick(values, size), shown > 0))
    grey = photograph.convert("L").point(_LIFT).convert("RGB")
    picture = _paint_regions(grey, shown, np.pad(palette, [(1, 0), (0, 0)]))
    paint_masked(picture, shown > 0, 1)
    areas = np.bincount(shown.ravel(), minlength=len(names) + 1)[1:]
    held = np.flatnonzero(areas).tolist()
    entries = [(names[index], palette[index], areas[index] / areas.sum()) for index in held]
    legend = draw_legend(entries, size[0], max(_FONT_SIZE, max(size) // 50), _INK, _FAINT_INK)
    sheet = Image.new("RGB", (size[1] + legend.width, max(size[0], legend.height)), "white")
    sheet.paste(Image.fromarray(picture))
    sheet.paste(legend, (size[1], 0))
    return np.array(sheet)


def _panel_size(height: int, width: int) -> tuple[int, int]:
    """The image's shape at a fixed area, except that a mere strip is widened until it shows."""
    zoom = min(math.sqrt(_PANEL_AREA / (height * width)), _LONGEST_SIDE / max(height, width))
    return max(round(zoom * height), _SHORTEST_SIDE), max(round(zoom * width), _SHORTEST_SIDE)


def _grid(count: int, cell_aspect: float) -> tuple[int, int]:
    """The rows and columns that best make a landscape sheet with few empty cells."""

    def ugliness(grid: tuple[int, int]) -> float:
        rows, columns = grid
        distortion = abs(math.log(cell_aspect * columns / rows / _SHEET_ASPECT))
        return distortion + 3 * (rows * columns / count - 1)

    return min(((-(-count // columns), columns) for columns in range(1, count + 1)), key=ugliness)


def _pick(plane: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
    """An image at another size, by nearest neighbours."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(plane.shape, size, strict=False)
    )
    picked: NDArray[Any] = plane.take(rows, axis=0).take(columns, axis=1)
    return picked


def _paint_regions(
    grey: Image.Image, labels: NDArray[np.int32], palette: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    tint = Image.fromarray(palette.take(labels, axis=0))
    picture = np.array(Image.blend(grey, tint, _TINT))
    picture[find_boundaries(labels)] = 255
    return picture


def _paint_probability(grey: Image.Image, probability: NDArray[np.float32]) -> NDArray[np.uint8]:
    # Each pixel shows the strongest boundary that it covers, so that no thin line is lost.
    for length in (grey.height, grey.width):
        starts = np.arange(length) * len(probability) // length
        probability = np.maximum.reduceat(probability, starts)
        probability[1:] = np.maximum(probability[1:], probability[:-1])
        probability = probability.T
    heat = _HEAT.take(np.rint(255 * probability).astype(np.uint8), axis=0)
    picture: NDArray[np.uint8] = np.maximum(heat, np.asarray(grey) // 7 + _HEAT[0])
    return picture


def _weight_caption(width: int, number: int, n_regions: int, weight: float) -> Image.Image:
    bar = Image.new("RGB", (width, _BAR_HEIGHT), _TRACK)
    bar.paste(_ACCENT, (0, 0, round(weight * width), _BAR_HEIGHT))
    note = counted(n_regions, "region")
    return _caption(f"#{number}   weight {format_share(weight)}", note, bar)


def _probability_caption(width: int) -> Image.Image:
    bar = Image.fromarray(_pick(_HEAT[None], (_BAR_HEIGHT, width)))
    return _caption("Boundary probability", "0 to 1", bar)


def _caption(title: str, note: str, bar: Image.Image) -> Image.Image:
    caption = Image.new("RGB", (bar.width, _CAPTION_HEIGHT), "white")
    draw, font = ImageDraw.Draw(caption), ImageFont.load_default(_FONT_SIZE)
    draw.text((0, 0), title, _INK, font)
    draw.text((bar.width - draw.textlength(note, font), 0), note, _FAINT_INK, font)
    caption.paste(bar, (0, _CAPTION_HEIGHT - 2 * _BAR_HEIGHT - 1))
    return caption
