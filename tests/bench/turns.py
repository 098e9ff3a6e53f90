"""Two pieces of work that take turns at each measurement, so that a noisy minute weighs on both."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Condition, get_ident
from typing import TypeVar

Result = TypeVar("Result")

changed = Condition()  # Whoever has the turn holds its lock.
queue: deque[int] = deque()


def wait_for_turn() -> None:
    changed.notify_all()
    changed.wait_for(lambda: queue[0] == get_ident())


def give_turn() -> None:
    """It returns at once if no other work is waiting."""
    if len(queue) > 1:
        queue.rotate()
        wait_for_turn()


def in_turns(first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result]:
    def take_part(work: Callable[[], Result]) -> Result:
        with changed:
            queue.append(get_ident())
            if len(queue) == 1:
                changed.wait_for(lambda: len(queue) == 2)
            wait_for_turn()
            try:
                return work()
            finally:
                queue.popleft()
                changed.notify_all()

    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(take_part, (first, second))
    return one, other
