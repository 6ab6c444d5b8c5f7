"""The list of pictures, and ways to lay tiles out."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import img_as_ubyte, segmentation

PICTURES = {}
GAP = 6


def picture(name):
    """Registers a function that draws this file, given a random generator, in an empty folder."""

    def register(draw):
        PICTURES[name] = draw
        return draw

    return register


def rgb(tile):
    return np.asarray(Image.fromarray(tile).convert("RGB"))


def resized(tile, height, method=Image.Resampling.LANCZOS):
    width = round(tile.shape[1] * height / tile.shape[0])
    return np.asarray(Image.fromarray(tile).resize((width, height), method))


def enlarged(tile, factor):
    return tile.repeat(factor, axis=0).repeat(factor, axis=1)


def centred(tile, shape):
    """On white, in a tile of this height and width."""
    margins = [(each // 2, each - each // 2) for each in np.subtract(shape, tile.shape[:2])]
    return np.pad(rgb(tile), [*margins, (0, 0)], constant_values=255)


def titled(tile, title):
    canvas = Image.fromarray(np.pad(rgb(tile), [(24, 0), (0, 0), (0, 0)], constant_values=255))
    ImageDraw.Draw(canvas).text((2, 3), title, "black", ImageFont.load_default(15))
    return np.asarray(canvas)


def outlined(photo, labels, height, colour=(1, 1, 0)):
    """Boundaries are drawn after resizing, so that they stay crisp."""
    labels = resized(labels.astype(np.int32), height, Image.Resampling.NEAREST)
    marked = segmentation.mark_boundaries(resized(photo, height), labels, colour, mode="thick")
    return img_as_ubyte(marked)


def explained(found, height):
    return resized(found.reconstruction().clip(0, 255).astype(np.uint8), height)


def sheet(*rows):
    """Rows of grey or RGB tiles, with white between them. A row's tiles are equally high."""
    gaps = [(0, GAP), (0, GAP), (0, 0)]
    strips = [np.hstack([np.pad(rgb(t), gaps, constant_values=255) for t in row]) for row in rows]
    width = max(strip.shape[1] for strip in strips)
    whole = np.vstack([centred(strip, (len(strip), width)) for strip in strips])
    return Image.fromarray(whole[:-GAP, :-GAP])


def rendered(figure):
    """A matplotlib figure as a picture."""
    file = io.BytesIO()
    figure.savefig(file, dpi=100)
    return Image.open(file)
