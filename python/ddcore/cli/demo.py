"""`ddcore demo`: draws a scene from the region models, segments it and saves a picture."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Segmentation, export, metrics, segment
from ..scenes import KINDS, draw_scene

SUMMARY = "Draw a scene from the region models, segment it, and save a picture."

_SIDE = 384
_REGIONS = 6
_MARGIN = 16
_CAPTION_HEIGHT = 30
_FONT_SIZE = 15
_SMALLEST_NAMED_AREA = 1500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="PATH",
        help="a .png file, or the folder for ddcore-demo.png (default: this one)",
    )
    add("--kind", choices=KINDS, default="mixed", help="how regions differ (default: mixed)")
    add("--grey", action="store_true", help="draw a grey scene")
    add("--seed", type=int, default=0, metavar="N", help="which scene to draw (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.seed < 0:
        raise ValueError(f"--seed must be 0 or more, not {arguments.seed}")
    image, truth = draw_scene(arguments.kind, _SIDE, _REGIONS, not arguments.grey, arguments.seed)
    start = time.perf_counter()
    result = segment(image)
    elapsed = time.perf_counter() - start

    path = arguments.output
    if path.suffix.lower() != ".png":
        path /= "ddcore-demo.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    export.write_picture(path, _draw_panels(image, result))
    agreement = metrics.adjusted_rand_index(result.labels, truth)
    print(f"Drew {_REGIONS} regions and found {result.n_regions} in {1000 * elapsed:.0f} ms.")
    print(f"Adjusted Rand index against the truth: {agreement:.3f}")
    print(f"Saved {path}")
    return 0


def _draw_panels(image: NDArray[np.uint8], result: Segmentation) -> NDArray[Any]:
    from PIL import Image, ImageDraw, ImageFont

    panels = {
        "Scene": image,
        "Regions found": result.overlay(),
        "The model chosen for each": np.rint(result.reconstruction().clip(0, 255)).astype(np.uint8),
    }
    step, top = _SIDE + _MARGIN, _MARGIN + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (len(panels) * step + _MARGIN, top + step), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(_FONT_SIZE)
    for index, (caption, panel) in enumerate(panels.items()):
        left = _MARGIN + index * step
        sheet.paste(Image.fromarray(panel), (left, top))
        draw.text((left, _MARGIN), caption, "black", font)
    regions = result.regions
    large = regions["area"] >= _SMALLEST_NAMED_AREA
    for label, model in zip(regions["label"][large], regions["model"][large], strict=True):
        row, column = _find_middle(result.labels == label)
        half = draw.textlength(model, font) / 2 + 2
        place = (left + min(max(column, half), _SIDE - half), top + row)
        draw.text(place, model, "white", font, anchor="mm", stroke_width=2, stroke_fill="#222")
    return np.asarray(sheet)


def _find_middle(region: NDArray[np.bool_]) -> tuple[int, int]:
    """A pixel deep inside a region, where the centroid of a curved one may not be."""
    inner = region
    while inner.any():
        region, padded = inner, np.pad(inner, 1)
        inner = region & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    pixels = np.argwhere(region)
    row, column = pixels[len(pixels) // 2]
    return int(row), int(column)
