"""The photographs and scenes that benchmarks and recipes share."""

import argparse
import importlib.util
import json
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import ddcore
from ddcore import _core
from ddcore._options import check_inputs
from ddcore.scenes import draw_scene

FITTED = Path(__file__).resolve().parents[1] / "crates" / "ddcore" / "src" / "fitted.json"
SCENE_KINDS = ("mean", "variance", "texture", "shading")


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "shared", type=Path, help="the folder with data/bsds500 and tools/bsds.py"
    )
    return arguments


@cache
def yardstick(shared):
    """The scoring module that comes with the data, which is independent of ddcore."""
    spec = importlib.util.spec_from_file_location("bsds", shared / "tools" / "bsds.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def photograph_paths(shared, split):
    return sorted((shared.resolve() / "data" / "bsds500" / split / "images").glob("*.jpg"))


@cache
def photographs(shared, split):
    """Each image of a BSDS500 split with its human segmentations, by name."""
    return {
        path.stem: (
            ddcore.read_image(path),
            yardstick(shared).load_truths(path.parents[1] / "groundTruth" / f"{path.stem}.mat"),
        )
        for path in photograph_paths(shared, split)
    }


def validation(shared):
    """The images of BSDS500 val, and their human segmentations."""
    return tuple(zip(*photographs(shared, "val").values(), strict=True))


def stanford(shared, chosen=slice(None)):
    """The scenes of Gould, Fulton and Koller, and their labels."""
    return _labelled(shared / "data" / "stanford", "labels", chosen)


def horses(shared):
    """The horses of Borenstein and Ullman, and their masks."""
    images, masks = _labelled(shared / "data" / "horses", "masks")
    return images, [mask > 0 for mask in masks]


def _labelled(folder, labels, chosen=slice(None)):
    paths = sorted((folder / "images").glob("*.jpg"))[chosen]
    truths = [np.array(Image.open(folder / labels / f"{path.stem}.png")) for path in paths]
    return [np.array(Image.open(path).convert("RGB")) for path in paths], truths


def fold(images, labels, index, few):
    """Images and labels to train on, `few` of those, and every fifth from `index` to test on."""
    train = [i for i in range(len(images)) if i % 5 != index]
    some = np.random.default_rng(index).choice(train, few, replace=False)
    for chosen in (train, some, range(index, len(images), 5)):
        yield [images[i] for i in chosen], [labels[i] for i in chosen]


def fitting_photographs(shared, cues):
    """Images and truths from BSDS500 train, some in grey. The network has partly memorised its own,
    so learned cues get only the 30 that it never saw, each in three versions."""
    # That needs OpenCV, which the tests that import this module do without.
    from training.network.data import split_ids

    _, held_out = split_ids(shared / "data" / "bsds500" / "train")
    for index, (name, (image, truths)) in enumerate(photographs(shared, "train").items()):
        if cues == "classic":
            yield (to_grey(image) if index % 8 == 0 else image), truths
        elif name in held_out:
            yield image, truths
            yield image[:, ::-1], [truth[:, ::-1] for truth in truths]
            yield to_grey(image), truths


def store_fitted(entries):
    FITTED.write_text(json.dumps(json.loads(FITTED.read_text()) | entries, indent=2) + "\n")


def to_grey(image):
    return np.round(image @ [0.299, 0.587, 0.114]).astype(np.uint8)


def scenes(kind, seeds):
    """Scenes of 128 to 512 pixels a side with 2 to 8 regions; those of odd seeds are in colour."""
    for seed in seeds:
        rng = np.random.default_rng([SCENE_KINDS.index(kind), seed])
        size = tuple(int(side) for side in rng.integers(128, 513, 2))
        yield draw_scene(kind, size, int(rng.integers(2, 9)), bool(seed % 2), rng)


def blanks(seed):
    """Images that have one region: constants, ramps and noise, grey and in colour."""
    rng = np.random.default_rng(seed)
    for height, width in ((128, 128), (321, 481), (512, 512)):
        y, x = np.mgrid[:height, :width] / [[[height]], [[width]]]
        for colour in (False, True):
            shape = (height, width, 3) if colour else (height, width)
            tint = (lambda plane: plane[..., None] * [1.0, 0.8, 0.5]) if colour else np.asarray
            yield "constant", tint(np.full((height, width), 0.4))
            yield "ramp", tint(x)
            yield "8-bit diagonal ramp", np.round(tint(127 * (x + y))).astype(np.uint8)
            levels = (100 + 10 * x).astype(np.uint8)
            yield (
                "ten-level ramp",
                np.dstack([levels, levels - 20, levels - 50]) if colour else levels,
            )
            yield "uniform noise", rng.random(shape)
            for amplitude in (1, 8, 50):
                noise = rng.normal(128, amplitude, shape).round().clip(0, 255)
                yield f"noise of {amplitude} levels", noise.astype(np.uint8)


def workbench(image, **options):
    """The inner controls of the posterior that `segment` would use, and its atoms."""
    posterior = check_inputs(image, **options).posterior(exact=False)
    return _core.Workbench(posterior), posterior.atoms()


def plan(effort, **search):
    """An effort's plan as JSON, with some of the search's settings changed."""
    settings = json.loads(_core.Workbench.plan(effort))
    settings["search"] |= search
    return json.dumps(settings)
