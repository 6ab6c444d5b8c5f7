"""A PNG encoder. Pillow tries every filter on every row, which takes longer than segmenting."""

from __future__ import annotations

import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_FILTER_UP = 2
_CHUNK_BYTES = 2**20


def encode_png(picture: NDArray[Any]) -> bytes:
    """The file of an (H, W) or (H, W, 1 to 4) array of uint8 or uint16."""
    from imagecodecs import deflate_encode, zlibng_encode

    height, width, channels = np.atleast_3d(picture).shape
    big_endian = np.ascontiguousarray(picture, picture.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    # Each row is stored as the number of its filter, then its difference from the row above.
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    # zlib-ng is the faster by far on labels and masks, and libdeflate on photographs.
    data: Any = filtered
    stream = zlibng_encode(data, level=2) if channels == 1 else deflate_encode(data, level=1)

    header = struct.pack(">IIBB3x", width, height, 8 * picture.itemsize, _COLOUR_TYPES[channels])
    parts = [stream[at : at + _CHUNK_BYTES] for at in range(0, len(stream), _CHUNK_BYTES)]
    chunks = [(b"IHDR", header), *((b"IDAT", part) for part in parts), (b"IEND", b"")]
    return b"".join([_SIGNATURE, *(_chunk(*chunk) for chunk in chunks)])


def _chunk(kind: bytes, data: Any) -> bytes:
    body = kind + bytes(data)
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
