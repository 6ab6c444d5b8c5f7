"""The command line, from files to files, with start-up."""

import numpy as np
from PIL import Image

from benches.survey import inputs
from benches.survey.call import KINDS, ONCE, Call, Command, tenfold
from benches.survey.calls import graphical, labelling, segmenting, templates
from benches.survey.inputs import image_file, stored, write_folder
from ddcore.templates import ActiveBasis

OUT = ("-o", "out")
MODEL = ("-o", "out.npz")


@stored(".png")
def markers_file(case, path):
    Image.fromarray(inputs.markers(case)).save(path)


@stored(".zarr")
def zarr_array(case, path):
    import dask.array

    dask.array.from_array(inputs.image(case), (2048, 2048, -1), name=False).to_zarr(path)


@stored("")
def scene_folders(case, path):
    path.mkdir()
    for name, arrays in zip(("images", "labels"), inputs.scenes(case), strict=True):
        write_folder(path / name, map(np.uint8, arrays))


@stored("")
def crop_folder(case, path):
    write_folder(path, inputs.crops(case))


def saved(model, case):
    model.save(case.output("model.npz"))
    return case.output("model.npz")


def command(name, arguments, *sizes, **options):
    """`name` is the start of the command line. What it has in brackets is a remark."""
    words = name.split(" (")[0].split()
    return Call(f"ddcore {name}", lambda c: Command(*words, *arguments(c)), *sizes, **options)


def applying(model):
    return lambda case: (saved(model(case), case), image_file(case), *OUT)


CALLS = [
    command("--version", lambda _: (), ONCE, peer="start"),
    command("segment", lambda case: (image_file(case), *OUT), kinds=KINDS, peer="graph_script"),
    command("segment --no-overlay", lambda case: (image_file(case), *OUT), peer="graph_script"),
    command(
        "segment (a folder)",
        lambda case: (inputs.jpeg_folder(case), *OUT),
        tenfold("files of 481 x 321", 5, 2),
        peer="graph_folder_script",
    ),
    command("explore", lambda case: (image_file(case), *OUT)),
    command(
        "cut", lambda case: (image_file(case), "--markers", markers_file(case), "-o", "out.png")
    ),
    command(f"tiled --region-size {segmenting.REGION_SIZE}", lambda case: (zarr_array(case), *OUT)),
    command("label", applying(lambda case: labelling.scene_labeler(case.of(labelling.TRAINING)))),
    command("detect", applying(lambda case: templates.fitted(ActiveBasis, case))),
    command(
        "train", lambda case: (*sorted(scene_folders(case).iterdir()), *MODEL), labelling.IMAGES
    ),
    command("learn", lambda case: (crop_folder(case), *MODEL), templates.CROPS),
    command("infer", lambda case: (graphical.chains_file(case),), graphical.VARIABLES),
    command(
        "activity train --action movement --activity context",
        lambda case: (*graphical.clips(case), *MODEL),
        graphical.ROWS,
    ),
    command(
        "activity label --no-timeline",
        lambda case: (saved(graphical.fitted_activities(case), case), *graphical.clips(case), *OUT),
        graphical.ROWS,
    ),
    command("demo", lambda _: (), ONCE),
]
