"""Regions of 1,000 pixels drawn from one model, and which model they are given."""

import numpy as np
from scipy import ndimage

import ddcore

SHAPE = (25, 40)
MODELS = {
    "grey": ("gaussian", "histogram", "texture", "shading"),
    "colour": ("gaussian", "mixture", "texture", "shading"),
}


def draw_patch(model, kind, rng):
    """An 8-bit patch whose parameters set its model apart from the simpler ones."""
    channels = 1 if kind == "grey" else 3
    noise = rng.standard_normal((*SHAPE, channels))
    if model == "gaussian":
        blend = np.eye(channels) + rng.uniform(0, 0.6, (channels, channels))
        values = rng.uniform(3, 14) * noise @ blend
    elif model == "histogram":
        # Three to five shades, at least five deviations apart.
        shades = np.cumsum(rng.uniform(20, 35, rng.integers(3, 6)))
        chosen = rng.choice(shades - shades.mean(), SHAPE, p=rng.dirichlet(np.full(len(shades), 5)))
        values = chosen[..., None] + rng.uniform(2, 4) * noise
    elif model == "mixture":
        # Two colours, five to ten deviations apart.
        deviation, direction = rng.uniform(4, 9), rng.standard_normal(channels)
        step = deviation * rng.uniform(5, 10) * direction / np.linalg.norm(direction)
        values = ((rng.random(SHAPE) < rng.uniform(0.3, 0.7)) - 0.5)[
            ..., None
        ] * step + deviation * noise
    elif model == "texture":
        values = rng.uniform(10, 25) * (texture(rng)[..., None] + rng.uniform(0.2, 0.4) * noise)
    else:
        # A Bezier surface whose deviation is two to six times the noise's.
        rows, columns = (bernstein((np.arange(side) + 0.5) / side) for side in SHAPE)
        surface = np.einsum("yi,xj,ijc->yxc", rows, columns, rng.standard_normal((4, 4, channels)))
        surface -= surface.mean((0, 1))
        values = rng.uniform(2, 4) * (rng.uniform(2, 6) * surface / surface.std() + noise)
    return (
        np.clip(np.rint(rng.uniform(100, 150, channels) + values), 0, 255)
        .astype(np.uint8)
        .squeeze()
    )


def bernstein(t):
    return np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)


def texture(rng):
    """A grating of wavelength 4 to 9 pixels, or noise that is smoothed along one direction."""
    angle = rng.uniform(0, np.pi)
    if rng.random() < 0.5:
        y, x = np.indices(SHAPE)
        field = np.sin(
            2 * np.pi * ((y * np.sin(angle) + x * np.cos(angle)) / rng.uniform(4, 9) + rng.random())
        )
    else:
        streaks = ndimage.gaussian_filter(rng.standard_normal((80, 80)), (rng.uniform(2, 4), 0.7))
        field = ndimage.rotate(streaks, np.degrees(angle), reshape=False)[28:, 20:][
            : SHAPE[0], : SHAPE[1]
        ]
    return (field - field.mean()) / field.std()


def confusion(kind, count, seed, **options):
    """For each true model, the share of patches whose largest region `segment` gives each model."""
    rng, names = np.random.default_rng(seed), MODELS[kind]
    table = np.zeros((len(names), len(names)))
    for row, model in zip(table, names, strict=True):
        for _ in range(count):
            regions = ddcore.segment(draw_patch(model, kind, rng), workers=1, **options).regions
            row[names.index(regions["model"][regions["area"].argmax()])] += 1 / count
    return table
