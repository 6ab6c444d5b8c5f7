"""Files open as a viewer shows them."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from ddcore import read_image

BANDS = np.arange(12 * 16 * 6, dtype=np.uint16).reshape(12, 16, 6) * 50
RGB = (BANDS[..., :3] % 251).astype(np.uint8)


@pytest.fixture
def formats(shared):
    return shared / "data" / "formats"


@pytest.fixture
def through_tiff(tmp_path):
    def write_and_read(data, **options):
        tifffile.imwrite(tmp_path / "image.tif", data, **options)
        return read_image(tmp_path / "image.tif")

    return write_and_read


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def test_every_png_matches_libpng(formats):
    paths = sorted((formats / "pngsuite").glob("*.png"))
    assert paths
    for path in paths:
        expected = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        hidden = np.zeros(expected.shape[:2], bool)
        if expected.shape[2] in (2, 4):
            expected, hidden = expected[..., :-1], expected[..., -1] == 0
        image = read_image(path)
        assert image.dtype == (np.uint16 if path.stem.endswith("16") else np.uint8), path
        assert image.ndim == (2 if path.stem[-3] in "ga" and path.stem[-4] in "04" else 3), path
        assert np.ma.isMaskedArray(image) == hidden.any(), path
        assert_array_equal(np.atleast_3d(np.asarray(image)), expected, str(path))
        assert_array_equal(np.atleast_3d(np.ma.getmaskarray(image))[..., 0], hidden, str(path))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_come_upright(formats, orientation):
    path = formats / "exif" / f"Landscape_{orientation}.jpg"
    with Image.open(path) as stored:
        assert np.array_equal(read_image(path), np.asarray(ImageOps.exif_transpose(stored)))


def test_one_picture_in_many_formats(formats):
    folder = formats / "mixed"
    reference = read_image(folder / "hopper.png")
    for name in ("hopper.bmp", "hopper.jpg", "hopper.tif", "hopper.webp", "hopper_bigtiff.tif"):
        assert difference(read_image(folder / name), reference) < 6, name
    assert difference(read_image(folder / "hopper_gray.jpg"), reference @ [0.3, 0.59, 0.11]) < 6
    inks, lights = (read_image(folder / f"pil_sample_{kind}.jpg") for kind in ("cmyk", "rgb"))
    assert difference(inks, lights) < 25
    for name in ("16bit.MM.cropped.tif", "16bit.deflate.tif"):
        with Image.open(folder / name) as picture:
            expected = np.asarray(picture).astype(np.uint16)
        assert_array_equal(read_image(folder / name), expected, strict=True)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (BANDS, {"planarconfig": "contig", "compression": "lzw"}),
        (BANDS, {"planarconfig": "contig", "byteorder": ">", "tile": (16, 16)}),
        (BANDS, {}),
        (BANDS.transpose(2, 0, 1), {"planarconfig": "separate"}),
        (BANDS.transpose(2, 0, 1), {"imagej": True, "metadata": {"axes": "CYX"}}),
        (BANDS.transpose(2, 0, 1), {"metadata": None}),
    ],
)
def test_multiband_tiff(through_tiff, data, options):
    assert_array_equal(through_tiff(data, photometric="minisblack", **options), BANDS, strict=True)


def test_a_fourth_band_is_alpha_only_if_the_file_says_so(through_tiff):
    data = BANDS[..., :4].copy()
    data[:3, :, 3] = 0
    bands = through_tiff(data, photometric="rgb", extrasamples=["unspecified"])
    assert type(bands) is np.ndarray
    assert_array_equal(bands, data)
    masked = through_tiff(data, photometric="rgb", extrasamples=["unassalpha"])
    assert masked.shape == (12, 16, 3)
    assert_array_equal(masked.mask[..., 0], data[..., 3] == 0)


def test_tiff_colour_spaces(through_tiff):
    grey = RGB[..., 0]
    assert_array_equal(through_tiff(grey, photometric="miniswhite"), 255 - grey)
    assert_array_equal(through_tiff(grey > 99, photometric="miniswhite"), 255 * (grey <= 99))
    palette = np.random.default_rng(0).integers(256, size=(3, 256), dtype=np.uint16)
    assert_array_equal(through_tiff(grey, colormap=palette * 257), palette.T[grey])
    inks = np.dstack([255 - RGB, np.zeros_like(grey)])
    assert_array_equal(through_tiff(inks, photometric="separated"), RGB)
    flat = np.full((16, 16, 3), (200, 40, 90), np.uint8)
    assert difference(through_tiff(flat, compression="jpeg"), flat) < 3


def test_tiff_orientation(through_tiff):
    turned = {"extratags": [(274, "H", 1, 6, True)]}
    assert_array_equal(through_tiff(RGB, **turned), np.rot90(RGB, -1))
    inks = np.dstack([255 - RGB, np.zeros((12, 16), np.uint8)])
    assert_array_equal(through_tiff(inks, photometric="separated", **turned), np.rot90(RGB, -1))


@pytest.mark.parametrize(
    ("dtype", "nodata", "one_band_hides"),
    [("uint8", 0, False), ("int16", -9999, True), ("float32", -3.4e38, True), ("f8", np.nan, True)],
)
def test_nodata_is_masked(through_tiff, dtype, nodata, one_band_hides):
    data = np.ones((6, 7, 3), dtype)
    data[0] = data[1, :, 2] = nodata
    image = through_tiff(data, photometric="rgb", extratags=[(42113, "s", 0, str(nodata), True)])
    assert image.mask.all(axis=(1, 2)).tolist() == [True, one_band_hides] + [False] * 4


def test_a_geotiffs_own_mask(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    path, valid = tmp_path / "masked.tif", RGB[..., 0] > 50
    profile = {"height": 12, "width": 16, "count": 3, "transform": rasterio.Affine.scale(2)}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(path, "w", dtype="uint8", **profile) as file,
    ):
        file.write(RGB.transpose(2, 0, 1))
        file.write_mask(valid)
        file.build_overviews([2])
    assert_array_equal(read_image(path).mask[..., 0], ~valid)


def test_a_volume_is_refused(through_tiff):
    with pytest.raises(ValueError, match="volume"):
        through_tiff(np.zeros((5, 8, 8), np.uint8), imagej=True, metadata={"axes": "ZYX"})


def test_a_huge_file_is_refused_before_it_is_decoded(tmp_path):
    path = tmp_path / "huge.tif"
    tifffile.imwrite(path, RGB[..., 0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages.first.tags[name].overwrite(2**20, dtype="I")
    with pytest.raises(ValueError, match="over the limit"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".webp"])
@pytest.mark.parametrize("share", [0, 0.02, 0.7])
def test_a_damaged_file_is_named_on_one_line(tmp_path, image, suffix, share):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(image).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"\Acannot read .*cut\{suffix}: .+\Z"):
        read_image(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        read_image(tmp_path / "absent.png")


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_damaged_exif_does_not_hide_the_picture(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"a{suffix}", exif=b"Exif\0\0not tags", lossless=True)
    assert_array_equal(read_image(tmp_path / f"a{suffix}"), RGB)


def test_alpha_need_not_be_the_last_band(through_tiff):
    data = BANDS[..., :5].copy()
    data[:3, :, 3] = 0
    image = through_tiff(data, photometric="rgb", extrasamples=["unassalpha", "unspecified"])
    assert_array_equal(image.data, data[..., [0, 1, 2, 4]])
    assert_array_equal(image.mask[..., 0], data[..., 3] == 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_of_many_strips_comes_upright(tmp_path, monkeypatch, orientation):
    monkeypatch.setattr("ddcore._blocks._BLOCK_SIZE", 250)
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as stored:
        assert_array_equal(read_image(tmp_path / "a.png"), ImageOps.exif_transpose(stored))


def test_heic_is_turned_once():
    pytest.importorskip("pi_heif")
    stored = np.zeros((48, 64, 3))
    stored[:24, :32], stored[24:] = (200, 40, 40), (40, 60, 200)
    image = read_image(Path(__file__).with_name("data") / "turned.heic")
    assert difference(image, np.rot90(stored, -1)) < 3


def test_a_raw_file_is_not_taken_for_its_thumbnail(through_tiff):
    with pytest.raises(ValueError, match="raw file"):
        through_tiff(RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0), True)])


def test_masks_and_nodata_beside_a_geotiff(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    path, valid, data = tmp_path / "a.tif", RGB[..., 0] > 50, BANDS[..., :3].copy()
    data[2, :, 0], data[5, :, 1], data[7, :, 2] = 1, 2, 1
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False),
        rasterio.open(path, "w", "GTiff", 16, 12, 3, None, rasterio.Affine.scale(2), "uint16") as f,
    ):
        f.write(data.transpose(2, 0, 1))
        f.write_mask(valid)
    band = '<PAMRasterBand band="{0}"><NoDataValue>{0}</NoDataValue></PAMRasterBand>'.format
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{band(1)}{band(2)}</PAMDataset>")
    valid[[2, 5]] = False
    assert_array_equal(read_image(path).mask[..., 0], ~valid)
