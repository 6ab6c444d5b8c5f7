"""Timing, and Markdown tables."""

import time


def timed(function, *arguments, **options):
    """A call's result, and its wall time in milliseconds."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, 1e3 * (time.perf_counter() - start)


def table(title, header, rows):
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
