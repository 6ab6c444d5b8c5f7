"""Which calls to measure, and on which inputs."""

import compileall
import importlib
import re
import sys
import tempfile
import time
from pathlib import Path

import ddcore
from benches.survey import peers, tables
from benches.survey.call import INTERFACES, KINDS, Skip
from benches.survey.calls import CALLS
from benches.survey.inputs import PHOTOGRAPHS, Case
from benches.survey.measuring import driver, measure

STEPS = (1, 2, 3, 4)
# A size is left out if the sizes below it foretell more milliseconds than this.
PATIENCE = 15_000
# One core is compared with all at the largest size that takes at most so many milliseconds.
BRIEF = 400
# Calls import these when they first need them, which is no part of their time or memory.
PRELOADED = "arviz dask.array imagecodecs matplotlib.backends.backend_agg matplotlib.figure zarr"


def add_arguments(parser):
    add = parser.add_argument_group("parts of the survey; all by default").add_argument
    add("--calls", default="", metavar="REGEX", help="such as '^segment$' or 'Canvas|cut'")
    add(
        "--sizes",
        nargs="+",
        type=int,
        choices=STEPS,
        default=STEPS,
        help="1 is each call's smallest",
    )
    add("--kinds", nargs="+", choices=KINDS, default=KINDS)
    add("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    add("--no-peers", dest="peers", action="store_false")
    add("--photograph", choices=PHOTOGRAPHS, default=PHOTOGRAPHS[0], help="of scikit-image")
    add("--cpu", action="store_true", help="report processor time, for a machine that is busy")


def foretold(times, amount, least):
    """By a power law whose exponent is at least `least`. A first size is partly fixed costs."""
    largest, power = max(times), max(tables.exponent(times), least) if len(times) > 1 else 0.5
    return times[largest] * (amount / largest) ** power


class Survey:
    def __init__(self, arguments, folder):
        self.arguments, self.folder, self.of_peers = arguments, folder, {}

    def case(self, kind, amount):
        return Case(
            self.arguments.shared.resolve(), self.folder, self.arguments.photograph, kind, amount
        )

    def ms(self, cost):
        return cost.cpu_ms if self.arguments.cpu else cost.ms

    def series(self, prepare, kind, amounts, patience, least, rust_name=None):
        """The costs by amount, and the reasons for those that are missing."""
        costs, times, skipped = {}, {}, {}
        for amount in amounts:
            try:
                if times and foretold(times, amount, least) > patience:
                    raise Skip(f"over {patience // 1000} s")
                costs[amount] = measure(prepare, self.case(kind, amount), rust_name)
                times[amount] = self.ms(costs[amount])
            except Skip as skip:
                skipped[amount] = str(skip)
        peaks = {amount: cost.peak for amount, cost in costs.items()}
        return tables.Series(times, peaks, skipped)

    def row(self, call, kind, interface):
        steps, rust_name = self.arguments.sizes, call.name if interface == "rust" else None
        amounts = tuple(n for i, n in enumerate(call.sizes.amounts, 1) if i in steps)
        prepare = call.rust if rust_name else call.prepare
        row = tables.Row(
            call, kind, interface, self.series(prepare, kind, amounts, PATIENCE, 0, rust_name)
        )
        if call.peer and self.arguments.peers:
            peer, key = getattr(peers, call.peer), (call.peer, kind, amounts)
            if key not in self.of_peers:
                self.of_peers[key] = self.series(peer, kind, amounts, peer.patience, 1)
            row.peer_name, row.peer = peer.title, self.of_peers[key]
        times = row.ours.times
        if times and kind == call.kinds[0] and not self.arguments.cpu:
            amount = max((n for n in times if times[n] <= BRIEF), default=min(times))
            if times[amount] >= 1:
                alone = measure(prepare, self.case(kind, amount), rust_name, one_core=True)
                row.one_core = amount, alone.ms
        return row


def survey(arguments):
    """Prints the tables, and each row to the standard error as soon as it is measured."""
    chosen = [
        (call, kind, interface)
        for call in CALLS
        if re.search(arguments.calls, call.name)
        for interface in call.interfaces
        if interface in arguments.interfaces
        for kind in call.kinds
        if kind in arguments.kinds or not call.pictured
        if min(arguments.sizes) <= len(call.sizes.amounts)
    ]
    if any(interface == "rust" for *_, interface in chosen):
        driver()
    # As pip does. Otherwise each command might compile the package again.
    compileall.compile_dir(Path(ddcore.__file__).parent, quiet=1)
    for module in PRELOADED.split():
        importlib.import_module(module)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        running = Survey(arguments, Path(folder))
        for number, (call, kind, interface) in enumerate(chosen, 1):
            start = time.perf_counter()
            rows.append(running.row(call, kind, interface))
            cells = " | ".join(filter(None, tables.cells(rows[-1])))
            seconds = time.perf_counter() - start
            print(
                f"{number}/{len(chosen)} {seconds:.1f} s {interface} {kind} {cells}",
                file=sys.stderr,
            )
    tables.print_all(rows)
