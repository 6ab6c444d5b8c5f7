"""Synthetic scenes whose true regions are known, for the demo, tests and benchmarks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["KINDS", "draw_scene"]

_Field = NDArray[np.float64]
_Labels = NDArray[np.int32]
_Painter = Callable[[_Labels, int, np.random.Generator], Iterator[_Field]]

_SMALLEST_SHARE = 0.05
_SMALLEST_SIDE = 32
_PALETTE = np.array(
    [
        (62, 84, 128),  # indigo
        (64, 142, 146),  # teal
        (136, 176, 200),  # sky
        (128, 156, 104),  # sage
        (202, 168, 84),  # ochre
        (198, 106, 74),  # terracotta
        (124, 76, 108),  # plum
        (198, 186, 166),  # stone
    ],
    np.float64,
)
_FLECK = np.array([255.0, 244.0, 214.0])


def draw_scene(
    kind: str,
    size: int | tuple[int, int] | None = None,
    n_regions: int | None = None,
    colour: bool | None = None,
    rng: Any = 0,
) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Draw an image of curved, 4-connected regions that each cover 5% of it or more.

    Parameters
    ----------
    kind : {"mean", "variance", "texture", "shading", "mixed"}
        What sets neighbouring regions apart.

        - "mean": the smallest step (its length in RGB, for colour) equals the
          white noise's standard deviation in each channel.
        - "variance": means are equal, deviations a factor of 2 or more apart.
        - "texture": means and variances are equal; gratings and filtered noise
          differ in orientation or wavelength.
        - "shading": each region is a smooth surface under mild noise.
        - "mixed": regions take turns among the five region models.
    size : int or (int, int), optional
        Height and width. By default each is drawn from 128 to 512.
    n_regions : int, optional
        From 2 to 8. Drawn by default.
    colour : bool, optional
        RGB or grey. Drawn by default.
    rng : optional
        Whatever `numpy.random.default_rng` takes.

    Returns
    -------
    image : (H, W) or (H, W, 3) uint8 array
    labels : (H, W) int32 array
        The true regions, numbered from 1 in raster order.
    """
    if kind not in _PAINTERS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    generator = np.random.default_rng(rng)
    sides = generator.integers(128, 513, 2) if size is None else np.broadcast_to(size, 2)
    if sides.min() < _SMALLEST_SIDE:
        raise ValueError(f"size must be at least {_SMALLEST_SIDE} pixels a side, not {size}")
    if n_regions is None:
        n_regions = int(generator.integers(2, 9))
    if not 2 <= n_regions <= 8:
        raise ValueError(f"n_regions must be from 2 to 8, not {n_regions}")
    if colour is None:
        colour = bool(generator.integers(2))

    labels = _draw_regions((int(sides[0]), int(sides[1])), n_regions, generator)
    image = np.empty((*labels.shape, 3 if colour else 1), np.uint8)
    for region, values in enumerate(_PAINTERS[kind](labels, image.shape[2], generator)):
        image[labels == region] = np.clip(np.rint(values), 0, 255)
    return (image if colour else image[..., 0]), labels + 1


def _draw_regions(shape: tuple[int, int], count: int, rng: np.random.Generator) -> _Labels:
    """Voronoi cells and islands seen through a smooth warp, numbered from 0 in raster order."""
    while True:
        sites = rng.uniform(0.1, 0.9, (count, 2))
        radii = rng.uniform(0.14, 0.24, rng.binomial(min(count - 1, 2), 0.4))
        bends = rng.uniform((0.06, 3.0, 0.0), (0.12, 10.0, 2 * np.pi), (4, 3))
        # Most layouts fail on area, which a thumbnail shows as well as the full size.
        for trial in ((_SMALLEST_SIDE, _SMALLEST_SIDE), shape):
            labels = _render_layout(trial, sites, radii, bends)
            if np.bincount(labels.ravel(), minlength=count).min() < _SMALLEST_SHARE * labels.size:
                break
        else:
            if _count_pieces(labels) == count:
                first_pixels = np.unique(labels, return_index=True)[1]
                return np.argsort(np.argsort(first_pixels)).astype(np.int32)[labels]


