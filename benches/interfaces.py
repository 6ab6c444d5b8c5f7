"""One photograph through Python, the command line and Rust, and at other sizes."""

import subprocess
import sys
import tempfile

import cv2
import numpy as np

import ddcore
from benches import peers
from benches.report import table, timed

CALLS = 20


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def median_ms(function, *arguments, calls=CALLS):
    return np.median([timed(function, *arguments)[1] for _ in range(calls)])


def interfaces(shared):
    folder = shared / "data" / "bsds500" / "val" / "images"
    paths = sorted(folder.glob("*.jpg"))
    image = ddcore.read_image(paths[0])

    def command(inputs):
        with tempfile.TemporaryDirectory() as out:
            output(sys.executable, "-m", "ddcore", "segment", inputs, "-o", out)

    rust = output("cargo", "run", "--release", "--example", "segment", "--", paths[0], str(CALLS))
    peer = median_ms(peers.opencv_graph, peers.to_bgr(image))
    times = {
        "Python, array to labels": median_ms(ddcore.segment, image),
        "Rust, array to labels": float(rust.splitlines()[-1].split()[0]),
        "command line, one file to two, with start-up": median_ms(command, paths[0], calls=5),
        "command line, for each file of a folder of 100": timed(command, folder)[1] / len(paths),
    }
    rows = [[name, f"{ms:.1f}", f"{ms / peer:.2f}"] for name, ms in times.items()]
    table("`segment` through each interface", ["", "ms", "÷ graph (in memory)"], rows)

    rows = []
    for size in ((64, 64), (160, 240), (1150, 1730)):
        resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        ours, theirs = (
            median_ms(each, resized, calls=5) for each in (ddcore.segment, peers.opencv_graph)
        )
        rows.append(["{} x {}".format(*size), f"{ours:.1f}", f"{ours / theirs:.2f}"])
    table("`segment` at other sizes", ["pixels", "ms", "÷ graph"], rows)
