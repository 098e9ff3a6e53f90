"""Whether anything grows under a steady load."""

import os
import time
from collections.abc import Callable, Iterator

from deployment import OVERVIEW, Bench, Deployment
from machine import MIB, memory_field
from report import Figure, say
from scale import collectors

MINUTES = 30
SLACK = 1.1

COLLECTOR = """schedule: every 2s
tasks:
  fetch:
    run: printf 'cursor=%s\\nrows=5\\n' "$EPOCHSECONDS" | tee -a "$DAGWARD_OUTPUT"
    cursor: {initial: "0", order: number}
    expect: {rows: {min: 1}}
  load: {needs: fetch, shards: 4, run: 'echo loaded | tee "$TMPDIR/part" "$DAGWARD_RUN_DIR/part"'}
"""
FLAKY = """schedule: every 2s
tasks:
  work: {run: 'echo "error: no luck"; ((RANDOM % 2))', retries: 1, retry_delay: 100ms}
"""


def gauges(dagward: Deployment) -> dict[str, Callable[[], float]]:
    daemon = dagward.process.pid
    return {
        "the daemon's MiB": lambda: memory_field(daemon, "status", "VmRSS"),
        "descriptors": lambda: len(os.listdir(f"/proc/{daemon}/fd")),
        "the database's MiB": lambda: int(dagward.sql("SELECT pg_database_size(current_database())")) / MIB,
        "folders of logs": lambda: len(os.listdir(dagward.home / "logs")),
    }


def soak_case(bench: Bench) -> Iterator[Figure]:
    dags = collectors(16, "every 2s") | {"fetch1": COLLECTOR, "fetch2": COLLECTOR, "flaky1": FLAKY, "flaky2": FLAKY}
    channels = {"sink": {"type": "command", "run": "cat > /dev/null"}}
    with bench.deploy(dags, retention="2m", channels=channels) as dagward:
        samples: dict[str, list[float]] = {name: [] for name in gauges(dagward)}
        for minute in range(1, MINUTES + 1):
            for _ in range(6):
                time.sleep(10)
                dagward.api(OVERVIEW)
                for name, gauge in gauges(dagward).items():
                    samples[name].append(gauge())
            say(f"minute {minute}: " + ", ".join(f"{name} {values[-1]:.4g}" for name, values in samples.items()))
        runs = int(dagward.sql("SELECT last_run FROM daemon"))
    for name, values in samples.items():
        third = len(values) // 3
        first, second, last = (max(values[start : start + third]) for start in (0, third, 2 * third))
        result = f"at most {first:.4g}, {second:.4g} and {last:.4g}, by thirds"
        yield Figure(f"{runs:,} runs in {MINUTES} minutes: {name}", result, "level", last <= second * SLACK, last)
