#!/usr/bin/env python3
"""Shows that the exactness tests have teeth: drops each term of each ratio, and expects a failure.

A temporary copy of the sampler is built once, with every term behind a switch. Each run of a test
then throws one switch. Prints a Markdown table, and exits with 1 if any mutant survives.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SOURCE = Path("crates/ddcore-sampler/src")
SWITCH = """
pub(crate) fn is_mutant(index: usize) -> bool {
    static CHOSEN: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    *CHOSEN == Some(index)
}
"""


class Mutant(NamedTuple):
    name: str
    #: Rust, spaced in any way, in which «these marks» enclose the expression to replace.
    pattern: str
    #: The test that must fail.
    test: str
    replacement: str = "0.0"


DIFFUSION, SPLIT_MERGE = "balance::diffusion", "balance::split_merge"
CUTS, MODELS = "balance::swendsen_wang", "balance::switch"
JUMPS, WINDOWS, PIXELS = "joint::switch", "densities::windows", "lattice::each_pixel"
EXCHANGE, LADDER, BOOKS = "exchange::pairs", "exchange::each_rung", "bookkeeping::exchanged"

# fmt: off
MUTANTS = {
    "choices.rs": [
        Mutant("forward density", "- «self.log_forward» -", DIFFUSION),
        Mutant("reverse density", "= «self.log_reverse» -", DIFFUSION),
        Mutant("change of energy", "«self.energy_change» / temperature", DIFFUSION),
        Mutant("temperature", "self.energy_change / «temperature»", DIFFUSION, "1.0"),
    ],
    "chain.rs": [
        Mutant("connectivity", "«edit.keeps_source_connected(&posterior.graph, &self.state)»",
               DIFFUSION, "true"),
        Mutant("exchange: our new energy", "«ours.total» -", EXCHANGE),
        Mutant("exchange: our old energy", "ours.total - «self.state.energy»", EXCHANGE),
        Mutant("exchange: our temperature", "/ «self.temperature»", EXCHANGE, "1.0"),
        Mutant("exchange: their new energy", "«theirs.total» -", EXCHANGE),
        Mutant("exchange: their old energy", "theirs.total - «other.state.energy»", EXCHANGE),
        Mutant("exchange: their temperature", "/ «other.temperature»", EXCHANGE, "1.0"),
        Mutant("exchange: no second division by temperature", ".accept(«1.0», choices)", EXCHANGE,
               "self.temperature"),
        Mutant("exchange: repricing our state", "«self.state.reprice(ours)»", BOOKS, "()"),
        Mutant("exchange: repricing their state", "«other.state.reprice(theirs)»", BOOKS, "()"),
    ],
    "state.rs": [
        Mutant("price of the regions", "«regions.iter().sum::<f64>()»", EXCHANGE),
        Mutant("price of the boundaries", "«posterior.boundary_energy(&self.labels)»", EXCHANGE),
        Mutant("repricing each region", "region.energy = «energy»", BOOKS,
               "if region.energy == 0.0 { {term} } else { region.energy }"),
    ],
    "ladder.rs": [
        Mutant("temperature of the rungs", "«ladder.temperature»", LADDER, "1.0"),
    ],
    "moves/diffusion.rs": [
        Mutant("forward contacts", "«contacts(target).ln()»", DIFFUSION),
        Mutant("reverse contacts", "«contacts(source).ln()»", DIFFUSION),
    ],
    "moves/split_merge.rs": [
        Mutant("forward density of a split", "with_choice(«log_forward», 0.0)", SPLIT_MERGE),
        Mutant("reverse density of a merge", "with_choice(0.0, «log_reverse»)", SPLIT_MERGE),
        Mutant("refusals, the blind part", "«declined * refusal.ln()»", SPLIT_MERGE),
        Mutant("agreements", "«agreed * (1.0 - refusal).ln()»", SPLIT_MERGE),
        Mutant("the flood reaches every atom", "«self.taken.nodes().len() == size»",
               SPLIT_MERGE, "true"),
    ],
    "moves/swendsen_wang.rs": [
        Mutant("forward cut", "«bonds.log_all_off(edges_to(Some(source)))»", CUTS),
        Mutant("reverse cut", "«bonds.log_all_off(edges_to(target))»", CUTS),
        Mutant("bonds inside a particle", "«(1.0 - self.inside).ln()»", CUTS),
        Mutant("bonds across a particle", "«(1.0 - LEAK).ln()»", CUTS),
        Mutant("forward destination", "«log_destination(contacts.len(), to_source, to_target)»",
               CUTS),
        Mutant("reverse destination", "«log_destination(contacts.len(), to_target, to_source)»",
               CUTS),
        Mutant("chance of founding a region", "«birth.ln()»", CUTS),
        Mutant("share of contacts", "«to_destination as f64 / foreign as f64»", CUTS, "1.0"),
    ],
    "moves/edit.rs": [
        Mutant("new boundary", "«f64::from(parts)»", DIFFUSION),
        Mutant("old boundary", "«f64::from(joins)»", DIFFUSION),
        Mutant("all terms of the source",
               "«settle(view, Some(source), &mut self.remainder, redraw, choices)»", DIFFUSION,
               "{ let _ = {term}; Ratio::symmetric(0.0) }"),
        Mutant("all terms of the destination",
               "«settle(view, target, &mut self.receiver, redraw, choices)»", DIFFUSION,
               "{ let _ = {term}; Ratio::symmetric(0.0) }"),
        Mutant("new region's energy", "ratio.energy_change = «new.energy»", DIFFUSION),
        Mutant("old region's energy", "«old.map_or(0.0, |old| old.energy)»", DIFFUSION),
        Mutant("forward density of models",
               "«model_proposal::draw(view, &new.statistics, choices)»",
               SPLIT_MERGE, "({term}.0, 0.0)"),
        Mutant("reverse density of models",
               "«model_proposal::log_density(view, &old.statistics, &old.model)»", SPLIT_MERGE),
        Mutant("new model's energy", "«self.remainder.energy» - old.energy", MODELS),
        Mutant("old model's energy", "self.remainder.energy - «old.energy»", MODELS),
    ],
    "moves/switch.rs": [
        Mutant("forward density", "«model_proposal::draw(view, &region.statistics, choices)»",
               MODELS, "({term}.0, 0.0)"),
        Mutant("reverse density",
               "«model_proposal::log_density(view, &region.statistics, &region.model)»", MODELS),
    ],
    "moves/adaptation.rs": [
        Mutant("change of energy", "«edit.remodel(view, label, model)»", "joint::adaptation",
               "0.0 * {term}"),
    ],
    "moves/model_proposal.rs": [
        Mutant("forward chance of a mixture", "«share.ln()» + window.log_density",
               "joint::split_merge"),
        Mutant("reverse chance of a mixture", "«share.ln()» + window(view", JUMPS),
        Mutant("forward density of parameters",
               "«window.log_density(&energy.likelihood, &mixture)»", JUMPS),
        Mutant("reverse density of parameters",
               "«window(view, statistics).log_density(likelihood, mixture)»", JUMPS),
        Mutant("forward chance of no mixture", "«(1.0 - share)» * chances[", JUMPS, "1.0"),
        Mutant("reverse chance of no mixture", "«(1.0 - share)» * conjugate_chances", JUMPS, "1.0"),
        Mutant("blind part of the forward chance", "* «chances[model.kind() as usize]»", MODELS,
               "{term} - BLIND_SHARE / count as f64"),
        Mutant("blind part of the reverse chance",
               "«conjugate_chances(view, statistics)[model.kind() as usize]»", MODELS,
               "{term} - BLIND_SHARE / view.posterior.energy.conjugate_models().count() as f64"),
    ],
    "models/mixture.rs": [
        Mutant("prior of the parameters", "«self.log_prior» + likelihood.beta",
               "joint::adaptation"),
        Mutant("blind part of a window", "«self.blind_share.ln() + mixture.log_prior»", WINDOWS,
               "if self.blind_share < 1.0 { f64::NEG_INFINITY } else { {term} }"),
        Mutant("share of the blind part", "«self.blind_share.ln()»", WINDOWS),
        Mutant("share of the informed part", "«(1.0 - self.blind_share).ln()»", WINDOWS,
               "if self.blind_share < 1.0 { 0.0 } else { {term} }"),
    ],
    "refine/lattice.rs": [
        Mutant("energy in the new region", "«energy(target)»", PIXELS),
        Mutant("energy in the old region", "- «energy(source)» +", PIXELS),
        Mutant("new boundary", "«i32::from(labels[i] == source)»", PIXELS, "0"),
        Mutant("old boundary", "«i32::from(labels[i] == target)»", PIXELS, "0"),
        Mutant("forward density", "«log_chance(in_target, in_source)»", PIXELS),
        Mutant("reverse density", "«log_chance(in_source, in_target)»", PIXELS),
        Mutant("contacts", "«LN_CONTACTS[(to & SIDES).count_ones() as usize]»", PIXELS),
        Mutant("foreign sides", "«LN_CONTACTS[(valid_sides & !from).count_ones() as usize]»",
               PIXELS),
        Mutant("connectivity of the source", "«is_one_piece(in_source)»", PIXELS, "true"),
        Mutant("connectivity of the target", "«is_one_piece(in_target)»", PIXELS, "true"),
    ],
}
# fmt: on
LISTED = [(file, mutant) for file, mutants in MUTANTS.items() for mutant in mutants]


def locate(file: str, mutant: Mutant, text: str) -> tuple[int, int]:
    """The span of a mutant's expression, which must occur exactly once."""
    before, term, after = (
        r"\s*,?\s*".join(map(re.escape, re.findall(r"\w+|\S", part)))
        for part in re.split("[«»]", mutant.pattern)
    )
    found = list(re.finditer(rf"{before}\s*({term})\s*{after}", text))
    if len(found) != 1:
        raise LookupError(
            f"{file}: {mutant.pattern!r} matches {len(found)} times, not once; "
            "update it in scripts/mutate.py"
        )
    return found[0].span(1)


