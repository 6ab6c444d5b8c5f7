"""Fit the constants of the classic edge cue on BSDS500 train and synthetic scenes.

    python training/edges.py BSDS500_TRAIN_FOLDER

Rewrites crates/ddcore-image/src/cues/{grey,colour}.txt. The examples lie mostly on the
borders of the atoms that the current constants give, so after changing the measurements
run it twice.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage, sparse, special
from scipy.io import loadmat

CRATE = Path(__file__).resolve().parents[1] / "crates" / "ddcore-image"
HINGES = 24
SCENES = 70 * ["mean", "mean", "variance", "texture", "texture", "shading"]
SCENE_SIDE = 160
STEPS = 20_000
BATCH = 512
# Examples per image, on and off the borders of its atoms. Scenes, being smaller, give half.
ON_BORDERS, OFF_BORDERS = 2400, 600


class FrontEnd(NamedTuple):
    edges: np.ndarray
    atoms: np.ndarray
    crest: np.ndarray
    measurements: np.ndarray  # half height x half width x depth


def build_dump() -> str:
    """Build the crate's `dump` example and return its path."""
    command = ["cargo", "build", "--release", "--example=dump", "--message-format=json"]
    output = subprocess.run(command, cwd=CRATE, check=True, stdout=subprocess.PIPE).stdout
    messages = map(json.loads, output.splitlines())
    return next(message["executable"] for message in messages if message.get("executable"))


