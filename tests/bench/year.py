"""A thousand DAGs with a year of history, in which one DAG has failed and made twenty others late."""

import json
import subprocess
import time

from deployment import Deployment
from insight import copy_first_row
from machine import wait_until

DAGS = 1000
DAYS = 365
HOURLY = range(DAGS - 10, DAGS)
LATE = range(1, 21)
BEHIND_HUB = range(101, 300)
# Each DAG is halfway between two slots, so no real run falls into the measurement.
LAST_DAILY_SLOT = int(time.time()) // 60 * 60 - 12 * 3600
LAST_HOURLY_SLOT = LAST_DAILY_SLOT + 23 * 1800


def dag_of(number: int) -> str:
    """`dag0` has twenty followers, and `dag100` has a tree of 199. From 300 on, each five are linked or stand alone."""
    fetch = {"run": "seq -f 'fetched page %g' 2000; echo rows=1000 >> $DAGWARD_OUTPUT; test $DAGWARD_RUN != 1"}
    load: dict[str, object] = {"needs": "fetch", "run": "true", "pool": "database"}
    dag: dict[str, object] = {"name": f"수집 {number}", "owner": f"team{number % 12}", "tags": [f"tag{number % 30}"]}
    if number in LATE:
        dag |= {"after": "dag0", "due": "2h"}
    elif number in BEHIND_HUB:
        dag["after"] = f"dag{100 + (number - 101) // 8}"
    elif 300 <= number < 800 and number % 5 > 0:
        dag["after"] = [f"dag{number - number % 5}", *([f"dag{number - 1}"] if number % 5 > 2 else [])]
    else:
        slot = time.gmtime(LAST_HOURLY_SLOT if number in HOURLY else LAST_DAILY_SLOT)
        dag["schedule"] = f"{slot.tm_min} {'*' if number in HOURLY else slot.tm_hour} * * *"
    if 800 <= number < 900 and number % 2 == 0:
        load = {"needs": "fetch", "dag": f"dag{number + 1}"}
    return json.dumps(dag | {"timezone": "UTC", "tasks": {"fetch": fetch, "load": load}}, ensure_ascii=False)


def fleet() -> dict[str, str]:
    return {f"dag{number}": dag_of(number) for number in range(DAGS)}


def list_slots(dagward: Deployment, first_run: int) -> None:
    """Makes a table with a row for each run to invent. One in 47 has failed, and so has the last of `dag0`, whose
    followers have had no run since. `nth` is the number of its DAG, and `age` counts the slots after it."""
    is_hourly = f"nth >= {HOURLY[0]}"
    dagward.sql(
        f"""CREATE UNLOGGED TABLE invented AS
        SELECT {first_run} - 1 + row_number() OVER (ORDER BY slot, nth) AS n, id AS name, version AS its_version,
          nth, age, slot, step, CASE WHEN age = 0 THEN nth = 0 ELSE (nth * 13 + age) % 47 = 0 END AS fails
        FROM dags, LATERAL (SELECT substr(id, 4)::int AS nth) a,
          LATERAL (SELECT CASE WHEN {is_hourly} THEN 24 ELSE 1 END AS a_day) b,
          LATERAL (SELECT interval '24h' / a_day AS step) c, generate_series(0, {DAYS} * a_day - 1) age,
          LATERAL (SELECT to_timestamp(CASE WHEN {is_hourly} THEN {LAST_HOURLY_SLOT} ELSE {LAST_DAILY_SLOT} END)
                          - age * step AS slot) d
        WHERE NOT (age = 0 AND nth BETWEEN {LATE[0]} AND {LATE[-1]})""",
        "ANALYZE invented",
    )


