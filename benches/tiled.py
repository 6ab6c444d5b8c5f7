"""`segment_tiled` on a cluster of worker processes: memory, time, seams, and agreement."""

import tempfile
from pathlib import Path

import cv2
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import ddcore
from benches import data
from benches.report import status_bytes, table, timed
from ddcore import _core
from ddcore._options import check_inputs

SIDES = (6325, 20000)  # 40 and 400 megapixels.
# The enlargement of the photographs, and the size of region that suits it.
SETTINGS = ((1, 100), (4, 400))
CHUNK = 2048


def mosaic(shared, side, zoom):
    """The photographs side by side without end, turned so that no border runs along a seam."""
    squares = [image[:321, :321] for image in data.validation(shared)[0]]
    sheet = np.vstack([np.hstack(squares[start : start + 10]) for start in range(0, 100, 10)])

    def block(block_info):
        (top, bottom), (left, right), _ = block_info[None]["array-location"]
        places = np.arange(left, right) + 1j * np.arange(top, bottom)[:, None]
        places *= np.exp(0.4j) / zoom
        x, y = ((part % len(sheet)).astype(np.float32) for part in (places.real, places.imag))
        return cv2.remap(sheet, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    chunks = da.empty((side, side, 3), chunks=(CHUNK, CHUNK, 3)).chunks
    return da.map_blocks(block, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))


def seam_ratio(labels, region_size):
    """How often neighbours differ across seams, over how often they do elsewhere."""
    options = check_inputs(np.zeros((1, 1, 3)), channel_axis=2, region_size=region_size).options
    cuts = _core.plan_tiles((*labels.shape, 3), options, None)[1]
    lines = da.compute(*[(da.diff(labels, axis=axis) != 0).mean(1 - axis) for axis in (0, 1)])
    on = [
        np.isin(np.arange(1, len(line) + 1), axis) for line, axis in zip(lines, cuts, strict=True)
    ]
    lines, on = np.concatenate(lines), np.concatenate(on)
    return lines[on].mean() / lines[~on].mean()


def measure(image, region_size, folder):
    """Labels, milliseconds from Zarr to Zarr, and the highest peak of any worker in bytes."""
    image.to_zarr(folder / "image")
    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "memory_limit": None}
    with (
        LocalCluster(**layout, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):

        def job():
            labels = ddcore.segment_tiled(da.from_zarr(folder / "image"), region_size=region_size)
            labels.to_zarr(folder / "labels")

        _, ms = timed(job)
        peak = max(client.run(status_bytes, "VmHWM").values())
    return da.from_zarr(folder / "labels"), ms, peak


def larger_than_memory(shared, brief=False):
    rows = []
    for zoom, region_size in SETTINGS:
        for side in SIDES:
            with tempfile.TemporaryDirectory() as folder:
                image = mosaic(shared, side, zoom)
                labels, ms, peak = measure(image, region_size, Path(folder))
                row = [region_size, f"{side**2 / 1e6:.0f}", f"{ms / 1e3:.1f}"]
                row += [f"{1e6 * ms / side**2:.0f}", f"{peak / 1e9:.2f}"]
                row.append(f"{seam_ratio(labels, region_size):.2f}")
                rows.append(
                    row + agreement(image, labels, region_size, side == SIDES[0] and not brief)
                )
    header = ["region_size", "MP", "s", "ns a pixel", "GB a worker", "boundaries on ÷ off seams"]
    header += ["VI to untiled", "untiled, another seed", "untiled, 5 pixels cropped"]
    table("Tiled, from Zarr to Zarr, on two worker processes", header, rows)


def agreement(image, labels, region_size, fits):
    if not fits:
        return [""] * 3
    image = image.compute()
    whole = ddcore.segment(image, region_size=region_size).labels
    pairs = [
        (whole, labels.compute()),
        (whole, ddcore.segment(image, region_size=region_size, rng=1).labels),
        (whole[5:, 5:], ddcore.segment(image[5:, 5:], region_size=region_size).labels),
    ]
    return [f"{ddcore.metrics.variation_of_information(*pair):.2f}" for pair in pairs]