def with_switches(file: str) -> str:
    """A source file with each of its mutants behind a switch. Expressions may nest."""
    text = (ROOT / SOURCE / file).read_text()
    insertions = []
    for index, (owner, mutant) in enumerate(LISTED):
        if owner == file:
            start, end = locate(file, mutant, text)
            mutated = mutant.replacement.replace("{term}", text[start:end])
            insertions.append(
                (start, -end, f"(if crate::is_mutant({index}) {{ {mutated} }} else {{")
            )
            insertions.append((end, -start, "})"))
    for position, _, insertion in sorted(insertions, reverse=True):
        text = text[:position] + insertion + text[position:]
    return text


def build(copy: Path) -> str:
    """Builds the tests of a switched copy, and gives their executable."""
    shutil.copytree(ROOT / "crates", copy / "crates")
    for name in ("Cargo.toml", "Cargo.lock"):
        shutil.copy(ROOT / name, copy)
    for file in MUTANTS:
        (copy / SOURCE / file).write_text(with_switches(file))
    library = copy / SOURCE / "lib.rs"
    library.write_text("#![allow(unused_parens)]\n" + library.read_text() + SWITCH)
    # A folder of their own, so that cargo never takes mutants for the real thing.
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "mutants"
    command = "cargo test -p ddcore-sampler --test exactness --no-run"
    built = subprocess.run(
        [*command.split(), f"--target-dir={target}", "--message-format=json-render-diagnostics"],
        cwd=copy,
        stdout=subprocess.PIPE,
        check=True,
    )
    return next(filter(None, (json.loads(m).get("executable") for m in built.stdout.splitlines())))