def invent_runs(dagward: Deployment) -> None:
    """Twelve DAGs have got slower in the last four days, and twelve others give fewer rows."""
    cause = "'HTTP 503 from ' || chr(97 + nth % 20) || '.example'"

    def result(failed: str, prefix: str = "") -> dict[str, str]:
        return {
            "state": f"CASE WHEN {failed} THEN 'failed' ELSE 'success' END",
            "reason": f"CASE WHEN {failed} THEN 'exit' END",
            "cause": f"CASE WHEN {failed} THEN '{prefix}' || {cause} ELSE '' END",
        }

    def changed(first: int, factor: float) -> str:
        has_changed = f"nth BETWEEN {first} AND {first + 11} AND age < 4"
        return f"(0.9 + random() / 5) * CASE WHEN {has_changed} THEN {factor} ELSE 1 END"

    run = {"id": "n", "dag": "name", "version": "its_version", "trigger": "'schedule'", "scheduled_by": "name"}
    run |= {"interval_start": "slot - step", "interval_end": "slot", "for_slot": "true", "created_at": "slot"}
    run |= {"started_at": "slot", "ended_at": "slot + interval '1 minute'"}
    copy_first_row(dagward, "runs", "invented", run | result("fails", "load: "))
    each_task = "invented, LATERAL generate_series(0, 1 + 0 * age) p"
    task = {"run": "n", "position": "p", "id": "(ARRAY['fetch', 'load'])[p + 1]", "attempts": "1"}
    task["outputs"] = f"jsonb_build_object('rows', (1000 * {changed(40, 0.1)})::int::text)"
    copy_first_row(dagward, "tasks", each_task, task | result("fails AND p = 1"))
    attempt = {"run": "n", "task": "p", "started_at": "slot", "ended_at": f"slot + interval '5 s' * {changed(30, 9)}"}
    copy_first_row(dagward, "attempts", each_task, attempt | result("fails AND p = 1"))


def invent_coverage(dagward: Deployment) -> None:
    """The failures of the last two months are still gaps in one DAG of ten, and the others were made good."""
    is_gap = "fails AND (age = 0 OR nth % 10 = 9 AND slot > now() - interval '60 days')"
    dagward.sql(
        "DELETE FROM spans",
        f"""INSERT INTO spans SELECT name, min(slot - step), max(slot), CASE WHEN is_gap THEN 'failed' ELSE 'done' END
        FROM (SELECT *, {is_gap} AS is_gap, count(*) FILTER (WHERE {is_gap}) OVER (PARTITION BY name ORDER BY slot) part
              FROM invented) parts GROUP BY name, part, is_gap""",
        f"""INSERT INTO spans SELECT 'dag' || late, slot - step, slot, 'upstream'
        FROM invented, generate_series({LATE[0]}, {LATE[-1]}) late WHERE nth = 0 AND age = 0""",
        f"""UPDATE dags SET watched_since = now() - interval '{DAYS} days', last_success = slot
        FROM (SELECT name, max(slot) AS slot FROM invented WHERE NOT fails GROUP BY name) latest WHERE name = id""",
    )


def invent_year(dagward: Deployment) -> None:
    """Copies one real failed run, with its incident and its trigger, behind the daemon's back."""
    subprocess.run(dagward.command("trigger", "dag0", "--wait"), capture_output=True)
    wait_until(lambda: dagward.api("incidents"), "the incident")
    first = int(dagward.sql("SELECT greatest(last_run, last_incident, last_serial) FROM daemon")) + 1
    dagward.process.kill()  # Its database lives on.
    dagward.process.wait()
    list_slots(dagward, first)
    invent_runs(dagward)
    invent_coverage(dagward)
    failures = "(SELECT * FROM invented WHERE fails AND age > 0) failures"
    incident = {"id": "n", "dag": "name", "opened_at": "slot", "resolved_at": "slot + step"}
    copy_first_row(dagward, "incidents", failures, incident)
    copy_first_row(dagward, "actions", failures, {"id": "n", "at": "slot", "dag": "name", "run": "n"})
    dagward.sql(
        "UPDATE daemon SET (last_run, last_incident, last_serial) = (SELECT max(n), max(n), max(n) FROM invented)",
        "DROP TABLE invented",
        "VACUUM ANALYZE",
        "CHECKPOINT",
    )
    dagward.start()
