"""Fit the models' calibration offsets on patches whose model is known.

    python -m training.offsets

Rewrites the offsets in crates/ddcore/src/fitted.json. Rebuild the extension afterwards.
"""

import numpy as np
from scipy import optimize, special

from benches import data, patches
from ddcore._core import MODELS

PATCHES = 300
# Energies differ by hundreds of nats. Softened so, the fit seeks a wide margin between models.
SOFTNESS = 25.0
# Where patches leave an offset free, as for a model that does not compete by default, it is 0.
SHRINKAGE = 0.02


def fit(kind, rng):
    names = patches.MODELS[kind]
    columns = [MODELS.index(name) for name in names]
    truth = np.repeat(np.arange(len(names)), PATCHES)
    drawn = (patches.draw_patch(names[index], kind, rng) for index in truth)
    table = np.array([data.workbench(patch, workers=1)[0].model_energies() for patch in drawn])
    energies, factors = table[:, columns, 0], table[:, columns, 1]

    def loss(offsets):
        # Only differences matter, so the Gaussian's offset stays 0.
        scores = -(energies + factors * np.r_[0, offsets]) / SOFTNESS
        right = special.log_softmax(scores, axis=1)[np.arange(len(truth)), truth]
        return -right.mean() + SHRINKAGE * offsets @ offsets

    # A bonus would let a model win on flat regions, which every model explains alike. Shading has
    # the Gaussian as a special case, and a handicap would cut gentle slopes into terraces.
    bounds = [(0, 0 if name == "shading" else None) for name in names[1:]]
    offsets = np.zeros(len(MODELS))
    offsets[columns[1:]] = optimize.minimize(loss, np.zeros(len(bounds)), bounds=bounds).x
    right = (energies + factors * offsets[columns]).argmin(1) == truth
    print(
        kind,
        dict(zip(MODELS, offsets.round(3).tolist(), strict=True)),
        right.reshape(-1, PATCHES).mean(1),
    )
    return offsets.round(3).tolist()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    data.store_fitted({f"{kind}_offsets": fit(kind, rng) for kind in patches.MODELS})
