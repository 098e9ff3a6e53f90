"""What many DAGs, many tasks and a long history cost."""

import os
import time
from collections.abc import Callable, Iterator

from deployment import OVERVIEW, Bench, Deployment
from machine import cpu_seconds, files_read, pss_mib, timed, wait_until
from report import Figure, median_of, paired, span
from shapes import SH_TRUE, chain, dag_file, fan, write_files

WORKER = "dagward-worker"


def collectors(count: int, schedule: str = "0 3 29 2 *") -> dict[str, str]:
    text = dag_file(chain(5), "true", schedule=schedule)
    return {f"dag{index}": f"description: Collector {index}\n{text}" for index in range(count)}


def run_each_once(dagward: Deployment) -> None:
    for run in [dagward.api(f"dags/{dag['id']}/runs", "POST") for dag in dagward.api("dags")]:
        dagward.ask("wait", str(run["id"]))


def idle_case(bench: Bench) -> Iterator[Figure]:
    with bench.deploy(collectors(100)) as dagward:
        run_each_once(dagward)
        daemon = dagward.process.pid
        just_after = pss_mib([daemon, *dagward.children(WORKER)])
        wait_until(lambda: not dagward.children(WORKER), "the workers to retire", step=1)
        before = cpu_seconds(daemon)
        time.sleep(60)
        cpu = cpu_seconds(daemon) - before
        memory, database = pss_mib([daemon]), pss_mib(dagward.children("postgres"))
    work = "Idle, 100 DAGs of 5 tasks"
    result = f"{memory:.1f} MiB; {just_after:.1f} until the workers retire; PostgreSQL has {database:.0f}"
    yield Figure(work + ": PSS", result, "20 MiB", memory < 20, memory)
    yield Figure(work + ": CPU", f"{cpu:.4f} s a minute", "0.05 s", cpu < 0.05, cpu)


def files_case(bench: Bench) -> Iterator[Figure]:
    dags = collectors(10_000)
    peaks = []

    def first_start() -> float:
        with bench.deploy({}) as new:
            new.stop()
            write_files(new.dags, dags, ".yaml")
            took = new.start()
            peaks.append(new.peak_mib())
            if (loaded := int(new.sql("SELECT count(version) FROM dags"))) != len(dags):
                raise RuntimeError(f"it was ready with {loaded} DAGs")
        return took

    first = median_of(first_start, min(bench.pairs, 7))
    with bench.deploy(dags) as dagward:

        def restart() -> float:
            dagward.stop()
            return dagward.start()

        again = median_of(restart, min(bench.pairs, 7))
        with files_read(dagward.dags) as read:
            write_files(dagward.dags, {"dag7": "owner: edited\n" + dags["dag7"]}, ".yaml")
            wait_until(lambda: dagward.api("dags/dag7")["owner"] == "edited", "the edit")
        peak = max(*peaks, dagward.peak_mib())
    work = "10,000 DAG files"
    yield Figure(work + ": ready", span(first), "5 s", first <= 5, first)
    yield Figure(work + ": ready after a restart", span(again), "5 s", again <= 5, again)
    yield Figure(work + ": peak memory", f"{peak:.0f} MiB", "200 MiB", peak < 200, peak)
    yield Figure(work + ": read after one edit", f"{len(read)} file", "1 file", len(read) == 1)


def delay_of_next_slot(dagward: Deployment, every: int, runs: int) -> float:
    """Until another connection sees all of its runs."""
    slot = f"to_timestamp({(int(time.time() + 1) // every + 1) * every})"
    watch = f"""DO $$ BEGIN
      PERFORM pg_sleep_until({slot});
      WHILE (SELECT count(*) FROM runs WHERE interval_end = {slot}) < {runs} LOOP PERFORM pg_sleep(0.003); END LOOP;
    END $$"""
    return float(dagward.sql("SET statement_timeout = '1min'", watch, f"SELECT extract(epoch FROM now() - {slot})"))


def due_case(bench: Bench) -> Iterator[Figure]:
    every = 8

    def delay_of_new_daemon() -> float:
        """Its start is well before a slot, so that it meets that slot with no other work."""
        wait_until(lambda: time.time() % every < every - 5, "the slot to pass")
        with bench.deploy(collectors(1000, f"every {every}s")) as dagward:
            return delay_of_next_slot(dagward, every, 1000)

    delay = median_of(delay_of_new_daemon, bench.pairs)
    result = f"every run is stored after {span(delay)}"
    yield Figure("1,000 DAGs due in the same second", result, "1 s", delay <= 1, delay)


