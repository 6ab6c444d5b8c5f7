"""From a GeoTIFF, in memory or by tiles, to polygons that a GIS reads."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ddcore
from ddcore import export, metrics, open_image, read_image, segment
from helpers import assert_partition, blocks, holed_mask

rasterio = pytest.importorskip("rasterio")
pyogrio = pytest.importorskip("pyogrio")
shapely = pytest.importorskip("shapely")
pytest.importorskip("dask")

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 46e5)}
IMAGE, TRUTH = blocks()
VALID = holed_mask()
# Reflectances beside a height that tells nothing of the regions.
UNLIKE = np.dstack([IMAGE / 1000, 800 + 5 * np.indices(TRUTH.shape).sum(axis=0)])


@pytest.fixture(autouse=True)
def _small_windows(command, monkeypatch):
    monkeypatch.setattr("ddcore._geo.raster._WINDOW_VALUES", 2000)
    monkeypatch.setattr("ddcore._geo.raster._WRITTEN_SIDE", 40)
    monkeypatch.setattr("ddcore._tiled.sources._CHUNK_BYTES", 4096)


def write(values, nodata=None, mask=None, names=None, **options):
    if nodata is not None:
        values = np.where(VALID[..., None], values, nodata).astype(values.dtype)
    layout = {"tiled": True, "blockxsize": 16, "blockysize": 16, "nodata": nodata} | PLACE | options
    with rasterio.open(
        "map.tif", "w", "GTiff", 64, 48, values.shape[2], dtype=values.dtype, **layout
    ) as file:
        file.write(values.transpose(2, 0, 1))
        file.descriptions = names or file.descriptions
        if mask is not None:
            file.write_mask(mask)


def read_layer(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return about, shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (IMAGE[..., :1].astype(np.uint16), {"nodata": 0, "tiled": False}),
        (IMAGE.astype(np.int16), {"nodata": -9999, "interleave": "band"}),
        (UNLIKE.astype(np.float32), {"nodata": np.nan}),
        (IMAGE, {"mask": VALID}),
        (np.dstack([IMAGE, VALID]), {}),
    ],
)
def test_a_file_is_the_same_by_windows(values, options):
    write(values, **options)
    lazy, whole = open_image("map.tif"), read_image("map.tif")
    assert lazy.npartitions > 1
    assert_array_equal(np.atleast_3d(whole.mask)[..., 0], ~VALID)
    assert_array_equal(lazy.compute().mask, whole.mask)
    assert_array_equal(lazy.compute().data, whole.data, strict=True)


@pytest.mark.parametrize(
    "line",
    ["segment map.tif -o . --gpkg", "tiled map.tif -o map.labels.tif --gpkg map.regions.gpkg"],
)
def test_polygons_lie_on_the_map_and_hold_each_bands_statistics(command, line):
    values = UNLIKE + np.array([0, 0, 0, 1e6])
    write(values, nodata=np.nan, names=["red", "green", "blue", "height (m)"])
    assert command(f"{line} --region-size 30 --standardize -q") == (0, "", "")
    with rasterio.open("map.labels.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (*PLACE.values(), 0)
        labels = file.read(1)
    assert_partition(labels, VALID)
    assert metrics.adjusted_rand_index(labels, TRUTH, mask=VALID) > 0.85

    about, shapes, table = read_layer("map.regions.gpkg")
    assert (about["crs"], about["geometry_type"]) == (PLACE["crs"], "Polygon")
    assert shapely.is_valid(shapes).all()
    features = zip(shapes, table["label"], strict=True)
    drawn = rasterio.features.rasterize(features, labels.shape, transform=PLACE["transform"])
    assert_array_equal(drawn, labels)
    assert_array_equal(table["area"], 900 * table["pixels"])
    for kind in ("mean", "std", "min", "max"):
        for band, name in ((0, "red"), (3, "height (m)")):
            wanted = [getattr(np, kind)(values[labels == n, band]) for n in table["label"]]
            assert_allclose(table[f"{name}_{kind}"], wanted, rtol=1e-10)
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_any_labels_will_do():
    write(IMAGE, nodata=0, crs="EPSG:4326", transform=rasterio.Affine(0.01, 0, 9, 0, -0.01, 50))
    labels = np.where(TRUTH == 2, 0, 2**30)
    labels[:, 20], labels[:, :1] = 0, 7
    export.write_geopackage("a.gpkg", labels, like="map.tif")
    about, shapes, table = read_layer("a.gpkg")
    assert shapely.get_num_geometries(shapes).tolist() == [1, 2]
    assert "area" not in about["fields"]
    assert table["pixels"].tolist() == [0, (VALID & (labels > 7)).sum()]
    assert np.isnan(table["band1_mean"]).tolist() == [True, False]
    export.write_geopackage("a.gpkg", 0 * labels, like="map.tif")
    assert len(read_layer("a.gpkg")[1]) == 0


def test_lazy_labels_go_to_a_geotiff():
    write(IMAGE, nodata=0)
    labels = ddcore.segment_tiled(open_image("map.tif"), region_size=30)
    export.write_labels("labels.tif", labels, like="map.tif")
    assert_array_equal(read_image("labels.tif").data, labels)
    assert sorted(os.listdir()) == ["labels.tif", "map.tif"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["cropped", "masked", "xarray"])
def test_any_lazy_labels_go_to_a_plain_tiff(kind):
    da = pytest.importorskip("dask.array")
    labels = da.from_array(np.pad(TRUTH, (5, 0)), 20)[5:, 5:]
    if kind == "masked":
        labels = da.ma.masked_equal(labels, 2)
    elif kind == "xarray":
        labels = pytest.importorskip("xarray").DataArray(labels)
    export.write_labels("labels.tif", labels)
    assert_array_equal(np.asarray(read_image("labels.tif")), TRUTH)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plain.tif -o a.tif --gpkg a.gpkg", "no georeferencing"),
        ("map.tif -o a.zarr --gpkg a.gpkg", "-o NAME.tif"),
        ("map.tif -o a.tif --standardize --data-range 0 1", "omit rgb and data_range"),
        ("cut.tif -o a.tif", "cannot read cut.tif"),
    ],
)
def test_mistakes_leave_nothing(command, create, line, words):
    create("plain.tif")
    write(IMAGE)
    Path("cut.tif").write_bytes(Path("map.tif").read_bytes()[:3000])
    status, _, error = command(f"tiled {line} --region-size 30")
    assert (status, error.count("\n"), len(os.listdir())) == (2, 1, 3)
    assert words in error


def test_bands_of_unlike_units_get_a_warning_and_a_remedy(command):
    for call in (ddcore.Posterior, segment):
        with pytest.warns(UserWarning, match="index 3 .* standardize=True") as caught:
            found = call(UNLIKE)
        assert caught[0].filename == __file__
    assert metrics.adjusted_rand_index(found.labels, TRUTH) < 0.5
    found = segment(UNLIKE, standardize=True)
    assert metrics.adjusted_rand_index(found.labels, TRUTH) > 0.99
    assert_allclose(found.regions["intensity_mean-3"][0], UNLIKE[found.labels == 1, 3].mean())
    assert found.overlay(UNLIKE[..., 1:])[:20, 2:20].std(axis=(0, 1)).min() > 3
    write(UNLIKE)
    assert command("segment map.tif -o .")[2].startswith("ddcore: warning: the band at index 3")
    assert command("segment map.tif -o . --no-standardize")[2] == ""
