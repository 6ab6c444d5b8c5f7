"""Other programs can read what ddcore writes."""

import csv
import json

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from ddcore import export, read_image, segment
from ddcore._files import write_atomically
from ddcore.cli import main
from helpers import assert_partition, holed_mask


@pytest.mark.parametrize(("largest", "suffix"), [(65535, ".png"), (65536, ".tif")])
def test_labels_survive_a_round_trip(tmp_path, largest, suffix):
    labels = np.array([[0, 1, 300], [300, largest, 2]], np.int32)
    assert export.labels_suffix(labels) == suffix
    export.write_labels(tmp_path / f"labels{suffix}", labels)
    assert_array_equal(read_image(tmp_path / f"labels{suffix}"), labels)


@pytest.mark.parametrize(("name", "label"), [("a.png", 65536), ("a.jpg", 1), ("a.tif", -1)])
def test_labels_are_never_written_wrongly(tmp_path, name, label):
    with pytest.raises(ValueError, match="must"):
        export.write_labels(tmp_path / name, [[label]])


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize("shape", [(1, 1), (9, 7), (9, 7, 2), (9, 7, 3), (1, 7, 4)])
def test_libpng_reads_our_pictures(tmp_path, monkeypatch, dtype, shape):
    monkeypatch.setattr("ddcore._formats.png._CHUNK_BYTES", 50)
    picture = np.random.default_rng(0).integers(2**16, size=shape).astype(dtype)[:, ::-1]
    export.write_picture(tmp_path / "a.png", picture)
    assert_array_equal(imagecodecs.png_decode((tmp_path / "a.png").read_bytes()), picture)


@pytest.mark.parametrize("shape", [(1, 1), (7, 1), (7, 3), (7, 30)])
def test_libtiff_reads_our_maps(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("ddcore._formats.tiff._STRIP_BYTES", 40)
    values = np.random.default_rng(0).random(shape[::-1], np.float32).T
    export.write_probability(tmp_path / "a.tif", values)
    with Image.open(tmp_path / "a.tif") as picture:
        assert_array_equal(picture, values)


def test_a_mask_is_written_in_black_and_white(tmp_path):
    export.write_picture(tmp_path / "a.png", holed_mask())
    assert_array_equal(read_image(tmp_path / "a.png"), 255 * holed_mask())
    with pytest.raises(TypeError, match="not float64"):
        export.write_picture(tmp_path / "a.png", np.eye(2))


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")

    def write():
        with write_atomically(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("kept", b"old")]


def test_csv_holds_the_table(result, tmp_path):
    export.write_csv(tmp_path / "regions.csv", result)
    with open(tmp_path / "regions.csv", newline="") as file:
        columns = {name: values for name, *values in zip(*csv.reader(file), strict=True)}
    assert columns == {name: list(map(str, v.tolist())) for name, v in result.regions.items()}


def test_polygons_enclose_their_regions_and_not_their_holes(image, tmp_path):
    pytest.importorskip("rasterio")
    result = segment(image, mask=holed_mask())
    export.write_geojson(tmp_path / "regions.geojson", result)
    features = json.loads((tmp_path / "regions.geojson").read_text())["features"]
    assert len(features) == result.n_regions
    for feature in features:
        rings = [np.transpose(ring) for ring in feature["geometry"]["coordinates"]]
        signed_area = sum(x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in rings) / 2
        assert signed_area == feature["properties"]["area"]


def test_a_geotiff_keeps_its_place_and_its_nodata(image, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    from rasterio.features import rasterize
    from rasterio.warp import transform_geom

    mask, transform = holed_mask(), rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000)
    profile = {"height": 48, "width": 64, "count": 6, "dtype": "int16", "nodata": -9999}
    with rasterio.open(
        tmp_path / "map.tif", "w", crs="EPSG:32633", transform=transform, compress="lzw", **profile
    ) as file:
        file.write(np.where(mask, np.tile(image, 2).transpose(2, 0, 1).astype(np.int16), -9999))
    assert main(["segment", str(tmp_path / "map.tif"), "-o", str(tmp_path), "--geojson"]) == 0

    with rasterio.open(tmp_path / "map.labels.tif") as file:
        assert (file.crs.to_epsg(), file.transform, file.nodata) == (32633, transform, 0)
        labels = file.read(1)
    assert_partition(labels, mask)
    features = json.loads((tmp_path / "map.regions.geojson").read_text())["features"]
    shapes = [(transform_geom("EPSG:4326", "EPSG:32633", f["geometry"]), f["id"]) for f in features]
    assert_array_equal(rasterize(shapes, labels.shape, transform=transform), labels)


def test_regions_off_the_globe_get_a_clear_error(result, image, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    place = {"crs": "+proj=ortho", "transform": rasterio.Affine(3e5, 0, -1e7, 0, -3e5, 1e7)}
    with rasterio.open(
        tmp_path / "disc.tif", "w", "GTiff", 64, 48, 3, dtype="uint8", **place
    ) as file:
        file.write(image.transpose(2, 0, 1))
    with pytest.raises(ValueError, match="longitude and latitude"):
        export.write_geojson(tmp_path / "regions.geojson", result, like=tmp_path / "disc.tif")
