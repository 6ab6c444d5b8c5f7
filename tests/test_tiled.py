"""`segment_tiled` and `ddcore tiled`."""

import os
import signal
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data
from skimage.measure import label

import ddcore
from ddcore._tiled import jogs
from ddcore.metrics import variation_of_information
from helpers import assert_partition, listing

OPTIONS = {"region_size": 100, "tile_size": 256}


def tiled(image, **options):
    return ddcore.segment_tiled(image, **OPTIONS | options).compute()


@pytest.fixture(scope="module")
def scene():
    """A ring, its hole, a disc and a ground on 2 x 3 tiles. The ring leaves a tile and returns."""
    rows, columns = np.mgrid[:448, :672]
    radius = np.hypot(rows - 210, columns - 240)
    truth = np.select(
        [radius < 90, radius < 170, np.hypot(rows - 330, columns - 560) < 70], [1, 2, 3]
    )
    means = np.array([[40, 60, 190], [220, 200, 50], [130, 30, 40], [60, 180, 90]])
    return np.rint(np.random.default_rng(0).normal(means[truth], 4)).astype(np.uint8), truth + 1


@pytest.fixture(scope="module")
def labels(scene):
    return tiled(scene[0])


@pytest.mark.parametrize("rng", range(3))
@pytest.mark.parametrize("cues", ["learned", "classic"])
def test_regions_cross_seams(scene, cues, rng):
    found = tiled(scene[0], cues=cues, rng=rng)
    assert_partition(found)
    assert found.max() == 4
    assert variation_of_information(found, scene[1]) < 0.05


@pytest.mark.parametrize(("step", "count"), [(0, 1), (30, 2)])
def test_a_seam_is_a_boundary_only_if_the_image_has_one_there(step, count):
    image = np.random.default_rng(0).normal(100, 5, (200, 512))
    image[:, 256:] += step
    found = tiled(image.astype(np.uint8))
    assert found.max() == count
    assert (found[:, :254] == 1).all()
    assert (found[:, 258:] == count).all()


@given(st.integers(0, 999))
def test_smoothing_steps_keeps_a_partition(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 4, (2, 2, 20, 20)).repeat(rng.integers(2, 9), 2).repeat(7, 3)
    tiles = np.roll(cells, rng.integers(9, size=2), (2, 3))[..., :40, :80].repeat(2, 2)
    whole = label(np.block([list(row) for row in tiles]), connectivity=1).astype(np.int32)
    valid, before = whole > 0, whole.copy()
    jogs.smooth(whole[:80, :80], [None, before[80, :80], None, before[:80, 80]])
    jogs.smooth(whole[:80, 80:], [None, before[80, 80:], before[:80, 79], None])
    jogs.smooth(whole[80:, :80], [before[79, :80], None, None, before[80:, 80]])
    jogs.smooth(whole[80:, 80:], [before[79, 80:], None, before[80:, 79], None])
    assert_partition(whole, valid)


def test_a_step_on_a_seam_becomes_a_ramp():
    tile, beyond = np.ones((30, 30), np.int32), np.repeat([1, 2], [10, 20])
    tile[18:] = 2
    jogs.smooth(tile, [None, None, beyond, None])
    assert (tile == 1).sum(axis=0)[:5].tolist() == [11, 13, 15, 17, 18]


def test_tiles_share_one_scaling():
    """Alone, the right tile would stretch its faint step to full contrast."""
    image = np.zeros((200, 1024), np.float32)
    image[:, :300], image[:, 800:] = 1000, 0.01
    assert ddcore.segment(image[:, 512:], region_size=100).n_regions == 2
    assert tiled(image).max() == ddcore.segment(image, region_size=100).n_regions == 2


def test_a_photograph_comes_out_much_as_it_does_whole():
    image = data.astronaut()
    found, whole = tiled(image), ddcore.segment(image, region_size=100).labels
    assert_partition(found)
    assert variation_of_information(found, whole) < 0.8
    on_seams = np.mean([found[255] != found[256], found[:, 255] != found[:, 256]])
    assert on_seams < 2 * np.mean(found[1:] != found[:-1])


def test_the_result_is_lazy_and_chunked_like_the_image():
    def refuse(block):
        raise AssertionError("read too early")

    image = da.zeros((900, 700, 3), chunks=(400, 300, 1)).map_blocks(
        refuse, meta=np.empty((0, 0, 0))
    )
    result = ddcore.segment_tiled(image, **OPTIONS)
    assert (result.chunks, result.dtype) == (image.chunks[:2], np.int32)


