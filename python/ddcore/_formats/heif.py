"""HEIC, the format of iPhones' photographs, by way of libheif."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import needs_extra
from .._files import FilePath
from .._pixels import check_size
from .decoded import split_alpha

with needs_extra("heic", "HEIC"):
    import pi_heif


def read_heif(path: FilePath) -> NDArray[Any]:
    """The primary image, which libheif has already turned upright."""
    with open(path, "rb") as file:
        picture = pi_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_size(*picture.size[::-1])
    return split_alpha(np.atleast_3d(np.asarray(picture)))
