"""What a case finds, and the table of it."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from turns import Result, give_turn


@dataclass(frozen=True)
class Figure:
    work: str
    result: str
    target: str = ""
    holds: bool = True
    cost: float | None = None  # What two builds are compared by. Less is better.


@dataclass(frozen=True)
class Paired:
    """Two measures taken in turn, so that a noisy minute weighs on both."""

    first: float
    second: float
    ratio: float  # The median of each pair's first over its second.


def samples(measure: Callable[[], Result], count: int) -> list[Result]:
    results = []
    for _ in range(count):
        give_turn()
        results.append(measure())
    give_turn()
    return results


def median_of(measure: Callable[[], float], count: int) -> float:
    return statistics.median(samples(measure, count))


def paired(first: Callable[[], float], second: Callable[[], float], pairs: int) -> Paired:
    results = samples(lambda: (first(), second()), pairs)
    return Paired(
        statistics.median(one for one, _ in results),
        statistics.median(other for _, other in results),
        statistics.median(one / other for one, other in results),
    )


def say(text: str) -> None:
    print(time.strftime("%T"), text, file=sys.stderr, flush=True)


def span(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def table(figures: list[Figure]) -> str:
    rows = [("Work", "Result", "Target", "")]
    rows += [(each.work, each.result, each.target, "" if each.holds else "MISSED") for each in figures]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)
