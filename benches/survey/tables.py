"""The survey's tables, and its list of gaps."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from benches.report import table
from benches.survey.call import PICTURES, Call
from benches.survey.inputs import BANDS

PICTURE_NAMES = dict(zip(PICTURES.amounts, ("64²", "481 x 321", "2 MP", "12 MP"), strict=True))
KIND_NAMES = {"colour": "colour", "grey": "grey", "bands": f"{BANDS} bands"}
INPUT_BYTES = {"colour": 3, "grey": 1, "bands": 2 * BANDS}
INTERFACE_NAMES = {"python": "Python", "command": "Command line", "rust": "Rust"}
# What counts as a gap: a share of the peer's time; growth for ten times the size; bytes a pixel
# above the input; and the gain from all cores, for a call of at least so many milliseconds.
PEER_SHARE, GROWTH, BYTES, GAIN, THREADED = 0.5, 13, 30, 1.2, 50
# Calls of fewer milliseconds have no gaps.
NOTICEABLE = 1
GAPS = 25
LEGEND = """
Times are in ms, with the share of the peer's time in brackets. MB is the peak above the input at
the largest size; for a command, that of its whole process. Growth is the factor in time for ten
times the size, between the two largest. Cores is the time on one core over that on all."""


class Series(NamedTuple):
    """Milliseconds, peak bytes, and reasons for having neither, each by the input's amount."""

    times: dict
    peaks: dict
    skipped: dict


@dataclass
class Row:
    call: Call
    kind: str
    interface: str
    ours: Series
    peer_name: str = ""
    peer: Series = Series({}, {}, {})  # noqa: RUF009
    one_core: tuple[int, float] | None = None
    """An amount, and its milliseconds on one core."""

    def size(self, amount):
        return PICTURE_NAMES[amount] if self.call.pictured else f"{amount:,} {self.call.sizes.unit}"


def exponent(times):
    """Of the power law through the two largest sizes."""
    (small, quick), (large, slow) = list(times.items())[-2:]
    return math.log(slow / quick) / math.log(large / small)


def number(value):
    """Two significant digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.{min(1 - _order(value), 3)}f}"


def _order(value):
    return math.floor(math.log10(max(value, 1e-9)))


def _time_cell(row, amount):
    if amount not in row.ours.times:
        return row.ours.skipped.get(amount, "")
    ms = row.ours.times[amount]
    if amount in row.peer.times:
        return f"{number(ms)} ({number(ms / row.peer.times[amount])})"
    return number(ms) + " (-)" * (amount in row.peer.skipped)


def cells(row):
    times, amounts = row.ours.times, row.call.sizes.amounts
    kind = f", {KIND_NAMES[row.kind]}" * (row.interface != "python" and row.kind != "colour")
    reasons = "; ".join(dict.fromkeys(row.peer.skipped.values()))
    return [
        f"`{row.call.name}`{kind}",
        "" if row.call.pictured or len(amounts) == 1 else row.size(amounts[0]),
        *(_time_cell(row, amount) for amount in amounts),
        *[""] * (len(PICTURES.amounts) - len(amounts)),
        row.peer_name + f" (-: {reasons})" * bool(reasons),
        number(max(row.ours.peaks[max(times)] / 1e6, 0.1)) if times else "",
        number(10 ** exponent(times)) if len(times) > 1 else "",
        f"{row.one_core[1] / times[row.one_core[0]]:.1f}" if row.one_core else "",
    ]


def _title(row):
    inputs = "pictures" if row.call.pictured else "other inputs"
    kind = f", {KIND_NAMES[row.kind]}" * (row.interface == "python" and row.call.pictured)
    return f"{INTERFACE_NAMES[row.interface]}: {inputs}{kind}"


def _gaps(row):
    """Each gap's sort, the factor by which it misses its goal, and its description."""
    times = {amount: ms for amount, ms in row.ours.times.items() if ms >= NOTICEABLE}
    if not times:
        return
    if shares := {n: times[n] / ms for n, ms in row.peer.times.items() if n in times}:
        at = max(shares, key=shares.get)
        text = f"{number(shares[at])} of the time of {row.peer_name}, at {row.size(at)}"
        yield "peer", shares[at] / PEER_SHARE, text
    largest = max(times)
    if len(row.ours.times) > 1:
        growth = 10 ** exponent(row.ours.times)
        text = f"{number(growth)} times the time for ten times the size, at {row.size(largest)}"
        yield "growth", growth / GROWTH, text
    if row.call.pictured and largest >= 1e6:
        # What reads its input holds it too.
        held = INPUT_BYTES[row.kind] * (row.interface == "command" or "read" in row.call.name)
        size = row.ours.peaks[largest] / largest - held
        text = f"{number(size)} bytes a pixel above the input, at {row.size(largest)}"
        yield "memory", size / max(BYTES, 2 * INPUT_BYTES[row.kind]), text
    if row.one_core and times.get(row.one_core[0], 0) >= THREADED:
        amount, alone = row.one_core
        text = (
            f"all cores are {alone / times[amount]:.1f} times as fast as one, at {row.size(amount)}"
        )
        yield "cores", GAIN * times[amount] / alone, text


def print_all(rows):
    print(LEGEND)
    ordered = sorted(
        rows, key=lambda row: (list(INTERFACE_NAMES).index(row.interface), not row.call.pictured)
    )
    for title in dict.fromkeys(map(_title, ordered)):
        own = [row for row in rows if _title(row) == title]
        sizes = PICTURE_NAMES.values() if own[0].call.pictured else ("n", "10 n", "100 n", "1000 n")
        lines = [["", "n is", *sizes, "peer", "MB", "growth", "cores"], *map(cells, own)]
        used = [column for column in zip(*lines, strict=True) if any(column[1:])]
        header, *body = zip(*used, strict=True)
        table(title, header, body)

    # A call appears once for each of its gaps, in the kind and interface where that is worst.
    worst = {}
    for row in rows:
        for sort, factor, text in _gaps(row):
            key = row.call.name, sort
            if factor > worst.get(key, (1,))[0]:
                where = f", {KIND_NAMES[row.kind]}" * row.call.pictured
                name = f"`{row.call.name}`{where}, {INTERFACE_NAMES[row.interface]}"
                worst[key] = factor, name, text
    found = sorted(worst.values(), reverse=True)
    lines = [(name, text, number(factor)) for factor, name, text in found[:GAPS]]
    table(f"The worst {len(lines)} of {len(found)} gaps", ["", "gap", "times the goal"], lines)
