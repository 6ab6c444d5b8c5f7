"""How a trained model reads images."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._checks import check_number, check_text
from .._options import Inputs, check_inputs
from .._pixels import check_range
from .._units import Units, to_float32

_PICTURE = 0
_OWN_UNITS = Units()


@dataclass(frozen=True)
class Reading:
    """How a labeller reads every image, so that all are described in the same terms."""

    channel_axis: int | None
    rgb: bool | None
    data_range: tuple[float, float] | None
    cues: str
    region_size: float | None
    bands: int | None = None
    """Once an image has been seen: `_PICTURE` for grey or RGB, and else the number of bands."""
    units: Units = _OWN_UNITS

    @classmethod
    def checked(
        cls,
        channel_axis: Any,
        rgb: Any,
        data_range: Any,
        cues: Any,
        region_size: Any,
        bands: Any = None,
        units: Any = _OWN_UNITS,
    ) -> Reading:
        """With plain Python values, as JSON needs them."""
        reading = cls(
            channel_axis.item() if isinstance(channel_axis, np.generic) else channel_axis,
            rgb.item() if isinstance(rgb, np.generic) else rgb,
            None if data_range is None else check_range(data_range),
            check_text("cues", cues),
            None if region_size is None else check_number("region_size", region_size),
            bands,
            Units(*map(float, units)),
        )
        # One pixel shows a bad option now, and not as the fault of the first image.
        trial = replace(reading, bands=None).inputs(np.zeros((1, 1), np.uint8), None, 1)
        _core.Scene(trial.image, trial.options)
        return reading

    def inputs(self, image: Any, mask: ArrayLike | None, workers: int | None) -> Inputs:
        options = {k: v for k, v in vars(self).items() if k not in ("bands", "units")}
        options["standardize"] = False
        inputs = check_inputs(image, mask=mask, workers=workers, **options)
        if self.bands not in (None, found := bands_of(inputs)):
            wanted, found_text = (
                f"of {n} bands" if n else "grey or RGB" for n in (self.bands, found)
            )
            raise ValueError(f"image is {found_text}, but this labeller's images are {wanted}")
        if self.bands in (None, _PICTURE) or inputs.pixels.units == self.units:
            return inputs
        # Bands are compared between images, so all take the units of the first.
        given = inputs.pixels.restore(inputs.pixels.values).astype(np.float64, copy=False)
        values = to_float32(given, *self.units)
        options["channel_axis"] = 2
        options["data_range"] = self.data_range and tuple(map(self.units.to_core, self.data_range))
        return check_inputs(values, mask=inputs.options["mask"], workers=workers, **options)

    def like(self, inputs: Inputs) -> Reading:
        """This reading, for images of the same kind as that one."""
        return replace(self, bands=bands_of(inputs), units=inputs.pixels.units)


def bands_of(inputs: Inputs) -> int:
    count = inputs.pixels.values.shape[2]
    return _PICTURE if count == 1 or inputs.options["rgb"] else count