def _render_layout(shape: tuple[int, int], sites: _Field, radii: _Field, bends: _Field) -> _Labels:
    """The first sites are the centres of islands of these radii; the others, of cells."""
    along, across = np.meshgrid(*((np.arange(n) + 0.5) / n for n in shape), indexing="ij")
    for amplitude, frequency, phase in bends:
        # Each shear maps the unit square onto itself, so that the frame cuts no cell in two.
        shear = amplitude * np.sin(np.pi * along) * np.sin(frequency * across + phase)
        along, across = across, along + shear
    labels = np.zeros(shape, np.int32)
    nearest = np.full(shape, np.inf)
    for region in reversed(range(len(sites))):
        distance = np.hypot(along - sites[region, 0], across - sites[region, 1])
        labels[distance < (radii[region] if region < len(radii) else nearest)] = region
        np.minimum(nearest, distance, out=nearest)
    return labels


def _count_pieces(labels: _Labels) -> int:
    """The number of 4-connected pieces, by joining each row's runs to those below them."""
    starts = np.diff(labels, axis=1, prepend=-1) != 0
    runs = np.cumsum(starts).reshape(labels.shape) - 1
    touching = (labels[:-1] == labels[1:]) & (starts[:-1] | starts[1:])
    upper, lower = runs[:-1][touching], runs[1:][touching]
    piece = np.arange(runs[-1, -1] + 1)
    while (piece[upper] != piece[lower]).any():
        least = np.minimum(piece[upper], piece[lower])
        np.minimum.at(piece, upper, least)
        np.minimum.at(piece, lower, least)
        piece = piece[piece]
    return len(np.unique(piece))


def _neighbours(labels: _Labels) -> tuple[NDArray[np.intp], ...]:
    """The two sides of every boundary between regions."""
    touching = np.zeros((labels.max() + 1,) * 2, bool)
    touching[labels[:-1], labels[1:]] = touching[labels[:, :-1], labels[:, 1:]] = True
    return np.nonzero(np.triu(touching | touching.T, 1))


def _masks(labels: _Labels) -> Iterator[NDArray[np.bool_]]:
    return (labels == region for region in range(labels.max() + 1))


def _spread(labels: _Labels, channels: int, rng: np.random.Generator) -> _Field:
    """One point near 0 for each region, such that the closest neighbours are exactly 1 apart."""
    first, second = _neighbours(labels)
    candidates = rng.uniform(-1, 1, (4096, labels.max() + 1, channels))
    steps = np.linalg.norm(candidates[:, first] - candidates[:, second], axis=2).min(axis=1)
    points: _Field = candidates[steps.argmax()] / steps.max()
    return points


def _noise(mask: NDArray[np.bool_], channels: int, rng: np.random.Generator) -> _Field:
    return rng.standard_normal((np.count_nonzero(mask), channels))


def _standardise(values: _Field) -> _Field:
    standard: _Field = (values - values.mean(axis=0)) / values.std(axis=0)
    return standard


def _texture(
    mask: NDArray[np.bool_], wavelength: float, angle: float | None, rng: np.random.Generator
) -> _Field:
    """A column of unit variance: a grating or filtered noise, isotropic if it has no angle."""
    if angle is not None and rng.random() < 0.5:
        rows, columns = np.nonzero(mask)
        phase = (rows * np.sin(angle) + columns * np.cos(angle)) / wavelength + rng.random()
        return _standardise(np.sin(2 * np.pi * phase)[:, None])
    down = np.fft.fftfreq(mask.shape[0])[:, None] * wavelength
    right = np.fft.rfftfreq(mask.shape[1]) * wavelength
    gain = np.exp(-0.5 * ((np.hypot(down, right) - 1) / 0.2) ** 2)
    if angle is not None:
        gain *= np.exp(-0.5 * (np.sin(np.arctan2(down, right) - angle) / 0.2) ** 2)
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(mask.shape)) * gain, mask.shape)
    return _standardise(field[mask][:, None])