def front_end(dump: str, image: np.ndarray) -> FrontEnd:
    height, width, bands = np.atleast_3d(image).shape
    spacing = np.sqrt(height * width / 1200)
    command = [dump, *map(str, (width, height, bands, spacing))]
    output = subprocess.run(command, input=image.tobytes(), check=True, stdout=subprocess.PIPE)
    full, half = np.split(np.frombuffer(output.stdout, "<f4"), [3 * height * width])
    edges, atoms, crest = full.reshape(3, height, width)
    half = half.reshape((height + 1) // 2, -1, (width + 1) // 2)
    return FrontEnd(edges, atoms.astype(np.int64), crest, half.transpose(0, 2, 1))


def photographs(folder: Path, grey: bool) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    for path in sorted((folder / "images").glob("*.jpg")):
        cells = loadmat(folder / "groundTruth" / f"{path.stem}.mat")["groundTruth"][0]
        image = Image.open(path).convert("L" if grey else "RGB")
        yield np.asarray(image), [cell["Segmentation"][0, 0] for cell in cells]


def smooth_field(rng: np.random.Generator, knots: int) -> np.ndarray:
    return ndimage.zoom(rng.normal(size=(knots, knots)), SCENE_SIDE / knots, mode="reflect")


def texture(rng: np.random.Generator) -> np.ndarray:
    """A grating, checks or filtered noise of unit variance."""
    y, x = np.mgrid[:SCENE_SIDE, :SCENE_SIDE]
    angle, wavelength = rng.uniform(0, np.pi), np.exp(rng.uniform(np.log(3), np.log(16)))
    along, across = (
        np.sin(2 * np.pi * ((x * np.cos(turn) + y * np.sin(turn)) / wavelength + rng.random()))
        for turn in (angle, angle + np.pi / 2)
    )
    noise = rng.normal(size=x.shape)
    field = (
        along,
        np.sign(along),
        np.sign(along * across),
        ndimage.gaussian_filter(noise, wavelength / 8),
        ndimage.gaussian_filter(noise * along, wavelength / 3) * along,
    )[rng.choice(5, p=[0.3, 0.1, 0.15, 0.2, 0.25])]
    return field / field.std()


def scene(rng: np.random.Generator, grey: bool, kind: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Curved regions that differ in mean, variance, texture or shading, under noise."""
    truth = np.argmax([smooth_field(rng, 4) for _ in range(rng.integers(1, 8))], axis=0)
    bands = 1 if grey else rng.choice([3, 2, 4, 8], p=[0.7, 0.1, 0.1, 0.1])
    contrast = np.exp(rng.uniform(np.log(6), np.log(40)))
    noise = contrast * max(0, rng.uniform(-0.2, 1.1 if kind == "mean" else 0.5))
    ground = rng.uniform(90, 165, bands)
    # Whether the bands share their noise, and whether the means differ in brightness alone.
    shared, ladder = grey | (rng.random(2) < 0.3)
    image = np.zeros((*truth.shape, bands))
    for region, rank in enumerate(rng.permutation(truth.max() + 1)):
        white = rng.normal(size=truth.shape)[..., None] if shared else rng.normal(size=image.shape)
        level = contrast * (rank - truth.max() / 2 if ladder else rng.normal(size=bands))
        if kind == "mean":
            values = level + noise * white
        elif kind == "variance":
            values = 3 * 2.0 ** (rank % 5) * white
        elif kind == "texture":
            values = contrast * texture(rng)[..., None] + noise * white
        else:
            shading = smooth_field(rng, 3)[..., None] * rng.normal(size=bands)
            values = level + contrast * shading + 0.5 * noise * white
        image[truth == region] = (ground + values)[truth == region]
    return image.round().clip(0, 255).astype(np.uint8), [truth]


def separated(atoms: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The pixels beside a border, once each atom has taken its commonest true label."""
    votes = sparse.coo_array((np.ones(atoms.size), (atoms.ravel(), truth.ravel())))
    return beside_border(votes.toarray().argmax(axis=1)[atoms])


def beside_border(labels: np.ndarray) -> np.ndarray:
    beside = np.zeros(labels.shape, bool)
    for flags, lines in ((beside, labels), (beside.T, labels.T)):
        differs = lines[1:] != lines[:-1]
        flags[1:] |= differs
        flags[:-1] |= differs
    return beside


def examples(found: FrontEnd, truths: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Rows of target, crest and measurements, at random pixels."""
    border = beside_border(found.atoms)
    rate = np.where(border, ON_BORDERS / border.sum(), OFF_BORDERS / (~border).sum())
    rate *= 0.5 if len(border) == SCENE_SIDE else 1
    chosen = y, x = np.nonzero(rng.random(border.shape) < rate)
    on = np.mean([separated(found.atoms, truth)[chosen] for truth in truths], axis=0)
    off = np.mean([beside_border(truth)[chosen] for truth in truths], axis=0)
    rows, columns = (
        [(at // 2, 0.75), (np.clip(at // 2 + 2 * (at % 2) - 1, 0, size - 1), 0.25)]
        for at, size in zip((y, x), found.measurements.shape[:2], strict=True)
    )
    values = sum(a * b * found.measurements[row, col] for row, a in rows for col, b in columns)
    target = np.where(border[chosen], on, off)
    return np.column_stack([target, found.crest[chosen], values]).astype(np.float32)


def fit(table: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Minimise the cross-entropy by Adam. Returns the lines of the constants' file."""
    target, crest, values = table[:, 0], table[:, 1], table[:, 2:]
    mean, deviation = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    values = ((values - mean) / deviation).astype(np.float32)
    parameters = weights, biases, gains, direct = [
        rng.normal(0, 0.15, (values.shape[1], HINGES)).astype(np.float32),
        np.zeros(HINGES, np.float32),
        rng.normal(0, 0.2, HINGES).astype(np.float32),
        np.array([-3, 2], np.float32),
    ]
    moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]
    for step in range(STEPS):
        batch = rng.integers(len(table), size=BATCH)
        inputs = values[batch]
        hinges = np.maximum(inputs @ weights + biases, 0)
        log_odds = hinges @ gains + direct[0] + direct[1] * crest[batch]
        error = (special.expit(log_odds) - target[batch]) / BATCH
        inner = np.outer(error, gains) * (hinges > 0)
        gradients = (
            inputs.T @ inner + 1e-4 * weights,
            inner.sum(axis=0),
            error @ hinges + 1e-4 * gains,
            np.array([error.sum(), error @ crest[batch]]),
        )
        rate = 0.01 * min(step / 200, 1 - step / STEPS)
        for parameter, (first, second), gradient in zip(
            parameters, moments, gradients, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            parameter -= rate * first / (np.sqrt(second) + 1e-8)
    raw = weights / deviation[:, None]
    return [direct, *np.column_stack([gains, biases - mean @ raw, raw.T])]


def write(lines: list[np.ndarray], name: str) -> None:
    header = "# Written by training/edges.py: bias crest, then gain bias weights... per hinge.\n"
    body = "".join(" ".join(f"{value:.5f}" for value in line) + "\n" for line in lines)
    (CRATE / "src" / "cues" / f"{name}.txt").write_text(header + body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path, help="folder with images/ and groundTruth/")
    folder = parser.parse_args().train
    if not any((folder / "images").glob("*.jpg")):
        parser.error(f"no images/*.jpg under {folder}; pass BSDS500's train folder")
    dump = build_dump()
    for name, grey in (("colour", False), ("grey", True)):
        rng = np.random.default_rng(0)
        pictures = [*photographs(folder, grey), *(scene(rng, grey, kind) for kind in SCENES)]
        tables = [examples(front_end(dump, image), truths, rng) for image, truths in pictures]
        write(fit(np.concatenate(tables), rng), name)


if __name__ == "__main__":
    main()
