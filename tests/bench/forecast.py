"""What a day's forecast costs, and what it costs the runs that start meanwhile."""

import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from deployment import Bench
from machine import timed, wait_until
from report import Figure, span
from shapes import SH_TRUE, chain, dag_file, write_files
from speed import stamp_command, start_latency

DAGS = 1000
HOURLY = 500
TASKS = 5


def fleet_of(hourly: int) -> dict[str, str]:
    """The other DAGs are daily. No slot comes in the next ten minutes, so no real run falls into the measurement."""
    first_minute = time.gmtime().tm_min + 10
    dags = {}
    for number in range(DAGS):
        minute = (first_minute + number // 4 % 5 * 10) % 60
        keys: dict[str, object] = {"schedule": f"{minute} {'*' if number < hourly else number // 4 % 6} * * *"}
        if number % 4 == 1:
            keys |= {"after": f"dag{number - 1}", "due": "30m"}
        if number % 5 == 0:
            keys["defaults"] = {"pool": "database"}
        dags[f"dag{number}"] = dag_file(chain(TASKS), SH_TRUE, **keys)
    return dags


def forecast_case(bench: Bench) -> Iterator[Figure]:
    with bench.folder() as folder:
        fleet = fleet_of(HOURLY)
        dags = fleet | {"stamp": dag_file(chain(1), stamp_command(folder / "at"))}
        with bench.deploy(dags, workers=16, pools={"database": 4}) as dagward:
            for dag in fleet:
                dagward.api(f"dags/{dag}/runs", "POST")
            wait_until(lambda: dagward.sql("SELECT count(*) FROM runs WHERE ended_at IS NULL") == "0", "runs", step=1)
            # Tasks of up to 18 s fill the workers and the pool. They are written behind the daemon's back.
            dagward.sql("UPDATE baselines SET seconds = jsonb_build_array(abs(hashtext(dag || task)) % 18)")
            played = json.loads(dagward.ask("forecast", "--json"))
            runs, waits = played["runs"]["total"], played["waits"]["total"]
            if runs != HOURLY * 24 + DAGS - HOURLY or waits == 0 or played["assumptions"]:
                raise RuntimeError(f"the forecast has {runs} runs, {waits} waits, and {played['assumptions']}")

            def time_of(*options: str) -> float:
                return statistics.median(timed(dagward.command("forecast", *options)) for _ in range(5))

            took = time_of()
            work = f"A day's `forecast` for {DAGS:,} DAGs of {TASKS} tasks"
            yield Figure(f"{work}, {HOURLY} hourly and the others daily", span(took), "2 s", took < 2)
            write_files(folder / "all-hourly", fleet_of(DAGS), ".yaml")
            took = time_of("--dags", str(folder / "all-hourly"))
            yield Figure(f"{work}, all hourly, with `--dags`", span(took), "2 s", took < 2)

            alone = statistics.median(start_latency(dagward, folder / "at") for _ in range(51))
            beside = []
            with ThreadPoolExecutor(1) as thread:
                forecasts = [thread.submit(dagward.ask, "forecast") for _ in range(3)]
                while not forecasts[-1].done():
                    beside.append(start_latency(dagward, folder / "at"))
            result = f"{span(statistics.median(beside))}, at most {span(max(beside))}; without one, {span(alone)}"
            yield Figure("Trigger request to task start, during a forecast", result)
