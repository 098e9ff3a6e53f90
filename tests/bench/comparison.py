"""Runs a case with this build and with an earlier one, in turns."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from deployment import Bench, Case
from report import Figure
from turns import in_turns

MOST_TIMES = 1.1


def middle(rounds: tuple[Figure, ...]) -> Figure:
    return sorted(rounds, key=lambda figure: figure.cost or 0)[len(rounds) // 2]


def beside_earlier(case: Case, bench: Bench, earlier: Path, rounds: int) -> Iterator[Figure]:
    """Gives each figure from its middle round, and below it the earlier build's. Only this build has targets."""
    other = replace(bench, program=earlier)
    results = [in_turns(lambda: list(case(bench)), lambda: list(case(other))) for _ in range(rounds)]
    ours, theirs = (zip(*side, strict=True) for side in zip(*results))
    for now, before in zip(ours, theirs, strict=True):
        yield middle(now)
        ratios = [new.cost / old.cost for new, old in zip(now, before) if new.cost is not None and old.cost]
        yield Figure("  with the earlier build", middle(before).result)
        if ratios:
            ratio = statistics.median(ratios)
            result = f"{ratio:.2f} times" + (f", from {min(ratios):.2f} to {max(ratios):.2f}" if rounds > 1 else "")
            yield Figure("  this build beside that", result, f"{MOST_TIMES} times", ratio <= MOST_TIMES)
