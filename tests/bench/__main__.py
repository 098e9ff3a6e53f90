"""Runs Dagward and its peers on the same work, and prints a table. Exits with 1 if a target is missed."""

import argparse
import sys
from pathlib import Path

import dates
import deploys
import forecast
import growth
import insight
import page
import pods
import scale
import speed
import watch
from comparison import beside_earlier
from deployment import Bench, Case
from machine import hardware
from peer import airflow_case, bash_case
from report import Figure, say, table
from soak import soak_case

PROJECT = Path(__file__).resolve().parents[2]

USUAL: dict[str, Case] = {
    "chain": speed.chain_case,
    "fan": speed.fan_case,
    "bash": bash_case,
    "cgroup": speed.cgroup_case,
    "slow-disk": speed.slow_disk_case,
    "latency": speed.latency_case,
    "log": speed.log_case,
    "idle": scale.idle_case,
    "files": scale.files_case,
    "due": scale.due_case,
    "sleepers": scale.sleepers_case,
}
LONG: dict[str, Case] = {
    "airflow": lambda bench: airflow_case(bench, PROJECT / "build-airflow"),
    "large-run": scale.large_run_case,
    "instances": scale.instances_case,
    "shard-cursors": growth.shard_cursors_case,
    "approvals": growth.approvals_case,
    "changes-within": growth.changes_within_case,
    "history": scale.history_case,
    "error-log": speed.error_log_case,
    "report": insight.report_case,
    "grep": insight.grep_case,
    "forecast": forecast.forecast_case,
    "page": page.page_case,
    "coverage": dates.coverage_case,
    "waiting-slots": dates.waiting_slots_case,
    "each": dates.each_case,
    "watch": watch.old_files_case,
    "extends": deploys.extends_case,
    "commit": deploys.commit_case,
    "short-pods": pods.short_pods_case,
    "running-pods": pods.running_pods_case,
    "soak": soak_case,
}


def main() -> int:
    cases = USUAL | LONG
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"by default {', '.join(USUAL)}; also {', '.join(LONG)}, or all"
    )
    parser.add_argument("--pairs", type=int, default=11, help="runs of each side in the short cases (default: 11)")
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure (default: /var/tmp)")
    parser.add_argument("--program", type=Path, default=PROJECT / "build/dagward", help="another build of dagward")
    parser.add_argument("--beside", metavar="COMMIT", help="also build this commit, and compare each case with it")
    parser.add_argument("--rounds", type=int, default=1, help="with --beside, repeats of each case (default: 1)")
    arguments = parser.parse_args()
    names = list(cases) if arguments.cases == ["all"] else arguments.cases or list(USUAL)
    if unknown := [name for name in names if name not in cases]:
        parser.error(f"there is no case {unknown[0]}; there are {', '.join(cases)}")

    bench = Bench(arguments.program.resolve(), arguments.folder.resolve(), max(arguments.pairs, 1))
    figures: list[Figure] = []
    try:
        for name in names:
            say(name)
            if arguments.beside:
                earlier = PROJECT / "build-earlier" / arguments.beside / "dagward"
                figures += beside_earlier(cases[name], bench, earlier, max(arguments.rounds, 1))
            else:
                figures += cases[name](bench)
    finally:
        print(f"\n{hardware()}\n\n{table(figures)}")
    return 0 if all(figure.holds for figure in figures) else 1


sys.exit(main())
