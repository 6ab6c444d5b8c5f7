"""`ddcore segment`: labels and overlays for image files."""

from __future__ import annotations

import argparse
import importlib

from .. import export, read_image, segment
from .._wording import counted
from .batch import Task, add_batch_arguments, run_batch
from .options import (
    add_model_arguments,
    model_options,
)

SUMMARY = "Segment image files, and write their labels and overlays."

# The flags that ask for further outputs, and the ending of each.
_ENDINGS = {
    "overlay": ".overlay.png",
    "csv": ".regions.csv",
    "geojson": ".regions.geojson",
    "gpkg": ".regions.gpkg",
    "save": ".segmentation.npz",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch_arguments(parser)
    add = parser.add_argument_group("outputs beside STEM.labels.png or .tif").add_argument
    add("--no-overlay", dest="overlay", action="store_false", help="omit STEM.overlay.png")
    add("--csv", action="store_true", help="STEM.regions.csv: the table of regions")
    add("--geojson", action="store_true", help="STEM.regions.geojson: polygons, for the web")
    add("--gpkg", action="store_true", help="STEM.regions.gpkg: polygons and statistics, for a GIS")
    add("--save", action="store_true", help="STEM.segmentation.npz, for Segmentation.load")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    options = model_options(arguments)
    wanted = {kind: ending for kind, ending in _ENDINGS.items() if getattr(arguments, kind)}
    # Without the geo extra, fail now and not after each file's work.
    for kind, module in (("geojson", "geojson"), ("gpkg", "geopackage")):
        if kind in wanted:
            importlib.import_module(f"ddcore._geo.{module}")

    def process(task: Task) -> str:
        # Files are read with their bands last, however unlike an image their shape is.
        result = segment(
            read_image(task.source),
            channel_axis=2,
            workers=task.workers,
            progress=task.progress,
            **options,
        )
        paths = {kind: task.output(ending) for kind, ending in wanted.items()}
        if "gpkg" in paths:
            export.write_geopackage(paths["gpkg"], result, like=task.source)
        if "overlay" in paths:
            export.write_picture(paths["overlay"], result.overlay())
        if "csv" in paths:
            export.write_csv(paths["csv"], result)
        if "geojson" in paths:
            export.write_geojson(paths["geojson"], result, like=task.source)
        if "save" in paths:
            result.save(paths["save"])
        labels = task.output(".labels" + export.labels_suffix(result.labels, like=task.source))
        export.write_labels(labels, result.labels, like=task.source)
        return f"{counted(result.n_regions, 'region')} in {labels}"

    outputs = [[".labels.png", ".labels.tif"], *([ending] for ending in wanted.values())]
    return run_batch(arguments, process, outputs)
