"""Markdown tables, and figures against their targets."""

import statistics
from time import perf_counter


def show(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def seconds(value):
    return (
        f"{1000 * value:.1f} ms"
        if value < 0.01
        else f"{1000 * value:.0f} ms"
        if value < 1
        else f"{value:.2f} s"
    )


def at_most(what, value, target, spell=seconds):
    return [what, spell(value), f"≤ {spell(target)}", "met" if value <= target else "**missed**"]


def at_least(what, value, target):
    return [what, times(value), f"≥ {times(target)}", "met" if value >= target else "**missed**"]


def times(value):
    return f"{value:.3g}×"


def show_targets(title, rows):
    show(title, ["What", "Measured", "Target", ""], rows)


def timed(job, prepare=lambda: None, runs=3):
    """The median time of `job(prepare())`."""
    taken = []
    for _ in range(runs):
        prepared = prepare()
        began = perf_counter()
        job(prepared)
        taken.append(perf_counter() - began)
    return statistics.median(taken)