@pytest.mark.parametrize(
    "store",
    [
        lambda image: (da.from_array(image, chunks=(100, 333, 1)), {}),
        lambda image: (da.from_array(image, chunks=200).persist(), {"workers": 2}),
        lambda image: (zarr.array(image.transpose(2, 0, 1).copy()), {"channel_axis": 0}),
        lambda image: (xarray.DataArray(image.transpose(2, 0, 1)), {"channel_axis": 0}),
        lambda image: (xarray.DataArray(image).chunk(300), {}),
        lambda image: (da.from_array(image) / 255, {}),
        lambda image: (image.astype(">i8") * 257, {}),
    ],
)
def test_storage_does_not_matter(scene, labels, store):
    image, options = store(scene[0])
    assert_array_equal(tiled(image, **options), labels)


def test_a_memory_map_is_not_loaded(tmp_path):
    image = np.memmap(tmp_path / "image", np.uint8, "w+", shape=(100, 400))
    result = ddcore.segment_tiled(image, **OPTIONS)
    image[:, 150:] = 200
    assert result.max().compute() == 2


def test_a_palette_is_applied(scene):
    image = Image.fromarray(scene[0][:200, :300]).quantize(64)
    assert_array_equal(tiled(image), tiled(np.asarray(image.convert("RGB"))))


def test_a_data_range_past_float32(scene):
    image = scene[0][:200, :300] * 2.0**600
    assert tiled(image, data_range=(0, 255 * 2.0**600)).max() == 3


def test_the_labels_of_a_store_come_in_modest_chunks():
    store = zarr.zeros((12_000, 12_000), chunks=(500, 500), dtype="u1")
    rows, columns = ddcore.segment_tiled(store, region_size=100).chunksize
    assert rows * columns <= 2**24
    assert rows % 500 == columns % 500 == 0


def test_the_graph_grows_with_the_tiles_and_no_faster():
    def size(side):
        return len(ddcore.segment_tiled(da.zeros((side, side), chunks=256), **OPTIONS).dask)

    assert size(16 * 256) < 5 * size(8 * 256)


@pytest.mark.parametrize("chunks", [256, 410])
def test_the_image_is_never_held_whole(chunks):
    image = da.from_zarr(zarr.zeros((80 * 256, 64), chunks=(300, 64), dtype="u1")).rechunk(chunks)
    held = []

    def measure(key, result, graph, state, worker):
        blocks = [value for value in state["cache"].values() if isinstance(value, np.ndarray)]
        held.append(sum(block.nbytes for block in blocks if block.dtype == np.uint8))

    with Callback(posttask=measure):
        ddcore.segment_tiled(image, nodata=0, **OPTIONS).max().compute(scheduler="sync")
    assert max(held) < image.nbytes / 2


def test_grey_stored_as_rgb_is_grey(scene):
    grey = scene[0][..., 0]
    assert_array_equal(tiled(np.dstack([grey] * 3)), tiled(grey))


def test_masks_in_any_form_hide_their_values(scene):
    valid = np.ones(scene[1].shape, bool)
    valid[:, 400:] = valid[100] = False
    valid[300:310, 600:620] = True
    image = scene[0].astype(np.float32)
    found = tiled(image, mask=da.from_array(valid, chunks=150))
    assert_partition(found, valid)
    image[~valid] = np.nan
    assert_array_equal(tiled(image, nodata=np.nan), found)
    image[100, :, 1:] = 7
    assert_array_equal(tiled(image, nodata=np.nan), found)
    assert_array_equal(tiled(da.ma.masked_invalid(da.from_array(image, chunks=170))), found)
    image[~valid] = -9999
    assert_array_equal(tiled(np.ma.masked_equal(image, -9999)), found)


def test_unmasked_nan_is_located():
    image = np.zeros((300, 600))
    image[290, 400] = np.nan
    with pytest.raises(ValueError, match=r"row 290, column 400.*nodata="):
        tiled(image)


