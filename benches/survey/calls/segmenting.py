"""`segment`, `explore`, `Posterior`, their results, files and metrics."""

import copy
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np

import ddcore
from benches.survey import inputs
from benches.survey.call import KINDS, Call, Fresh, saving, tenfold
from benches.survey.inputs import image, pixels, segmentation
from ddcore import export, metrics

REGION_SIZE = 200


def on_image(function, **options):
    return lambda case: partial(function, image(case), **options)


def tiled(case):
    import dask.array

    lazy = dask.array.from_array(
        image(case), (2048, 2048, -1)[: 2 + (case.kind != "grey")], name=False
    )
    return lambda: ddcore.segment_tiled(lazy, region_size=REGION_SIZE).compute()


def sampling(case):
    return partial(ddcore.Posterior(image(case)).sample, 10, rng=0)


def evaluating(case):
    posterior = ddcore.Posterior(image(case))
    return partial(posterior.log_prob, posterior.sample(1, rng=0)[0])


def on_segmentation(use):
    return lambda case: Fresh(partial(copy.copy, segmentation(case)), use)


def on_ensemble(use):
    return lambda case: Fresh(partial(ddcore.explore, image(case)), use)


def separating(case):
    places = np.random.default_rng(0).integers(case.shape, size=(2, 10_000, 2))
    return on_ensemble(methodcaller("separation", *places))(case)


def writing(write, name, content):
    return lambda case: partial(write, case.output(name), content(case))


def writing_regions(write, name):
    return lambda case: on_segmentation(partial(write, case.output(name)))(case)


def labels(case):
    return segmentation(case).labels


@inputs.kept
def probability(case):
    return ddcore.explore(image(case)).boundary_probability


def reading(file):
    return lambda case: partial(ddcore.read_image, file(case))


def reading_lazily(case):
    path = inputs.geotiff(case)
    return lambda: ddcore.open_image(path).compute()


def writing_geopackage(case):
    write = partial(export.write_geopackage, like=inputs.geotiff(case))
    return writing(write, "out.gpkg", labels)(case)


def comparing(metric):
    return lambda case: partial(metric, *inputs.two_partitions(case))


def segmenter(name, peer="graph", kinds=KINDS, **options):
    return Call(name, on_image(ddcore.segment, **options), kinds=kinds, peer=peer, rust=pixels)


CALLS = [
    segmenter("segment"),
    segmenter('segment(effort="fast")', effort="fast"),
    segmenter('segment(effort="thorough")', None, KINDS[:1], effort="thorough"),
    # Bands get classic cues anyway.
    segmenter('segment(cues="classic")', kinds=KINDS[:2], cues="classic"),
    Call(
        f"segment(region_size={REGION_SIZE})",
        on_image(ddcore.segment, region_size=REGION_SIZE),
        peer="graph",
    ),
    Call(f"segment_tiled(region_size={REGION_SIZE})", tiled, kinds=KINDS, peer="graph"),
    Call("explore", on_image(ddcore.explore), kinds=KINDS, peer="hfs", rust=pixels),
    Call("Posterior", on_image(ddcore.Posterior), kinds=KINDS, rust=pixels),
    Call("Posterior.atoms", lambda c: Fresh(on_image(ddcore.Posterior)(c), attrgetter("atoms"))),
    Call("Posterior.sample(10)", sampling, rust=pixels),
    Call("Posterior.log_prob", evaluating),
    Call(
        "Segmentation.regions",
        on_segmentation(attrgetter("regions")),
        kinds=KINDS,
        peer="regionprops",
    ),
    Call(
        "Segmentation.adjacency, .atom_labels",
        on_segmentation(attrgetter("adjacency", "atom_labels")),
    ),
    Call(
        "Segmentation.reconstruction",
        on_segmentation(methodcaller("reconstruction")),
        kinds=KINDS,
        rust=pixels,
    ),
    Call(
        "Segmentation.overlay",
        on_segmentation(methodcaller("overlay")),
        kinds=KINDS,
        peer="outlines",
    ),
    Call("Segmentation.save, .load", lambda case: saving(segmentation(case), case), kinds=KINDS),
    Call("Ensemble.alternatives, .consensus", on_ensemble(attrgetter("alternatives", "consensus"))),
    Call("Ensemble.boundary_probability", on_ensemble(attrgetter("boundary_probability"))),
    Call("Ensemble.separation(10,000 pairs)", separating),
    Call("Ensemble.cut", on_ensemble(methodcaller("cut", 5))),
    Call("Ensemble.figure", on_ensemble(methodcaller("figure"))),
    Call("Ensemble.diagnostics, .to_arviz", on_ensemble(lambda e: (e.diagnostics, e.to_arviz()))),
    Call("read_image (JPEG)", reading(inputs.jpeg), kinds=KINDS[:2], peer="read_jpeg"),
    Call("read_image (PNG)", reading(inputs.png), kinds=KINDS[:2], peer="read_png"),
    Call("read_image (TIFF)", reading(inputs.tiff), kinds=KINDS, peer="read_tiff"),
    Call("open_image", reading_lazily, kinds=KINDS),
    Call(
        "find_images",
        lambda case: partial(ddcore.find_images, inputs.jpeg_folder(case)),
        tenfold("files", 50, 2),
    ),
    Call("export.labels_suffix", lambda case: partial(export.labels_suffix, labels(case))),
    Call(
        "export.write_labels", writing(export.write_labels, "out.png", labels), peer="write_labels"
    ),
    Call(
        "export.write_picture",
        writing(export.write_picture, "out.png", image),
        peer="write_picture",
    ),
    Call(
        "export.write_probability",
        writing(export.write_probability, "out.tif", probability),
        peer="write_probability",
    ),
    Call("export.write_csv", writing_regions(export.write_csv, "out.csv")),
    Call(
        "export.write_geojson",
        writing_regions(export.write_geojson, "out.geojson"),
        peer="polygons",
    ),
    Call("export.write_geopackage", writing_geopackage, kinds=KINDS, peer="polygons"),
    Call("metrics.covering", comparing(metrics.covering), peer="contingency"),
    Call("metrics.rand_index", comparing(metrics.rand_index), peer="contingency"),
    Call("metrics.adjusted_rand_index", comparing(metrics.adjusted_rand_index), peer="contingency"),
    Call(
        "metrics.variation_of_information",
        comparing(metrics.variation_of_information),
        peer="contingency",
    ),
    Call("metrics.boundary_f", comparing(metrics.boundary_f)),
]
