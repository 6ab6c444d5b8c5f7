"""Measure the figures of docs/figures.md, and print them as Markdown. Use a quiet machine.

`musts` stands for the sections that hold the required figures, with --brief.
"""

import argparse
import inspect
import sys
import traceback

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
    stages,
    synthetic,
    templates,
    tiled,
    unaligned,
    uncertainty,
)
from benches.report import timed
from benches.survey import running

# Each section's function, and the required figures that it holds.
SECTIONS = {
    "the engine and its cues": {
        "peers": (photographs.beside_peers, "covering, PRI, VI and time of segment"),
        "scenes": (synthetic.scenes, "synthetic scenes; one region for constants, ramps and noise"),
        "models": (synthetic.models, "the right model for 1,000 pixels"),
        "energies": (search.energies, "the gap to a thorough search; two starts"),
        "particles": (search.particles, "time against blind proposals"),
        "large": (large.twelve_megapixels, "time, memory, regions and boundaries at 12 MP"),
        "stages": (stages.against_limits, ""),
        "terms": (photographs.terms, ""),
        "moves": (photographs.moves, "every move is accepted on photographs"),
    },
    "explore": {
        "answers": (uncertainty.answers, "best of five, consensus, time"),
        "probabilities": (uncertainty.probabilities, "calibration errors and Brier scores"),
        "mixing": (mixing.mixing, ""),
    },
    "production": {
        "tiled": (tiled.larger_than_memory, "memory, time a pixel and seams at 400 MP"),
        "interruption": (host.interruption, "Ctrl-C within 200 ms"),
        "memory": (host.memory, "flat memory over 10,000 calls"),
    },
    "diverse solutions and strokes": {
        "diverse": (diverse.comparison, "MAP and best of six on the paper's energies"),
        "cuts": (diverse.speed, "six solutions against PyMaxflow"),
        "strokes": (interactive.accuracy, "IoU, best of six, Bayes risk and re-ranking"),
        "stroke-speed": (interactive.speed, "the first answer against GrabCut; a further stroke"),
    },
    "scene labelling": {
        "labelling": (scenes.accuracy, "accuracy and energy, against the paper's baselines"),
        "selection": (selection.speed, "select_regions against HiGHS"),
        "labelling-speed": (scenes.speed, "predict against a forest; fit on 572 scenes"),
    },
    "chain graphs": {
        "inference": (inference.beside_peers, "error of marginals; time against pyAgrum and PGMax"),
        "horses": (figure_ground.accuracy, "accuracy; predict against segment"),
        "activities": (activities.accuracy, "dynamic against static and a forest"),
    },
    "templates": {
        "cars": (templates.accuracy, "recall at one scale and at many"),
        "classes": (classes.beside_peers, "animal faces, from all and from five a class"),
        "unaligned": (unaligned.accuracy, "against the plain template"),
        "parts": (parts.articulated, "against the plain template"),
        "moving": (parts.moving, "against the plain template"),
        "clusters": (clustering.purities, "purity against K-means on HOG"),
        "detection-speed": (templates.detection_speed, "against HOG"),
        "sketch-speed": (templates.learning_speed, "learning against NumPy"),
        "local-templates": (clustering.local, ""),
    },
    "every public call": {"survey": (running.survey, "")},
}
BY_NAME = {name: entry for group in SECTIONS.values() for name, entry in group.items()}


def listing():
    yield "sections, and the required figures that they hold:"
    for subject, group in SECTIONS.items():
        yield f"  {subject}"
        yield from (f"    {name:17}{musts}".rstrip() for name, (_, musts) in group.items())


def run(name, **offered):
    """A section takes those options that its signature names."""
    function, _ = BY_NAME[name]
    wanted = offered.keys() & inspect.signature(function).parameters
    _, ms = timed(function, **{key: offered[key] for key in wanted})
    print(f"{name} took {ms / 1e3:.0f} s", file=sys.stderr)


def main():
    parser = data.parser(__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(listing())
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="or musts; all by default")
    add("--brief", action="store_true", help="leave out rows that hold no required figure")
    add("--diagram", help="where to save the reliability diagram")
    running.add_arguments(parser)
    arguments = parser.parse_args(sys.argv[1:] or ["--help"])
    if unknown := set(arguments.sections) - {*BY_NAME, "musts"}:
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}; --help lists them")
    options = vars(arguments) | {"arguments": arguments}
    musts, failed = [name for name, (_, held) in BY_NAME.items() if held], []
    for asked in arguments.sections or BY_NAME:
        for name in musts if asked == "musts" else [asked]:
            try:
                run(name, **options | {"brief": arguments.brief or asked == "musts"})
            except Exception:
                # A missing peer or file should not cost the rest of a long run.
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
