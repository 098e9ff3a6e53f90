"""What a task costs, beside programs that store nothing."""

import json
import os
import random
import shlex
import statistics
import string
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from deployment import Bench, Deployment
from machine import MIB, timed
from report import Figure, median_of, paired, samples, span
from shapes import SH_TRUE, Graph, chain, dag_file, fan, ninja_file, write_files

TASKS = 1000
WORKERS = 8


def beside_ninja(bench: Bench, work: str, graph: Graph, most: float) -> Iterator[Figure]:
    with bench.deploy({"work": dag_file(graph, SH_TRUE)}, workers=WORKERS) as dagward:
        (dagward.folder / "build.ninja").write_text(ninja_file(graph))
        dagward.run("work")
        before = dagward.commits()
        ninja = ["ninja", f"-j{WORKERS}"]
        times = paired(lambda: dagward.run("work"), lambda: timed(ninja, dagward.folder), bench.pairs)
        commits = (dagward.commits() - before) / bench.pairs / len(graph)
    result = f"{times.ratio:.2f} times ninja: {span(times.first)} and {span(times.second)}"
    yield Figure(work, result, f"{most} times", times.ratio <= most, times.first)
    yield Figure(work + ": commits", f"{commits:.2f} for each task")


def chain_case(bench: Bench) -> Iterator[Figure]:
    return beside_ninja(bench, f"Chain of {TASKS:,}", chain(TASKS), 2.5)


def fan_case(bench: Bench) -> Iterator[Figure]:
    return beside_ninja(bench, f"Fan of {TASKS:,}", fan(TASKS), 1.5)


def cgroup_case(bench: Bench) -> Iterator[Figure]:
    work = "A task's cgroup"
    is_version_2 = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    if os.geteuid() != 0 or (is_version_2 and not Path("/run/systemd/system").exists()):
        yield Figure(work, "not measured: it takes root, and with version 2 of cgroups also systemd")
        return
    delegated = ["systemd-run", "--quiet", "--scope", "--property=Delegate=yes"] if is_version_2 else []
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -r -t tmpfs none /sys/fs/cgroup && exec "$@"', "sh"]
    dags = {
        "chain": dag_file(chain(TASKS), SH_TRUE),
        "fan": dag_file(fan(TASKS), SH_TRUE),
    }
    with bench.deploy(dags, delegated, workers=WORKERS) as used, bench.deploy(dags, hidden, workers=WORKERS) as unused:
        if ["the kernel holds" in each.ask("doctor") for each in (used, unused)] != [True, False]:
            raise RuntimeError("exactly one of the two daemons must have cgroups")
        for dag in dags:
            times = paired(partial(used.run, dag), partial(unused.run, dag), bench.pairs)
            added = (times.ratio - 1) * times.second / TASKS * 1000
            result = f"{added:.2f} ms, with version {2 if is_version_2 else 1}"
            yield Figure(f"{work}, in the {dag}", result, "0.5 ms", added <= 0.5)


def slow_disk_case(bench: Bench) -> Iterator[Figure]:
    graphs = {"Chain": chain(TASKS), "Fan": fan(TASKS)}
    with bench.deploy({name.lower(): dag_file(graphs[name], SH_TRUE) for name in graphs}, workers=WORKERS) as dagward:
        dagward.sql(
            "ALTER SYSTEM SET commit_delay = 2000", "ALTER SYSTEM SET commit_siblings = 0", "SELECT pg_reload_conf()"
        )
        for name in graphs:
            took = median_of(partial(dagward.run, name.lower()), 3)
            yield Figure(f"{name} of {TASKS:,}, 2 ms added to each commit", span(took), cost=took)


def stamp_command(stamps: Path) -> str:
    return f'echo "$EPOCHREALTIME" > {shlex.quote(str(stamps))}'


def start_latency(dagward: Deployment, stamps: Path) -> float:
    """From before the HTTP request to the first command of the DAG `stamp`."""
    dagward.api("daemon")
    asked = time.time()
    run = dagward.api("dags/stamp/runs", "POST")["id"]
    dagward.api(f"runs/{run}/progress?wait=10s")
    return float(stamps.read_text().replace(",", ".")) - asked


def latency_case(bench: Bench) -> Iterator[Figure]:
    with bench.folder() as folder, bench.deploy({"stamp": dag_file(chain(1), stamp_command(folder / "at"))}) as dagward:

        def after_a_pause() -> float:
            time.sleep(0.1)  # Caches go cold between real triggers.
            return start_latency(dagward, folder / "at")

        times = samples(after_a_pause, 51)
    usual = statistics.median(times)
    yield Figure("Trigger request to task start", f"{span(usual)}; the first, {span(times[0])}", cost=usual)


def beside_cat(bench: Bench, work: str, lines: list[str], most: float) -> Figure:
    """A task prints the lines over and over, with a secret among them, and its log is masked and scanned."""
    secret = "s3cr3t-0f-the-benchmark"
    block = f"2026-01-01T00:00:00Z DEBUG GET /listing?key={secret}\n" + "".join(lines)
    with bench.folder() as folder:
        write_files(folder / "secrets", {"KEY": secret}, "")
        (folder / "text").write_text((block * (16 * MIB // len(block) + 1))[: 16 * MIB])
        command = "cat" + f" {shlex.quote(str(folder / 'text'))}" * 64
        dag = dag_file(chain(1), command, secrets=["KEY"])
        with bench.deploy({"log": dag}, secrets_dir=str(folder / "secrets"), max_log_size="2GiB") as dagward:

            def cleared(took: float, files: list[Path]) -> float:
                for file in files:
                    file.unlink()
                return took

            def masked() -> float:
                took = dagward.run("log")
                (log,) = [each for each in (dagward.home / "logs").rglob("*") if each.is_file()]
                with log.open() as file:
                    start = file.read(MIB)
                if secret in start or "key=***" not in start or log.stat().st_size < 1023 * MIB:
                    raise RuntimeError(f"the log is not whole, or not masked: {json.dumps(start[:200])}")
                return cleared(took, [log])

            def piped() -> float:
                return cleared(timed(["bash", "-c", command + " | cat > copy"], folder), [folder / "copy"])

            times = paired(masked, piped, bench.pairs)
    result = f"{times.ratio:.2f} times `| cat`: {span(times.first)} and {span(times.second)}"
    return Figure(work, result, f"{most} times", times.ratio <= most, times.first)


def log_case(bench: Bench) -> Iterator[Figure]:
    lines = [f"2026-01-01T00:00:00Z INFO fetched page {page} of the listing, status 200\n" for page in range(990)]
    lines += [f"2026-01-01T00:00:00Z ERROR row {row} has no price\n" for row in range(9)]
    yield beside_cat(bench, "1 GiB of log, masked and scanned for suspects", lines, 1.5)


def error_log_case(bench: Bench) -> Iterator[Figure]:
    """Each line names another customer, so the scanner has seen none of them before."""
    dice = random.Random(1)
    customers = ("".join(dice.choices(string.ascii_lowercase, k=8)) for _ in range(250_000))
    lines = [f"2026-01-01T00:00:00Z ERROR cannot find the address of {customer}\n" for customer in customers]
    yield beside_cat(bench, "1 GiB of log, all of it errors", lines, 5)