def sleepers_case(bench: Bench) -> Iterator[Figure]:
    count = 500
    with bench.deploy({"sleep": dag_file(fan(count), ["sleep", "600"])}, workers=count) as dagward:
        dagward.ask("trigger", "sleep")
        wait_until(lambda: len(dagward.children("sleep")) == count, "the sleepers", step=0.5)
        time.sleep(30)  # So that each worker has sampled its task's memory several times.
        workers = dagward.children(WORKER)
        memory = pss_mib(workers) / len(workers)
        dagward.api(OVERVIEW)
        dagward.ask("reload")
        held = int(dagward.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'dagward%'"))
    yield Figure("500 sleeping tasks: PSS", f"{memory:.2f} MiB a worker", "1 MiB", memory < 1, memory)
    yield Figure("500 sleeping tasks: database connections", str(held), "4", held <= 4, held)


def large_beside_small(bench: Bench, kind: str, text_of: Callable[[int], str]) -> Iterator[Figure]:
    peaks = []

    def cost(size: int) -> float:
        with bench.deploy({"work": text_of(size)}, workers=8) as dagward:
            took = dagward.run("work")
            peaks.append(dagward.peak_mib())
        return took / size

    costs = paired(lambda: cost(100_000), lambda: cost(10_000), min(bench.pairs, 3))
    result = f"{costs.ratio:.2f} times: {span(costs.first)} and {span(costs.second)} each"
    work = f"A run of 100,000 {kind}"
    yield Figure(work + " beside one of 10,000", result, "1.25 times", costs.ratio <= 1.25, costs.first)
    yield Figure(work + ": peak memory", f"{max(peaks):.0f} MiB", "200 MiB", max(peaks) < 200, max(peaks))


def large_run_case(bench: Bench) -> Iterator[Figure]:
    return large_beside_small(bench, "tasks", lambda size: dag_file(fan(size), SH_TRUE))


def instances_case(bench: Bench) -> Iterator[Figure]:
    def two_fan_outs(size: int) -> str:
        task = f'run: [/bin/sh, -c, "true"], shards: {size // 2}'
        return f"tasks:\n  first: {{{task}}}\n  second: {{{task}, needs: first}}\n"

    return large_beside_small(bench, "instances", two_fan_outs)


def multiply_history(dagward: Deployment, copies: int) -> None:
    """Copies the real runs under new ids and earlier times, behind the daemon's back."""
    runs = int(dagward.sql("SELECT max(id) FROM runs"))
    dagward.process.kill()  # Its database lives on.
    dagward.process.wait()
    for table, key in {"runs": "id", "tasks": "run", "attempts": "run"}.items():
        columns = dagward.sql(f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0")
        earlier = f" - ({copies} - copy) * interval '10 minutes'"
        changes = {key: f" + copy * {runs}", "started_at": earlier, "ended_at": earlier, "created_at": earlier}
        values = ", ".join(column + changes.get(column, "") for column in columns.split())
        source = f"{table}, generate_series(1, {copies - 1}) copy ORDER BY copy, {key}"
        dagward.sql(f"INSERT INTO {table} ({', '.join(columns.split())}) SELECT {values} FROM {source}")
    dagward.sql("UPDATE daemon SET last_run = (SELECT max(id) FROM runs)", "VACUUM ANALYZE", "CHECKPOINT")
    dagward.start()


def history_case(bench: Bench) -> Iterator[Figure]:
    work = {"work": dag_file(chain(1000), SH_TRUE)}
    with bench.deploy(collectors(100), workers=8) as old, bench.deploy(collectors(100) | work, workers=8) as new:
        run_each_once(old)
        multiply_history(old, 2000)
        attempts = int(old.sql("SELECT count(*) FROM attempts"))
        write_files(old.dags, work, ".yaml")
        old.ask("reload")
        os.sync()
        times = paired(lambda: old.run("work"), lambda: new.run("work"), bench.pairs)
        status = median_of(lambda: timed(old.command("status")), 21)
        overview = median_of(lambda: old.time_to_answer(OVERVIEW), 21)
    name = f"{attempts:,} attempts in the history"
    result = f"{times.ratio:.2f} times none: {span(times.first)} and {span(times.second)}"
    yield Figure(name + ": the chain", result, "1.25 times", times.ratio <= 1.25, times.first)
    yield Figure(name + ": `status`", span(status), "100 ms", status < 0.1, status)
    yield Figure(name + ": the overview's request", span(overview), "100 ms", overview < 0.1, overview)
