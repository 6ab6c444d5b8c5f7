"""Minimising smooth functions. It needs the `fit` extra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._extras import needs_extra


def minimise(
    purpose: str,
    loss: Callable[[NDArray[np.float64]], tuple[float, NDArray[Any]]],
    start: NDArray[np.float64],
    bounds: list[tuple[float, float]] | None = None,
    **options: float,
) -> NDArray[np.float64]:
    """Where `loss`, which gives a value and its gradient, is least. `options` are L-BFGS-B's."""
    with needs_extra("fit", purpose):
        from scipy.optimize import minimize
        from threadpoolctl import threadpool_limits

    # Its products are tiny, so threads would only spin: for eight times the work's own time.
    with threadpool_limits(1):
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)
