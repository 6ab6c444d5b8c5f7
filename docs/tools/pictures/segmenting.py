"""Pictures of `segment`, `explore` and `segment_tiled`."""

from pathlib import Path

import numpy as np
import pyogrio
import shapely
from matplotlib.figure import Figure
from PIL import Image
from skimage import data

import ddcore
from ddcore._colouring import colour_regions

from ..examples import run_shell
from ..samples import write_geotiff
from .layout import explained, outlined, picture, rendered, resized, sheet, titled


@picture("results.jpg")
def results(_rng):
    photos = [data.astronaut(), data.coffee(), data.camera()]
    found = [ddcore.segment(photo) for photo in photos]
    above = [outlined(photo, each.labels, 310) for photo, each in zip(photos, found, strict=True)]
    return sheet(above, [explained(each, 310) for each in found])


@picture("scales.jpg")
def scales(_rng):
    found = [ddcore.segment(data.astronaut(), scale=scale) for scale in (2, 1, 0.4, 0.1)]
    return sheet([explained(each, 270) for each in found])


@picture("folder.jpg")
def folder(_rng):
    photos = {"camera": data.camera(), "coffee": data.coffee(), "coins": data.coins()}
    Path("photos").mkdir()
    for name, photo in photos.items():
        Image.fromarray(resized(photo, 280)).save(f"photos/{name}.png")
    run_shell("ddcore segment photos/ -o out")
    labels = [ddcore.read_image(f"out/{name}.labels.png").astype(np.int32) for name in photos]
    overlays = [ddcore.read_image(f"out/{name}.overlay.png") for name in photos]
    return sheet(overlays, [colour_regions([each])[0][each] for each in labels])


@picture("geotiff.jpg")
def geotiff(rng):
    write_geotiff("scene.tif", rng, (300, 400))
    run_shell("ddcore segment scene.tif -o out --region-size 50 --gpkg")
    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    bands = ddcore.read_image("scene.tif")[..., :3]
    left.imshow((bands / bands.max()).filled(1))
    left.set(title="scene.tif, three of its bands", xticks=[], yticks=[])
    layer, _, polygons, values = pyogrio.raw.read("out/scene.regions.gpkg")
    columns = dict(zip(layer["fields"], values, strict=True))
    colours = np.column_stack([columns[f"band{band}_mean"] for band in (1, 2, 3)]) / bands.max()
    for polygon, colour in zip(shapely.from_wkb(polygons), colours, strict=True):
        right.fill(*polygon.exterior.xy, facecolor=colour, edgecolor="black", linewidth=0.7)
    right.set(title="scene.regions.gpkg", xlabel="easting, m", ylabel="northing, m", aspect=1)
    right.ticklabel_format(style="plain", useOffset=False)
    right.locator_params(nbins=4)
    right.margins(0)
    return rendered(figure)


@picture("tiled.jpg")
def tiled(_rng):
    photo, side = data.astronaut(), 256
    labels = ddcore.segment_tiled(photo, region_size=60, tile_size=side).compute()
    seams = photo.copy()
    drawn = [seams, outlined(photo, labels, len(photo))]
    dashes = np.arange(len(photo)) // 8 % 2 == 0
    for tile in drawn:
        tile[side - 1 : side + 1, dashes] = tile[dashes, side - 1 : side + 1] = (0, 255, 255)
    return sheet([resized(tile, 400) for tile in drawn])


@picture("explore.jpg")
def explore(_rng):
    return Image.fromarray(ddcore.explore(data.coffee()).figure())


@picture("choosing.jpg")
def choosing(_rng):
    ensemble = ddcore.explore(data.astronaut())
    risks = ddcore.diverse.bayes_risks(ensemble, loss="covering")
    titles = [
        f"weight {weight:.0%}, risk {risk:.2f}" + ": chosen" * bool(risk == risks.min())
        for weight, risk in zip(ensemble.weights, risks, strict=True)
    ]
    tiles = [explained(each, 215) for each in ensemble.alternatives]
    return sheet(list(map(titled, tiles, titles)))
