"""What a watched folder of many files costs."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from deployment import Bench, Deployment
from machine import cpu_seconds, pss_mib, wait_until
from report import Figure, paired, span
from shapes import SH_TRUE, chain, dag_file, write_files

FILES = 100_000
SETTLE = 0.1
MODIFIED = 1_700_000_000


def fill(folder: Path) -> None:
    """The files are all of one version."""
    folder.mkdir()
    for index in range(FILES):
        path = folder / f"{index}.csv"
        path.touch()
        os.utime(path, (MODIFIED, MODIFIED))


def note_as_run(dagward: Deployment, folder: Path) -> None:
    """Stores what the files' runs would have, behind the daemon's back."""
    rows = f"'load', '{folder}/' || n || '.csv', '{MODIFIED}.000000000 0' FROM generate_series(0, {FILES - 1}) n"
    dagward.sql(f"INSERT INTO seen_files (dag, path, version) SELECT {rows}")


def runs_of_files(dagward: Deployment) -> int:
    return int(dagward.sql("SELECT count(*) FROM runs WHERE dag = 'load'"))


def delay_of_new_file(path: Path) -> float:
    done = path.with_suffix(".csv.done")
    began = time.perf_counter()
    path.touch()
    wait_until(done.exists, "the file's run", step=0.002)
    return time.perf_counter() - began - SETTLE


def old_files_case(bench: Bench) -> Iterator[Figure]:
    work = {"work": dag_file(chain(1000), SH_TRUE)}
    with bench.deploy(work, workers=8) as watching, bench.deploy(work, workers=8) as plain:
        folder = watching.folder / "in"
        fill(folder)
        load = dag_file(
            chain(1), 'touch "$DAGWARD_FILE.done"', watch=f"{folder}/*.csv", settle=f"{SETTLE}s", start_paused=True
        )
        write_files(watching.dags, {"load": load}, ".yaml")
        wait_until(lambda: f"run: {FILES}." in watching.ask("reload") + watching.ask("why", "load"), "the flood")
        flooded = paired(lambda: watching.run("work"), lambda: plain.run("work"), bench.pairs)

        note_as_run(watching, folder)
        watching.stop()
        ready = watching.start()
        watching.ask("resume", "load")
        delay = statistics.median(delay_of_new_file(folder / f"new{index}.csv") for index in range(11))
        old = paired(lambda: watching.run("work"), lambda: plain.run("work"), bench.pairs)
        time.sleep(30)  # The new files cause one more listing.
        before = cpu_seconds(watching.process.pid)
        time.sleep(60)
        cpu, memory = cpu_seconds(watching.process.pid) - before, pss_mib([watching.process.pid])
        if (runs := runs_of_files(watching)) != 11:
            raise RuntimeError(f"11 new files had {runs} runs")
    for name, times in {f"{FILES:,} files that wait": flooded, f"{FILES:,} old files": old}.items():
        result = f"{times.ratio:.2f} times none: {span(times.first)} and {span(times.second)}"
        yield Figure(name + ": the chain", result, "1.25 times", times.ratio <= 1.25)
    name = f"{FILES:,} old files"
    yield Figure(name + ": ready after a restart", span(ready), "5 s", ready <= 5)
    yield Figure(name + ": from a new one's `settle` to its task", span(delay), "250 ms", delay <= 0.25)
    yield Figure(name + ": idle", f"{cpu:.4f} s of CPU a minute; {memory:.0f} MiB", "0.05 s", cpu < 0.05)
