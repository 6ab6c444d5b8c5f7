"""The most probable segmentation of an image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ._checks import check_text
from ._options import (
    ModelOptions,
    check_inputs,
    draw_seed,
    shows_model_options,
)
from ._progress import progress_callback
from ._segmentation import Segmentation

if TYPE_CHECKING:
    from typing_extensions import Unpack


@shows_model_options
def segment(
    image: ArrayLike,
    *,
    effort: str = "default",
    rng: Any = 0,
    progress: bool | Callable[[float], None] = False,
    **options: Unpack[ModelOptions],
) -> Segmentation:
    """Partition an image into connected regions, each explained by one of several models.

    Parameters
    ----------
    image : array_like
        Grey (2-D), or with channels (3-D), of any real type; or a PIL image. It is
        never changed. A masked array's pixel is masked if any of its bands is.
    effort : {"fast", "default", "thorough"}
        How long to search.
    rng : optional
        Whatever `numpy.random.default_rng` takes. The default makes results repeat.
    progress : bool or callable
        True shows a bar. A function is called with the share done, from 0 to 1.
    scale : float
        The level of detail: larger is coarser.
    region_size : float, optional
        The typical width of a region in pixels. Without it, detail is relative to
        the size of the image.
    mask : (H, W) array of bool, optional
        True where pixels count. The others may hold anything, and get label 0.
    channel_axis : int or None
        The axis of a 3-D image that holds its channels. None means grey.
    rgb : bool, optional
        Three channels are taken for RGB unless this is False.
    data_range : (low, high), optional
        The values of black and white. By default they are estimated from the image.
    standardize : bool, optional
        True gives each band the same spread, for bands of unlike units; they are then not
        RGB. Tables keep the image's own units. By default all bands share one scale, with
        a warning if that silences half of them.
    cues : {"auto", "learned", "classic"}
        Where edges and features come from.
    models : list of str, optional
        A subset of "gaussian", "histogram", "texture", "shading" and "mixture".
    prior : Prior, optional
        Costs to use in place of the fitted ones.
    edges : (H, W) array, optional
        Your own boundary strengths, from 0 to 1. A map that exceeds 1 is scaled to fit.
    features : (H, W) or (H, W, D) array, optional
        Your own features, alike within a region.
    atoms : (H, W) array of int, optional
        Your own superpixels. Each connected piece of one value, 0 too, is an atom.
    workers : int, optional
        The number of threads, by default the cores available. It never changes a result.

    Returns
    -------
    Segmentation

    References
    ----------
    Z. Tu and S.-C. Zhu, "Image segmentation by data-driven Markov chain Monte Carlo",
    IEEE Transactions on Pattern Analysis and Machine Intelligence, 2002.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((64, 64))
    >>> image[:, 32:] = 1
    >>> segment(image).regions["area"].tolist()
    [2048, 2048]
    """
    effort, seed = check_text("effort", effort), draw_seed(rng)
    with progress_callback(progress) as callback:
        inputs = check_inputs(image, **options)
        posterior = inputs.posterior(exact=False)
        result = posterior.segment(effort, seed, callback)
    if inputs.scaling:
        # With the core's memory freed first, the copy of the pixels does not add to the peak.
        del posterior
        return Segmentation(result, inputs.pixels.snapshot())
    return Segmentation(
        result, replace(inputs.pixels, values=posterior.take_pixels(), borrowed=False)
    )
