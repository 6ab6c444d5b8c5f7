"""Scenes whose regions are known, and images that have only one."""

import numpy as np

import ddcore
from benches import data, patches
from benches.report import table

SEEDS = range(50)


def scenes(brief=False):
    rows, sources = [], ("auto",) if brief else ("auto", "classic")
    for kind in data.SCENE_KINDS:
        drawn, row = list(data.scenes(kind, SEEDS)), [kind]
        for cues in sources:
            found = [(ddcore.segment(image, cues=cues).labels, truth) for image, truth in drawn]
            indices = [ddcore.metrics.adjusted_rand_index(*pair) for pair in found]
            exact = np.mean([labels.max() == truth.max() for labels, truth in found])
            row += [f"{np.mean(indices):.3f}", f"{min(indices):.2f}", f"{exact:.0%}"]
        rows.append(row)
    header = ["regions differ in"]
    header += [cell for cues in sources for cell in (f"{cues}: mean", "worst", "right count")]
    table("Adjusted Rand index on synthetic scenes", header, rows)

    rows = []
    for cues in sources:
        counts = [
            (name, ddcore.segment(image, cues=cues).n_regions) for name, image in data.blanks(0)
        ]
        wrong = [name for name, count in counts if count > 1]
        rows.append([cues, f"{len(counts) - len(wrong)} of {len(counts)}", ", ".join(wrong)])
    table("Constants, ramps and noise", ["cues", "one region", "failures"], rows)


def models():
    for kind, names in patches.MODELS.items():
        shares = patches.confusion(kind, 200, seed=1)
        rows = [
            [name, *(f"{share:.1%}" for share in row)]
            for name, row in zip(names, shares, strict=True)
        ]
        table(f"Models given to {kind} patches of 1,000 pixels", ["drawn from", *names], rows)
