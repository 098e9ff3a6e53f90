"""An asset's events are the successes of the tasks that have it as an outlet."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from airflow.sdk.api.datamodels._generated import AssetEventDagRunReference, AssetEventResponse

from dagward_airflow.runner import daemon
from dagward_airflow.runner.attempt import Attempt, parse_time
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import History

# This output has what a task has added to its events: their extras, and the assets behind an alias.
EVENTS_OUTPUT = "airflow.asset_events"


def report_events(attempt: Attempt, success: Any) -> None:
    events = [
        {**event["dest_asset_key"], "extra": event["extra"], "alias": event.get("source_alias_name")}
        for event in success.outlet_events
    ]
    if events:
        attempt.report(EVENTS_OUTPUT, json.dumps(events))


def is_about(event: dict[str, Any], name: str | None, uri: str | None, alias: str | None) -> bool:
    if alias:
        return bool(event.get("alias") == alias)
    return "uri" in event and name in (None, event["name"]) and uri in (None, event["uri"])


def events_of_task(producer: Any, task: Any) -> list[dict[str, Any]]:
    reported = json.loads(task["outputs"].get(EVENTS_OUTPUT, "[]"))
    direct = {event["uri"] for event in reported if not event["alias"]}
    return [*reported, *({**asset, "extra": {}} for asset in producer["assets"] if asset["uri"] not in direct)]


class AssetEvents:
    def __init__(self, attempt: Attempt, history: History) -> None:
        self.attempt = attempt
        self.history = history

    def asset(self, name: str | None, uri: str | None) -> dict[str, Any]:
        for producer in self.attempt.links["producers"]:
            for asset in producer["assets"]:
                if is_about(asset, name, uri, None):
                    return dict(asset)
        raise CannotRun(f"it refers to the asset {name or uri}, which no imported task has as an outlet")

    def find(self, wanted: Callable[[dict[str, Any]], bool], since: datetime | None = None) -> list[dict[str, Any]]:
        """Oldest first. An alias can stand for any asset, so a task that has one is always looked at."""
        events: list[dict[str, Any]] = []
        for producer in self.attempt.links["producers"] if self.attempt.run is not None else ():
            if producer["aliases"] or any(map(wanted, producer["assets"])):
                events += filter(wanted, self.of_producer(producer, since))
        return sorted(events, key=lambda event: event["timestamp"])

    def of_producer(self, producer: Any, since: datetime | None) -> Iterator[dict[str, Any]]:
        for run in self.history.runs_of(producer["dag"]):
            if since and run["ended_at"] and parse_time(run["ended_at"]) <= since:
                continue
            task = daemon.tasks_of(run["id"]).get(producer["id"])
            for index, member in enumerate(daemon.members(task), 0 if "instances" in task else -1) if task else ():
                ends = [attempt["ended_at"] for attempt in member["attempts"]] or [run["ended_at"] or run["started_at"]]
                source = {"source_dag_id": producer["dag"], "source_task_id": producer["task"]}
                source |= {"source_run_id": f"dagward__{run['id']}", "source_map_index": index}
                for event in events_of_task(producer, member) if member["state"] == "success" else ():
                    yield {**event, "source": source, "timestamp": parse_time(ends[-1])}

    def history_of(self, name: str | None, uri: str | None, alias: str | None) -> list[Any]:
        return [
            AssetEventResponse(
                **event["source"],
                id=number,
                timestamp=event["timestamp"],
                extra=event["extra"],
                asset={"name": event["name"], "uri": event["uri"], "group": "asset"},
                created_dagruns=[],
            )
            for number, event in enumerate(self.find(lambda event: is_about(event, name, uri, alias)), 1)
        ]

    def consumed(self) -> list[Any]:
        """The events of the DAG's assets between the run before this one and this one."""
        dag = self.history.dag
        waits_for = self.attempt.trigger in ("after", "dag") and self.attempt.links["dags"][dag.dag_id]["assets"]
        if not waits_for:
            return []
        started = (run for run in self.history.runs_of(dag.dag_id) if run["trigger"] in ("after", "dag"))
        since = next((parse_time(run["created_at"]) for run in started if run["id"] < self.attempt.run), None)
        return [
            AssetEventDagRunReference(
                **event["source"],
                timestamp=event["timestamp"],
                extra=event["extra"],
                asset={"name": event["name"], "uri": event["uri"], "extra": {}},
                source_aliases=[{"name": event["alias"]}] if event.get("alias") else [],
            )
            for event in self.find(lambda event: any(is_about(event, **each) for each in waits_for), since)
            if (since is None or since < event["timestamp"]) and event["timestamp"] <= self.attempt.created_at
        ]
