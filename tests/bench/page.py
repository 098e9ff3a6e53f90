"""How long each view of the web page takes to be drawn, with many DAGs and a long history."""

import json
import statistics
from collections.abc import Iterator

from chromium import open_tab
from deployment import Bench, Deployment
from machine import wait_until
from report import Figure, say, span
from year import DAGS, HOURLY, LATE, fleet, invent_year

LOADS = 3


def views(run: int) -> dict[str, str]:
    """Each URL, with a selector for something that only its finished view has. The run is one with a real log."""
    dag = f"/dags/dag{HOURLY[0] + 9}"
    return {
        "/": ".strip",
        "/incidents": ".incident",
        "/activity": "tbody tr",
        dag: ".grid",
        dag + "?view=plots": ".plot polyline",
        dag + "?view=why": ".why li",
        dag + "?view=graph": ".node",
        dag + "?view=cursors": ".empty",
        dag + "?view=coverage": ".month .day-failed",
        dag + "?view=missed": ".empty",
        dag + "?view=backfills": ".empty",
        dag + "?view=yaml": ".source",
        dag + "?view=activity": "tbody tr",
        f"/runs/{run}": ".timeline a",
        f"/runs/{run}/tasks/fetch": ".log .row",
        "/runs": ".run-dag",
        "/runs?failed=true&tag=tag7&since=30d": ".run-dag",
        "/runs?failed=true&cause=503+from+t": ".run-dag",
        "/runs?view=logs&grep=page": ".matches li",
        "/coverage": ".days .day-failed",
        "/graph": ".dag-graph .holds",
        "/graph?dag=dag100": ".dag-graph .node",
        "/forecast?assume=1m": ".time-track .runs",
        "/report": ".trend circle",
    }


def check_hold_up(dagward: Deployment) -> None:
    wanted = {"dag": "dag0", "held": sorted(f"dag{number}" for number in LATE), "late": len(LATE)}
    wait_until(lambda: dagward.api("graph")["hold_ups"][:1] == [wanted], "the graph to blame dag0", 20, 0.5)


def page_case(bench: Bench) -> Iterator[Figure]:
    with bench.deploy(fleet(), workers=16, pools={"database": 8}, retention="400d") as dagward:
        invent_year(dagward)
        check_hold_up(dagward)
        run = json.loads(dagward.ask("trigger", "dag950", "--wait", "--json"))["id"]
        work = f"{DAGS:,} DAGs and a year of {int(dagward.sql('SELECT count(*) FROM runs')):,} runs"
        say(work)
        with open_tab(dagward.folder / "profile") as tab:
            tab.time_to_draw(dagward.ask("ui"), ".strip")
            for url, selector in views(run).items():
                times = [tab.time_to_draw(f"http://127.0.0.1:{dagward.port}{url}", selector) for _ in range(LOADS)]
                result = f"{span(statistics.median(times))}, at most {span(max(times))}"
                yield Figure(f"{work}: `{url}` is drawn", result, "1 s", max(times) < 1)
