"""Whether ten times the work costs about ten times as much, in the shapes where each task bears on all the others."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from threading import Event

from deployment import Bench, Deployment
from machine import cpu_seconds, wait_until
from report import Figure, say, span
from shapes import SH_TRUE

MOST_TIMES = 13
LONGEST_STALL = 1
PATIENCE = 1800


@dataclass(frozen=True)
class Cost:
    cpu: float  # The daemon's seconds.
    memory: float  # The daemon's peak, in MiB.


@dataclass
class Answers:
    """How the commands fared that were given while a workload ran."""

    longest: float = 0
    refusals: list[str] = field(default_factory=list)


def cost_of(bench: Bench, tasks: dict[str, object], workload: Callable[[Deployment], None]) -> Cost:
    with bench.deploy({"work": json.dumps({"tasks": tasks}, indent=1)}, workers=8) as dagward:
        before = cpu_seconds(dagward.process.pid)
        workload(dagward)
        return Cost(cpu_seconds(dagward.process.pid) - before, dagward.peak_mib())


def growth(bench: Bench, work: str, size: int, cost_at: Callable[[int], Cost]) -> Iterator[Figure]:
    pairs = [(cost_at(size), cost_at(size // 10)) for _ in range(min(bench.pairs, 3))]
    name = f"{size:,} {work} beside {size // 10:,}"

    def figure(what: str, read: Callable[[Cost], float], show: Callable[[float], str]) -> Figure:
        ratio = statistics.median(read(large) / read(small) for large, small in pairs)
        large, small = (show(statistics.median(map(read, side))) for side in zip(*pairs))
        result = f"{ratio:.1f} times: {large} and {small}"
        return Figure(f"{name}: {what}", result, f"{MOST_TIMES} times", ratio <= MOST_TIMES)

    yield figure("CPU", lambda cost: cost.cpu, span)
    yield figure("peak memory", lambda cost: cost.memory, lambda mib: f"{mib:.0f} MiB")


def run_to_success(dagward: Deployment) -> None:
    """It never asks for the whole run, whose outputs would cost more to send than to store."""
    run = dagward.api("dags/work/runs?brief=true", "POST")["id"]
    wait_until(lambda: dagward.api(f"runs/{run}/progress?wait=1m")["ended"], "the run's end", PATIENCE)
    if (ended := wait_until(lambda: dagward.api("runs?limit=1"), "the run's state")[0])["state"] != "success":
        raise RuntimeError(f"the run did not succeed: {ended}")


@contextmanager
def giving_commands(dagward: Deployment, answers: Answers) -> Iterator[None]:
    """Each of them has to be committed, so it waits for whatever holds up the loop or the database."""
    done = Event()

    def keep_asking() -> None:
        for verb in cycle(["pause", "resume"]):
            began = time.perf_counter()
            result = subprocess.run(dagward.command(verb, "work"), capture_output=True, text=True)
            answers.longest = max(answers.longest, time.perf_counter() - began)
            if result.returncode != 0:
                answers.refusals.append(result.stderr.strip())
            if done.wait(0.1):
                return

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(keep_asking)
        try:
            yield
        finally:
            done.set()
        asking.result()


def shard_cursors_case(bench: Bench) -> Iterator[Figure]:
    size = 200
    # Random text, so that PostgreSQL cannot compress it. No cursor can move until `load` has succeeded.
    report = '{ echo cursor=1; echo -n data=; head -c 750000 /dev/urandom | base64 -w 0; echo; } >> "$DAGWARD_OUTPUT"'
    answers = Answers()

    def cost_at(shards: int) -> Cost:
        def workload(dagward: Deployment) -> None:
            with giving_commands(dagward, answers):
                run_to_success(dagward)
            if (moved := int(dagward.sql("SELECT count(*) FROM cursors WHERE value = '1'"))) != shards:
                raise RuntimeError(f"{moved} of {shards} cursors have moved")

        fetch = {"shards": shards, "cursor": {}, "run": report}
        return cost_of(bench, {"fetch": fetch, "load": {"needs": "fetch", "run": SH_TRUE}}, workload)

    work = "shards with a cursor and 1 MB of outputs"
    yield from growth(bench, work, size, cost_at)
    for refusal in set(answers.refusals):
        say(refusal)
    result = f"{span(answers.longest)}; {len(answers.refusals)} refused"
    holds = answers.longest <= LONGEST_STALL and not answers.refusals
    yield Figure(f"{size} {work}: the slowest command", result, f"{LONGEST_STALL} s", holds)


def approvals_case(bench: Bench) -> Iterator[Figure]:
    def cost_at(size: int) -> Cost:
        def workload(dagward: Deployment) -> None:
            run = dagward.api("dags/work/runs?brief=true", "POST")["id"]
            waiting = f"SELECT count(*) FROM tasks WHERE run = {run} AND state = 'waiting'"
            wait_until(lambda: int(dagward.sql(waiting)) == size, "every question", PATIENCE, step=0.1)
            dagward.api(f"runs/{run}/cancel?brief=true", "POST")
            wait_until(lambda: dagward.api(f"runs/{run}/progress?wait=1m")["ended"], "the run's end", PATIENCE)

        return cost_of(bench, {f"t{index}": {"approval": "Go on?"} for index in range(size)}, workload)

    return growth(bench, "approvals", 10_000, cost_at)


def changes_within_case(bench: Bench) -> Iterator[Figure]:
    task = {"run": ["/bin/sh", "-c", 'echo rows=1 >> "$DAGWARD_OUTPUT"'], "expect": {"rows": {"changes_within": "7d"}}}

    def cost_at(size: int) -> Cost:
        return cost_of(bench, {f"t{index}": task for index in range(size)}, run_to_success)

    return growth(bench, "tasks with changes_within", 4000, cost_at)