def _surface(mask: NDArray[np.bool_], rng: np.random.Generator) -> _Field:
    """A column that holds a random quadratic surface, running from -1 to 1 over the region."""
    y, x = _standardise(np.argwhere(mask).astype(np.float64)).T
    height = rng.standard_normal(5) @ np.stack([x, y, x * x / 2, x * y / 2, y * y / 2])
    surface: _Field = np.interp(height, (height.min(), height.max()), (-1, 1))
    return surface[:, None]


def _paint_means(labels: _Labels, channels: int, rng: np.random.Generator) -> Iterator[_Field]:
    deviation = rng.uniform(8, 16)
    for mask, level in zip(_masks(labels), _spread(labels, channels, rng), strict=True):
        yield 128 + deviation * (level + _noise(mask, channels, rng))


def _paint_variances(labels: _Labels, channels: int, rng: np.random.Generator) -> Iterator[_Field]:
    first, second = _neighbours(labels)
    # Four levels suffice for any map.
    while ((octaves := rng.integers(4, size=labels.max() + 1))[first] == octaves[second]).any():
        pass
    mean, least = rng.uniform(116, 140, channels), rng.uniform(3, 4.5)
    for mask, octave in zip(_masks(labels), octaves, strict=True):
        yield mean + least * 2.0**octave * _noise(mask, channels, rng)


def _paint_textures(labels: _Labels, channels: int, rng: np.random.Generator) -> Iterator[_Field]:
    fine, turn = rng.uniform(4, 5), rng.uniform(0, np.pi)
    angles = [None, *(turn + step * np.pi / 4 for step in range(4))]
    textures = [(wavelength, angle) for wavelength in (fine, 2.2 * fine) for angle in angles]
    mean, deviation = rng.uniform(108, 148, channels), rng.uniform(20, 30)
    for mask, choice in zip(_masks(labels), rng.permutation(len(textures)), strict=False):
        wavelength, angle = textures[choice]
        pattern = _texture(mask, wavelength, angle, rng) + 0.3 * _noise(mask, channels, rng)
        yield mean + deviation * _standardise(pattern)


def _paint_shading(labels: _Labels, channels: int, rng: np.random.Generator) -> Iterator[_Field]:
    levels = _spread(labels, channels, rng)
    deviation = rng.uniform(2, 4)
    for mask, level in zip(_masks(labels), 70 * levels / abs(levels).max(), strict=True):
        slope = rng.uniform(25, 45, channels)
        yield 128 + level + slope * _surface(mask, rng) + deviation * _noise(mask, channels, rng)


def _paint_mixed(labels: _Labels, channels: int, rng: np.random.Generator) -> Iterator[_Field]:
    if channels == 3:
        bases = rng.permutation(_PALETTE)
    else:
        levels = _spread(labels, 1, rng)
        bases = 135 + 55 * levels / abs(levels).max()
    for region, (mask, base) in enumerate(zip(_masks(labels), bases, strict=False)):
        noise = _noise(mask, channels, rng)
        match region % 5:
            case 0:  # shading
                yield base + 55 * _surface(mask, rng) + 2 * noise
            case 1:  # texture
                pattern = _texture(mask, rng.uniform(6, 9), rng.uniform(0, np.pi), rng)
                yield base + 22 * pattern + 4 * noise
            case 2:  # Gaussian
                yield base + 8 * noise
            case 3:  # mixture
                fleck = (base + _FLECK[:channels]) / 2
                yield np.where(rng.random((len(noise), 1)) < 0.4, fleck, base) + 4 * noise
            case _:  # histogram
                shades = rng.choice([-50, -10, 35], (len(noise), 1), p=[0.2, 0.45, 0.35])
                yield base + shades + 3 * noise


_PAINTERS: dict[str, _Painter] = {
    "mean": _paint_means,
    "variance": _paint_variances,
    "texture": _paint_textures,
    "shading": _paint_shading,
    "mixed": _paint_mixed,
}
KINDS = tuple(_PAINTERS)
"""The kinds of scene that `draw_scene` takes."""
