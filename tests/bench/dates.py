"""What coverage, waiting slots and `each` cost."""

import json
import statistics
import time
from collections.abc import Iterator

from deployment import Bench
from machine import cpu_seconds, timed, wait_until
from report import Figure, paired, span
from scale import run_each_once
from shapes import SH_TRUE, chain, dag_file

DAGS = 1000
HOURS = 5 * 8760
GAPS_OF_A_DAG = 10
WAITING = 10_000


def coverage_case(bench: Bench) -> Iterator[Figure]:
    """Running 44 million slots would take days, so their spans are written behind the daemon's back."""
    hourly = dag_file(chain(1), SH_TRUE, schedule="@hourly", start_paused=True, catchup="all")
    with bench.deploy({f"dag{number}": hourly for number in range(DAGS)}) as dagward:
        run_each_once(dagward)
        dagward.sql("SELECT")
        dagward.process.kill()
        dagward.process.wait()
        step = HOURS // GAPS_OF_A_DAG
        dagward.sql(
            "DELETE FROM spans",
            "INSERT INTO spans SELECT id, origin + first * interval '1h', origin + last * interval '1h', state "
            f"FROM dags, generate_series(0, {HOURS - step}, {step}) hour, "
            f"LATERAL (VALUES (hour, hour + 2, 'failed'), (hour + 2, hour + {step}, 'done')) s (first, last, state), "
            f"(SELECT date_trunc('hour', now()) - interval '{HOURS}h' AS origin) o",
            "ANALYZE",
        )
        dagward.start()
        if len(json.loads(dagward.ask("gaps", "--json"))) != DAGS * GAPS_OF_A_DAG:
            raise RuntimeError("the daemon does not list the gaps")
        for command in "status", "gaps":
            took = statistics.median(timed(dagward.command(command)) for _ in range(21))
            work = f"{DAGS:,} DAGs, five years of hourly slots, {DAGS * GAPS_OF_A_DAG:,} gaps: `{command}`"
            yield Figure(work, span(took), "100 ms", took < 0.1)


def waiting_slots_case(bench: Bench) -> Iterator[Figure]:
    dags = {
        "up": dag_file(chain(1), SH_TRUE, schedule="@hourly", start_paused=True, catchup="all"),
        "down": dag_file(chain(1), SH_TRUE, schedule="@hourly", start_paused=True, after="up"),
    }
    with bench.deploy(dags) as dagward:
        dagward.ask("backfill", "down", "--from", "2020-01-01", "--to", "2021-02-20T15:00:00")
        wait_until(lambda: int(dagward.sql("SELECT count(*) FROM runs")) == WAITING, "the runs to wait")
        before = cpu_seconds(dagward.process.pid)
        time.sleep(60)
        cpu = cpu_seconds(dagward.process.pid) - before
        result = f"{cpu:.4f} s a minute, at a peak of {dagward.peak_mib():.0f} MiB"
    yield Figure(f"{WAITING:,} waiting slots: CPU", result, "0.05 s", cpu < 0.05)


def each_case(bench: Bench) -> Iterator[Figure]:
    def chained(size: int) -> str:
        tasks = {"first": {"shards": size}, "a": {"each": "first"}, "b": {"each": "a"}, "c": {"each": "b"}}
        return json.dumps({"defaults": {"run": SH_TRUE}, "tasks": tasks})

    with bench.deploy({"large": chained(10_000), "small": chained(1000)}, workers=8) as dagward:
        times = paired(lambda: dagward.run("large") / 10, lambda: dagward.run("small"), 3)
    result = f"{times.ratio:.2f} times the cost for each instance"
    yield Figure("Three chained `each` tasks of 10,000, beside 1,000", result, "1.25 times", times.ratio <= 1.25)
