"""`ddcore annotate`: a window in which to mark an image and save its labels."""

from __future__ import annotations

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import export, read_image
from .._drawing import paint_masked, to_display
from .._pixels import prepare_pixels
from .batch import configure_decoders
from .marking import add_marking_arguments, load_markers, make_canvas, write_mask
from .outputs import check_outputs

if TYPE_CHECKING:
    from .._annotation.editor import Editor

SUMMARY = "Open a window in which to cut objects out of an image with strokes, clicks or a box."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_marking_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="where to save (default: beside the image)"
    )


def run(arguments: argparse.Namespace) -> int:
    from .._annotation.editor import Editor
    from .._annotation.window import Window, open_figure

    configure_decoders()
    image = read_image(arguments.image)
    figure = open_figure(f"ddcore annotate: {arguments.image.name!r}")
    files = _Files(arguments)
    start = load_markers(arguments, files.start, image.shape[:2])
    editor = Editor(make_canvas(arguments, image), start)
    window = Window(figure, _display(image), editor, lambda: files.save(editor))
    try:
        window.run()
    finally:
        if editor.unsaved and not window.discarded:
            kept = files.rescue(editor)
            print(f"ddcore: kept unsaved work; to go on, add --markers {kept}", file=sys.stderr)
    return 0


class _Files:
    """Where the work on one image is kept."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from .._annotation.markers import was_saved_here

        self._image: Path = arguments.image
        self._folder: Path = arguments.output or self._image.parent
        suffix = export.labels_suffix(np.zeros(1), like=self._image)
        self._markers, self._labels, self._mask = (
            self._folder / f"{self._image.stem}{ending}"
            for ending in (".markers.png", f".labels{suffix}", ".mask.png")
        )
        self.start: Path | None = arguments.markers
        """The markers to begin with."""
        check_outputs([arguments.image, arguments.markers], [self._labels, self._mask])
        if self._markers.exists() and was_saved_here(self._markers):
            self.start = self.start or self._markers
            return
        for path in (self._markers, self._labels, self._mask):
            if path.exists():
                hint = ", and start from it with --markers" * (path == self._markers)
                raise ValueError(
                    f"saving would replace {path}, which annotate did not write; "
                    f"choose another folder with -o{hint}"
                )

    def save(self, editor: Editor) -> str:
        from .._annotation.markers import write_markers

        # The markers go first: they are the work, and the rest can be made from them again.
        write_markers(self._markers, editor.markers)
        written = [self._markers]
        if (labels := editor.answer()) is not None:
            export.write_labels(self._labels, labels, like=self._image)
            write_mask(self._mask, labels)
            written += [self._labels, self._mask]
        else:
            self._labels.unlink(missing_ok=True)
            self._mask.unlink(missing_ok=True)
        editor.mark_saved()
        print("saved", *written, flush=True)
        names = ", ".join(path.name for path in written).encode(errors="replace").decode()
        return f"Saved {names}" + "; there is no answer yet" * (labels is None)

    def rescue(self, editor: Editor) -> Path:
        """Writes the markers under a new name; among the temporary files, if it must."""
        from .._annotation.markers import write_markers

        names = (f"{self._image.stem}.unsaved-{n}.markers.png" for n in itertools.count(1))
        path = next(self._folder / name for name in names if not (self._folder / name).exists())
        try:
            write_markers(path, editor.markers)
        except OSError:
            path = Path(tempfile.mkdtemp(prefix="ddcore-"), "unsaved.markers.png")
            write_markers(path, editor.markers)
        return path


def _display(image: NDArray[Any]) -> NDArray[np.uint8]:
    pixels, valid = prepare_pixels(image, channel_axis=2)
    picture = to_display(pixels.values, valid)
    if valid is not None:
        paint_masked(picture, valid, max(1, max(valid.shape) // 800))
    return picture