def passes(executable: str, test: str, mutant: int | None) -> bool:
    environment = os.environ | {"MUTANT": str(mutant), "RUST_BACKTRACE": "0"}
    done = subprocess.run([executable, test], env=environment, capture_output=True, text=True)
    if "running 1 test\n" not in done.stdout:
        raise LookupError(f"{test!r} must name exactly one test; update it in scripts/mutate.py")
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the name of a source file")
    only = parser.parse_args().only
    chosen = [(i, file, mutant) for i, (file, mutant) in enumerate(LISTED) if only in file]
    if not chosen:
        parser.error(f"no file with mutants is named like {only!r}: {', '.join(MUTANTS)}")

    with tempfile.TemporaryDirectory() as copy:
        executable = build(Path(copy))
        for test in sorted({mutant.test for _, _, mutant in chosen}):
            if not passes(executable, test, None):
                sys.exit(f"{test} fails without any mutation")
        print("| file | term dropped | caught by |\n|---|---|---|")
        survivors = 0
        for index, file, mutant in chosen:
            survived = passes(executable, mutant.test, index)
            survivors += survived
            verdict = "**SURVIVED**" if survived else f"`{mutant.test}`"
            print(f"| {file} | {mutant.name} | {verdict} |", flush=True)
    print(f"\n{len(chosen) - survivors} of {len(chosen)} mutants caught")
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
