"""Answers Airflow's questions about other runs, from those that Dagward has kept."""

import json
import os
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any

from airflow.sdk.api.datamodels._generated import DagRun

from dagward_airflow.names import CONF_PARAM, DATE_PARAM, dagward_id
from dagward_airflow.params import param_text
from dagward_airflow.runner import daemon
from dagward_airflow.runner.attempt import Attempt, parse_time
from dagward_airflow.runner.dates import RUN_TYPES, dates_of, given_date
from dagward_airflow.runner.failure import CannotRun

# Airflow calls a run of nothing but skips a success.
RUN_STATES = {"skipped": "success", "cancelled": "failed"}
TASK_STATES = {"cancelled": "failed", "pending": "scheduled", "waiting": "up_for_retry"}


def run_state(run: Any) -> str:
    return str(RUN_STATES.get(run["state"], run["state"]))


def task_state(task: Any) -> str:
    """The runner cannot end a task as `upstream_failed`, so it says so in an output."""
    return str(task["outputs"].get("airflow.state") or TASK_STATES.get(task["state"], task["state"]))


class History:
    def __init__(self, attempt: Attempt, dag: Any) -> None:
        self.attempt = attempt
        self.dag = dag
        self.triggered: dict[str, int] = {}

    def runs_of(self, dag_id: str) -> Iterator[Any]:
        """A trial has no past of its own, but it cannot stand in for another DAG's."""
        if self.attempt.run is not None:
            return daemon.runs_of(dag_id)
        if dag_id == self.dag.dag_id:
            return iter(())
        raise CannotRun(f"it looks at the runs of {dag_id}, which 'dagward try' does not have; use 'dagward trigger'")

    def earlier_run(self, state: str | None = None) -> Any:
        return next(iter(self.earlier_runs(state)), None)

    def earlier_runs(self, state: str | None = None) -> list[Any]:
        """This DAG's runs for earlier dates, the latest first."""
        runs = [run for run in self.runs_of(self.dag.dag_id) if state in (None, run_state(run))]
        earlier = [run for run in runs if parse_time(run["interval_end"]) < self.attempt.interval_end]
        return sorted(earlier, key=lambda run: (parse_time(run["interval_end"]), run["id"]), reverse=True)

    def describe(self, run: Any) -> Any:
        dates = dates_of(self.dag, parse_time(run["interval_end"]), run["params"])
        return DagRun(
            **dates,
            dag_id=self.dag.dag_id,
            run_id=f"dagward__{run['id']}",
            start_date=run["started_at"] or run["created_at"],
            end_date=run["ended_at"],
            run_type=RUN_TYPES.get(run["trigger"], "manual"),
            state=run_state(run),
            consumed_asset_events=[],
        )

    def logical_date(self, dag_id: str, run: Any) -> Any:
        bound = self.attempt.links["dags"].get(dag_id, {}).get("dated_by")
        if bound is None:
            raise CannotRun(f"it looks for a run of {dag_id} by its logical date, and the import knows no such dates")
        return given_date(run["params"]) or parse_time(run[bound]).replace(microsecond=0)

    def find_runs(self, dag_id: str, dates: list[datetime] | None, run_ids: list[str] | None) -> list[Any]:
        """Airflow has one run for a date, which is the latest here."""
        if run_ids:
            return [daemon.ask(f"runs/{self.run_number(run_id)}?brief=true")[1] for run_id in run_ids]
        latest: dict[datetime, Any] = {}
        for run in self.runs_of(dag_id):
            date = self.logical_date(dag_id, run)
            if not dates or date in dates:
                latest.setdefault(date, run)
            if dates and len(latest) == len(set(dates)):
                break
        return list(latest.values())

    def runs_at_own_date(self, dag_id: str, or_before: bool) -> list[Any]:
        """Another DAG's run for this run's logical date, and perhaps its earlier ones, the latest first."""
        own = dates_of(self.dag, self.attempt.interval_end, self.attempt.params)["logical_date"]
        dated = {
            self.logical_date(dag_id, run): run for run in self.find_runs(dag_id, None if or_before else [own], None)
        }
        return [dated[date] for date in sorted(dated, reverse=True) if date <= own]

    def run_number(self, run_id: str) -> int:
        if run_id.startswith("dagward__"):
            return int(run_id.removeprefix("dagward__"))
        if run_id in self.triggered:
            return self.triggered[run_id]
        raise CannotRun(f"it asks for the run {run_id!r}, and Dagward does not know runs by Airflow's ids")

    def task_states(self, question: Any) -> dict[str, dict[str, str]]:
        """For each run that the question is about, the states of its tasks."""
        wanted = {dagward_id(task_id) for task_id in question.task_ids or ()}
        if question.task_group_id:
            groups = self.attempt.links["dags"].get(question.dag_id, {}).get("groups", {})
            if question.task_group_id not in groups:
                raise CannotRun(f"{question.dag_id} has no task group {question.task_group_id}")
            wanted |= set(groups[question.task_group_id])
        states = {}
        for run in self.find_runs(question.dag_id, question.logical_dates, question.run_ids):
            tasks = daemon.tasks_of(run["id"])
            if missing := wanted - tasks.keys():
                raise CannotRun(f"run {run['id']} of {question.dag_id} has no task {min(missing)}")
            states[f"dagward__{run['id']}"] = {
                name: summed_state([task_state(each) for each in daemon.members(tasks[name])], question.map_index)
                for name in wanted or tasks
            }
        return states

    def trigger(self, request: Any) -> bool:
        """Starts the run, and says whether it is a new one."""
        if self.attempt.run is None:
            raise CannotRun(f"it starts {request.dag_id}, which 'dagward try' cannot do; use 'dagward trigger'")
        path = daemon.dag_path(request.dag_id)
        declared = {param["name"] for param in daemon.ask(path)[1]["params"]}
        conf = request.conf or {}
        params = {name: param_text(value) for name, value in conf.items() if name in declared}
        extra = {CONF_PARAM: json.dumps(conf), DATE_PARAM: request.logical_date and request.logical_date.isoformat()}
        params |= {name: value for name, value in extra.items() if name in declared and value}
        if CONF_PARAM not in declared and (unknown := conf.keys() - declared):
            raise CannotRun(f"it passes {min(unknown)!r} to {request.dag_id}, which has no such param")
        is_dated = request.logical_date and abs(request.logical_date - datetime.now(timezone.utc)) > timedelta(
            minutes=1
        )
        if DATE_PARAM not in declared and is_dated:
            raise CannotRun(f"it passes a logical date to {request.dag_id}, which has no param {DATE_PARAM}")
        # The key also makes it safe to ask again after a lost answer.
        again = f" {self.attempt.run} {os.environ['DAGWARD_TASK']} {os.environ['DAGWARD_ATTEMPT']}"
        key = request.run_id + (again if request.reset_dag_run else "")
        if since := self.attempt.polling_since:
            # Each look of the poll asks again, and must get the same run.
            key = f"{self.attempt.run} {os.environ['DAGWARD_TASK']} {since.isoformat()}"
        status, run = daemon.ask(path + "/runs?brief=true", {"params": params, "key": key})
        self.triggered[request.run_id] = run["id"]
        print(f"Run {run['id']} of {run['dag']} is {run['state']}.")
        return status == 201 or bool(request.reset_dag_run or since)


def summed_state(states: list[str], index: int | None) -> str:
    """A mapped task has succeeded once all its instances have."""
    if index is not None and 0 <= index < len(states):
        return states[index]
    return next(
        (state for state in ("failed", "upstream_failed") if state in states), min(states, key="success".__eq__)
    )
