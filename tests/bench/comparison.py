"""Runs a case with this build and with an earlier one, in turns."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from deployment import Bench, Case
from report import Figure

MOST_TIMES = 1.1


def middle(rounds: tuple[Figure, ...]) -> Figure:
    return sorted(rounds, key=lambda figure: figure.cost or 0)[len(rounds) // 2]


def beside_earlier(case: Case, bench: Bench, earlier: Path, rounds: int) -> Iterator[Figure]:
    """Gives each figure from its middle round, and below it the earlier build's. Only this build has targets."""
    results = [(list(case(bench)), list(case(replace(bench, program=earlier)))) for _ in range(rounds)]
    ours, theirs = (zip(*side, strict=True) for side in zip(*results))
    for now, before in zip(ours, theirs, strict=True):
        yield middle(now)
        ratios = [one.cost / other.cost for one, other in zip(now, before) if one.cost is not None and other.cost]
        yield Figure("  with the earlier build", middle(before).result)
        if ratios:
            ratio = statistics.median(ratios)
            result = f"{ratio:.2f} times; from {min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds"
            yield Figure("  this build beside that", result, f"{MOST_TIMES} times", ratio <= MOST_TIMES)
