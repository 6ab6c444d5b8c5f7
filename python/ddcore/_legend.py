"""A legend of colours, with names in whatever script the user wrote them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ._wording import format_share

_LONGEST_NAME = 40
_FEWEST_ROWS = 12
# Pillow's own font has little beyond ASCII. It finds these on Linux, macOS or Windows.
_SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "arial.ttf",
    "Arial Unicode.ttf",
    "NotoSansCJK-Regular.ttc",
    "msyh.ttc",
    "malgun.ttf",
)


def draw_legend(
    entries: Sequence[tuple[str, NDArray[Any], float]], height: int, size: int, ink: str, faint: str
) -> Image.Image:
    """Each name, with its colour and its share, in columns of about this height."""
    names = [_one_line(name) for name, _, _ in entries]
    fonts = [_font_for(name, size) for name in names]
    pitch = size * 8 // 5
    rows = min(max((height - size) // pitch, _FEWEST_ROWS), len(entries) or 1)
    widest = max((font.getlength(n) for font, n in zip(fonts, names, strict=True)), default=0)
    width = round(widest) + 6 * size
    legend = Image.new(
        "RGB", (-(-len(entries) // rows) * width + size, rows * pitch + size), "white"
    )
    draw, plain = ImageDraw.Draw(legend), ImageFont.load_default(size)
    for index, (_, colour, share) in enumerate(entries):
        left, top = size + index // rows * width, size + index % rows * pitch
        draw.rectangle((left, top, left + size, top + size), tuple(colour.tolist()), faint)
        baseline = top + size * 7 // 8
        draw.text((left + pitch, baseline), names[index], ink, fonts[index], "ls")
        draw.text((left + width - size, baseline), format_share(share), faint, plain, "rs")
    return legend


def _one_line(name: str) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in name)
    return line if len(line) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 3]}..."


def _font_for(text: str, size: int) -> Any:
    """A font that has all the letters, if one is installed."""
    for name in () if text.isascii() else _SYSTEM_FONTS:
        with suppress(OSError):
            font = ImageFont.truetype(name, size)
            missing = bytes(font.getmask("\uffff"))
            if all(bytes(font.getmask(letter)) != missing for letter in set(text) - {" "}):
                return font
    return ImageFont.load_default(size)
