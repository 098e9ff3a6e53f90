"""What `report` and `logs --grep` cost, and whether other work has to wait for them."""

import json
import os
import random
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

from deployment import OVERVIEW, Bench, Deployment
from machine import MIB, timed
from report import Figure, paired, span
from shapes import SH_TRUE, chain, dag_file
from speed import stamp_command, start_latency

ATTEMPTS = 1_000_000
PATTERNS = {
    "a literal": "Connection reset",
    "a regular expression": "(ERROR|FATAL) .*timed out after [0-9]+s",
    "one whose words are in every line": "status 5[0-9]+ in [0-9]{4,} ms",
    "one without words": "[0-9]{1,3}([.:][0-9]{1,3}){4}",
}


def waits_beside(dagward: Deployment, name: str, work: Callable[[], object]) -> Iterator[Figure]:
    """Two clients repeat the work. The DAG `stamp` must write the time to `at` in the deployment's folder."""
    probes: dict[str, Callable[[], float]] = {
        "trigger to task start": lambda: start_latency(dagward, dagward.folder / "at"),
        "`status`": lambda: timed(dagward.command("status")),
        "the overview's request": lambda: dagward.time_to_answer(OVERVIEW),
    }

    def sample() -> list[tuple[float, ...]]:
        rounds = []
        for _ in range(31):
            time.sleep(0.05)
            rounds.append([probe() for probe in probes.values()])
        return list(zip(*rounds))

    def repeat() -> None:
        while not done.is_set():
            work()

    alone = sample()
    done = Event()
    with ThreadPoolExecutor(2) as threads:
        clients = [threads.submit(repeat) for _ in range(2)]
        try:
            beside = sample()
        finally:
            done.set()
        for client in clients:
            client.result()
    for probe, quiet, busy in zip(probes, alone, beside):
        result = f"{span(statistics.median(busy))}, at most {span(max(busy))}; {span(statistics.median(quiet))} alone"
        yield Figure(f"Beside {name}: {probe}", result, "250 ms", max(busy) < 0.25)


def add_stamp(dagward: Deployment) -> None:
    (dagward.dags / "stamp.yaml").write_text(dag_file(chain(1), stamp_command(dagward.folder / "at")))
    dagward.ask("reload")