@settings(max_examples=15)
@given(
    shape=st.tuples(*[st.sampled_from([1, 2, 97, 200, 391])] * 2, st.sampled_from([1, 3, 5])),
    dtype=st.sampled_from(["?", "u1", "i2", "f8"]),
    share=st.sampled_from([0.0, 0.01, 0.6, 1.0]),
    region_size=st.sampled_from([30, 100, 170]),
)
def test_any_input_gives_a_partition(shape, dtype, share, region_size):
    rng = np.random.default_rng(0)
    coarse = rng.integers(0, 100, (10, 10, shape[2])).repeat(40, 0).repeat(40, 1)
    image, valid = coarse[: shape[0], : shape[1]].astype(dtype), rng.random(shape[:2]) < share
    found = tiled(image, mask=valid, channel_axis=2, region_size=region_size, tile_size=1)
    assert_partition(found, valid)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (da.zeros((0, 9)), {}, "empty"),
        (da.zeros((3, 400, 400)), {}, "channel_axis"),
        (da.zeros((4, 9, 9, 3)), {}, "volume"),
        (da.zeros((9, 9), dtype=complex), {}, "complex"),
        (zarr.group(), {}, "group of arrays"),
        (zarr.zeros((10**8, 10**8), chunks=(1000, 1000)), {}, "tiles .* over the limit"),
        ("scan.zarr", {}, "open_image"),
        (da.zeros((9, 9)), {"mask": np.ones((9, 8), bool)}, "mask has shape"),
        (da.zeros((9, 9)), {"region_size": None}, "region_size"),
        (da.zeros((9, 9)), {"region_size": 1e4}, "region_size"),
        (da.zeros((9, 9)), {"effort": "most"}, "effort"),
        (da.zeros((9, 9)), {"tile_size": 0}, "tile_size"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ddcore.segment_tiled(image, **OPTIONS | options)


def test_a_cluster_survives_the_death_of_a_worker(scene, labels, tmp_path):
    reads, death = tmp_path / "reads", tmp_path / "death"
    reads.mkdir()

    def read(block, block_id=None):
        """Kills its worker when the last block is read again, which is after the survey."""
        seen = reads / str(block_id)
        if block_id == (1, 2, 0) and seen.exists() and not death.exists():
            death.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        seen.touch()
        return block

    zarr.save_array(str(tmp_path / "image.zarr"), scene[0])
    image = da.from_zarr(str(tmp_path / "image.zarr"), chunks=(224, 224, 3))
    result = ddcore.segment_tiled(image.map_blocks(read, meta=image._meta), **OPTIONS)
    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(**layout, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        workers = client.run(os.getpid).values()
        result.to_zarr(str(tmp_path / "labels.zarr"))
    assert int(death.read_text()) in workers
    assert_array_equal(zarr.open(str(tmp_path / "labels.zarr"))[:], labels)


def test_the_command_writes_zarr(command, scene, labels):
    zarr.save_array("scan.zarr", scene[0])
    line = "tiled scan.zarr -o out/labels.zarr --region-size 100 --tile-size 256"
    assert command(line) == (0, f"4 regions in {Path('out/labels.zarr')}\n", "")
    assert_array_equal(zarr.open("out/labels.zarr")[:], labels)
    assert os.listdir("out") == ["labels.zarr"]


def test_the_command_reads_a_plane_of_sharded_ome_zarr(command, scene, labels):
    planes = scene[0].transpose(2, 0, 1)[None, :, None]
    zarr.create_array(
        "scan.zarr", data=planes, chunks=(1, 1, 1, 64, 64), shards=(1, 1, 1, 256, 256)
    )
    line = "tiled scan.zarr -o labels.zarr --region-size 100 --tile-size 256 --channel-axis 0"
    assert command(line)[0] == 0
    assert_array_equal(zarr.open("labels.zarr")[:], labels)


def test_the_command_names_a_damaged_input(command):
    zarr.save_array("scan.zarr", np.ones((40, 40)))
    Path("scan.zarr/c/0/0").write_bytes(b"damaged")
    status, _, error = command("tiled scan.zarr -o new.zarr --region-size 50")
    assert (status, os.listdir()) == (2, ["scan.zarr"])
    assert error.startswith("ddcore: cannot read scan.zarr")


def test_ctrl_c_stops_the_tiles_under_way(command, monkeypatch):
    work, finished = ddcore._core.segment_tile, []

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
        try:
            finished.append(work(*arguments))
        finally:
            finished.append("ended")

    monkeypatch.setattr(ddcore._core, "segment_tile", interrupted)
    # One tile, with far more work than fits between two looks at the signals.
    zarr.save_array("scan.zarr", np.random.default_rng(0).random((800, 800)))
    # A shell starts background jobs with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, _, error = command("tiled scan.zarr -o new.zarr --region-size 50")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (status, error, finished) == (130, "ddcore: interrupted\n", ["ended"])
    assert os.listdir() == ["scan.zarr"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan.zarr/0 -o new.zarr", "--region-size is required"),
        ("scan.zarr/0 -o scan.zarr/0 --region-size 50", "exists"),
        (
            "scan.zarr -o new.zarr --region-size 50",
            "it is a group; add the name of an array: ['0']",
        ),
        ("absent.zarr -o new.zarr --region-size 50", "cannot read absent.zarr"),
        ("scan.zarr/0 -o new.zarr --region-size 50", "NaN"),
    ],
)
def test_a_failed_command_leaves_nothing(command, line, message):
    zarr.save_group("scan.zarr", **{"0": np.full((40, 40), np.nan)})
    before = listing(".")
    status, _, error = command(f"tiled {line}")
    assert (status, os.listdir(), listing(".")) == (2, ["scan.zarr"], before)
    assert message in error
