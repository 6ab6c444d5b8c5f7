"""Fit the calibration of boundary probability and separation to the annotators.

    python -m training.calibration SHARED classic|learned

Rewrites that entry of crates/ddcore/src/fitted.json. Rebuild the extension afterwards.
"""

import numpy as np

from benches import agreement, data
from ddcore._core import Workbench


def cases(shared, cues, draw):
    """The edges and the pairs of the fitting photographs, given `draw(bench)`."""
    rng, edges, pairs = np.random.default_rng(0), [], []
    for image, truths in data.fitting_photographs(shared, cues):
        bench, atoms = data.workbench(image, cues=cues)
        draws = draw(bench)
        edges.append(agreement.edge_cases(bench, atoms, draws, truths))
        # Most questions are about nearby pixels, but any distance must get a sound answer.
        for count, reach in ((2000, agreement.REACH), (200, 8), (400, 300)):
            pairs.append(
                agreement.pair_cases(
                    bench, draws, truths, *agreement.random_pairs(atoms.shape, count, rng, reach)
                )
            )
    return agreement.pooled(edges), agreement.pooled(pairs)


def sampled(bench):
    return bench.explore(Workbench.exploration("default"), 0)["draws"]


if __name__ == "__main__":
    parser = data.parser(__doc__)
    parser.add_argument("cues", choices=["classic", "learned"])
    arguments = parser.parse_args()
    boundary, pair = (
        agreement.fit_logistic(each).round(4).tolist()
        for each in cases(arguments.shared, arguments.cues, sampled)
    )
    entry = {f"{arguments.cues}_calibration": {"boundary": boundary, "pair": pair}}
    print(entry)
    data.store_fitted(entry)