def copy_first_row(dagward: Deployment, table: str, source: str, changes: Mapping[str, str]) -> None:
    columns = dagward.sql(f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0")
    values = ", ".join(changes.get(column, "model." + column) for column in columns.split())
    dagward.sql(f"INSERT INTO {table} SELECT {values} FROM (SELECT * FROM {table} LIMIT 1) model, {source}")


def invent_week(dagward: Deployment, dags: int, tasks: int) -> None:
    """Copies one real run, behind the daemon's back. One run in 47 fails, and one in 53 needs a retry. Durations and
    outputs are noisy. In the last third of the week, `dag0` takes 30 times as long and `dag1` gives a tenth."""
    dagward.run("dag0")
    first = int(dagward.sql("SELECT max(id) FROM runs")) + 1
    dagward.process.kill()  # Its database lives on.
    dagward.process.wait()
    runs = ATTEMPTS // tasks
    each_run = f"generate_series({first}, {runs}) n"
    each_task = f"{each_run}, LATERAL generate_series(0, {tasks - 1} + 0 * n) p"
    start = f"model.started_at - interval '6.9 days' * ({runs} - n) / {runs} - interval '1 minute'"
    fails, retries = f"n % 47 = 0 AND p = {tasks - 1}", "(n % 53 = 0 AND n % 47 > 0 AND p = 0)"
    cause = "'HTTP 503 from ' || chr(97 + n % 20) || '.example after ' || n % 900 || ' ms'"

    def changed(dag: int, factor: float) -> str:
        has_changed = f"n % {dags} = {dag} AND p = 0 AND n > {runs * 2 // 3}"
        return f"(0.5 + random()) * CASE WHEN {has_changed} THEN {factor} ELSE 1 END"

    def result(failed: str, prefix: str = "") -> dict[str, str]:
        return {
            "state": f"CASE WHEN {failed} THEN 'failed' ELSE 'success' END",
            "reason": f"CASE WHEN {failed} THEN 'exit' END",
            "cause": f"CASE WHEN {failed} THEN '{prefix}' || {cause} ELSE '' END",
        }

    times = {"created_at": start, "started_at": start, "ended_at": f"{start} + interval '30 s'"}
    run = {"id": "n", "dag": f"'dag' || n % {dags}"} | times | result("n % 47 = 0", f"t{tasks - 1}: ")
    copy_first_row(dagward, "runs", each_run, run)
    outputs = f"jsonb_build_object('rows', (1000 * {changed(1, 0.1)})::int::text, 'file', n || '.csv')"
    task = {"run": "n", "position": "p", "id": "'t' || p", "attempts": f"1 + {retries}::int", "outputs": outputs}
    copy_first_row(dagward, "tasks", each_task, task | result(fails))
    attempt = {"run": "n", "task": "p", "number": "a", "started_at": start}
    attempt["ended_at"] = f"{start} + interval '0.4 s' * {changed(0, 30)}"
    each_attempt = f"{each_task}, LATERAL generate_series(1, 1 + {retries}::int) a"
    copy_first_row(dagward, "attempts", each_attempt, attempt | result(f"{fails} OR {retries} AND a = 1"))
    dagward.sql("UPDATE daemon SET last_run = (SELECT max(id) FROM runs)", "VACUUM ANALYZE", "CHECKPOINT")
    dagward.start()


def time_report(dagward: Deployment, name: str, tasks: int) -> Iterator[Figure]:
    found = json.loads(dagward.ask("report", "--json"))
    worst = [found[kind]["items"][0]["dag"] for kind in ("slower", "fallen")]
    if worst != ["dag0", "dag1"] or found["failures"]["total"] != 20:
        raise RuntimeError(f"the report is wrong: {found['summary']}; {worst}")
    took = statistics.median(timed(dagward.command("report")) for _ in range(5))
    yield Figure(name, f"{span(took)}; the daemon's peak is {dagward.peak_mib():.0f} MiB", "2 s", took < 2)
    false = found["slower"]["total"] + found["fallen"]["total"] - 2
    yield Figure(name + ": noise taken for a trend", f"{false} of {2 * tasks - 2:,} durations and outputs")


def report_case(bench: Bench) -> Iterator[Figure]:
    # The first shape has the most runs, and the last has the most tasks whose trends are to be judged.
    for dags, tasks in [(100, 1), (100, 5), (1000, 25)]:
        with bench.deploy({f"dag{index}": dag_file(chain(1), SH_TRUE) for index in range(dags)}) as dagward:
            invent_week(dagward, dags, tasks)
            name = f"`report` on {ATTEMPTS:,} attempts, in {dags:,} DAGs of {tasks}"
            yield from time_report(dagward, name, dags * tasks)
            if tasks == 5:
                add_stamp(dagward)
                yield from waits_beside(dagward, "`report`", partial(dagward.ask, "report"))


def log_text(size: int) -> str:
    """One line in about 13,000 matches each of the patterns."""
    dice = random.Random(1)
    paths = ["orders", "customers", "invoices/open", "listing", "search/results"]
    lines = [
        "WARNING urllib3: Connection reset by peer, retrying",
        "ERROR fetch: the request timed out after 30s",
        "INFO fetch: GET /orders?page=1 gave status 503 in 30012 ms",
        "INFO pool: connected to 10.0.12.7:543",
    ]
    lines += [
        f"{dice.choice(['INFO', 'DEBUG'])} fetch: GET /{dice.choice(paths)}?page={dice.randrange(9999)}"
        f"&id={dice.getrandbits(32):x} gave status {dice.choice([200, 200, 304, 503])} in {dice.randrange(999)} ms"
        for _ in range(size // 60)
    ]
    text = "".join(f"2026-01-01T00:{at // 60 % 60:02}:{at % 60:02}Z {line}\n" for at, line in enumerate(lines))
    return text[: size - 1] + "\n"


def time_to_find(command: Sequence[str | Path], lines: int) -> float:
    """The output is read, since grep stops at the first match if it goes to /dev/null."""
    began = time.perf_counter()
    found = subprocess.check_output(command, env=os.environ | {"LC_ALL": "C"}).count(b"\n")
    if found != lines:
        raise RuntimeError(f"{command[0]} found {found} lines, and not {lines}")
    return time.perf_counter() - began


def grep_case(bench: Bench) -> Iterator[Figure]:
    logs = 1024
    with bench.folder() as folder:
        (folder / "text").write_text(log_text(MIB))
        task = {"shards": logs // 16, "run": f"cat {shlex.quote(str(folder / 'text'))}"}
        with bench.deploy({"logs": json.dumps({"tasks": {"fetch": task}})}) as dagward:
            for _ in range(16):
                dagward.run("logs")
            os.sync()

            def search(pattern: str) -> Callable[[], float]:
                return partial(time_to_find, dagward.command("logs", "--grep", pattern), logs)

            for kind, pattern in PATTERNS.items():
                grep = partial(time_to_find, ["grep", "-rE", pattern, dagward.home / "logs"], logs)
                times = paired(search(pattern), grep, min(bench.pairs, 5))
                result = f"{times.ratio:.2f} times `grep -r`: {span(times.first)} and {span(times.second)}"
                yield Figure(f"`logs --grep` over 1 GiB, with {kind}", result, "1.5 times", times.ratio <= 1.5)
            add_stamp(dagward)
            yield from waits_beside(dagward, "`logs --grep`", search(PATTERNS["one without words"]))
