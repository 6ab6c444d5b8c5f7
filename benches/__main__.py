"""Measure the figures of docs/figures.md, and print them as Markdown. Use a quiet machine.

python -m benches SHARED [SECTION ...]
"""

from benches import (
    activities,
    classes,
    clustering,
    data,
    diverse,
    figure_ground,
    host,
    inference,
    interactive,
    large,
    mixing,
    parts,
    photographs,
    scenes,
    search,
    selection,
    synthetic,
    templates,
    tiled,
    unaligned,
    uncertainty,
)
from benches.survey import running

SECTIONS = {
    "survey": lambda _: running.survey(arguments),
    "peers": photographs.beside_peers,
    "moves": photographs.moves,
    "terms": photographs.terms,
    "scenes": synthetic.scenes,
    "models": synthetic.models,
    "energies": search.energies,
    "particles": search.particles,
    "large": large.twelve_megapixels,
    "tiled": tiled.larger_than_memory,
    "answers": uncertainty.answers,
    "probabilities": lambda shared: uncertainty.probabilities(shared, arguments.diagram),
    "diverse": diverse.comparison,
    "cuts": diverse.speed,
    "selection": selection.speed,
    "mixing": mixing.mixing,
    "labelling": scenes.accuracy,
    "labelling-speed": scenes.speed,
    "horses": figure_ground.accuracy,
    "strokes": interactive.accuracy,
    "stroke-speed": interactive.speed,
    "activities": activities.accuracy,
    "cars": templates.accuracy,
    "detection-speed": templates.detection_speed,
    "sketch-speed": templates.learning_speed,
    "unaligned": unaligned.accuracy,
    "clusters": clustering.purities,
    "local-templates": clustering.local,
    "inference": inference.beside_peers,
    "parts": parts.articulated,
    "moving": parts.moving,
    "classes": classes.beside_peers,
    "interruption": host.interruption,
    "memory": host.memory,
}

if __name__ == "__main__":
    parser = data.parser(__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--diagram", help="where to save the reliability diagram")
    running.add_arguments(parser)
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.shared)
