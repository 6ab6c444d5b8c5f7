"""Many segmentations of an image, and how sure each boundary is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ._checks import check_count, check_text
from ._ensemble import Ensemble
from ._options import ModelOptions, check_inputs, draw_seed, shows_model_options
from ._progress import progress_callback

if TYPE_CHECKING:
    from typing_extensions import Unpack


@shows_model_options
def explore(
    image: ArrayLike,
    k: int = 5,
    *,
    chains: int | None = None,
    draws: int | None = None,
    effort: str = "default",
    rng: Any = 0,
    progress: bool | Callable[[float], None] = False,
    **options: Unpack[ModelOptions],
) -> Ensemble:
    """Sample an image's segmentations, for distinct alternatives and for probabilities.

    Parameters
    ----------
    image : array_like
        As for `segment`.
    k : int
        The most alternatives to return. A plain image may have fewer.
    chains : int, optional
        The number of independent chains, each over the whole ladder of scales.
    draws : int, optional
        The number of draws kept from each rung of each chain.
    effort : {"fast", "default", "thorough"}
        How long to sample. It sets `chains` and `draws` where they are not given.
    rng : optional
        Whatever `numpy.random.default_rng` takes. The default makes results repeat.
    progress : bool or callable
        True shows a bar. A function is called with the share done, from 0 to 1.
    **options
        The other options of `segment`. The whole ladder moves with `scale`.

    Returns
    -------
    Ensemble

    Notes
    -----
    At one scale, draws differ only in trifles, whereas people disagree mostly about the
    level of detail. So the ensemble is an equal mixture of posteriors on a ladder of
    scales, tempered and sampled by replica exchange. The probabilities are calibrated
    against how often people draw a boundary in photographs.

    References
    ----------
    Z. Tu and S.-C. Zhu, "Image segmentation by data-driven Markov chain Monte Carlo",
    IEEE Transactions on Pattern Analysis and Machine Intelligence, 2002.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((64, 64))
    >>> image[:, 32:] = 1
    >>> ensemble = explore(image, k=3)
    >>> ensemble.consensus.n_regions
    2
    >>> ensemble.separation((10, 5), (10, 60)) > ensemble.separation((10, 5), (50, 5))
    True
    """
    effort, k, seed = check_text("effort", effort), check_count("k", k), draw_seed(rng)
    chains = None if chains is None else check_count("chains", chains)
    draws = None if draws is None else check_count("draws", draws)
    with progress_callback(progress) as callback:
        inputs = check_inputs(image, **options).snapshot()
        posterior = inputs.posterior(exact=False)
        result = posterior.explore(effort, k, chains, draws, seed, callback)
    return Ensemble(result, inputs, posterior)
