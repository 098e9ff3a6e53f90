"""An asset's events are the successes of the tasks that have it as an outlet."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from airflow.sdk.api.datamodels._generated import AssetEventDagRunReference, AssetEventResponse

from dagward_airflow.names import is_about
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

    @cached_property
    def alternatives(self) -> list[list[Any]]:
        """The lists of assets, any one of which has started this run. A run by hand or on schedule has none."""
        is_started = self.attempt.trigger in ("after", "dag")
        return list(self.attempt.links["dags"][self.history.dag.dag_id]["assets"]) if is_started else []

    @cached_property
    def new_events(self) -> list[dict[str, Any]]:
        """The events of the DAG's assets since the last run that has taken any."""
        if not (wanted := [asset for assets in self.alternatives for asset in assets]):
            return []
        runs = self.history.runs_of(self.history.dag.dag_id)
        started = (run for run in runs if run["trigger"] in ("after", "dag") and run["state"] != "skipped")
        since = next((parse_time(run["created_at"]) for run in started if run["id"] < self.attempt.run), None)
        events = self.find(lambda event: any(is_about(event, **each) for each in wanted), since)
        return [
            each
            for each in events
            if (since is None or since < each["timestamp"]) and each["timestamp"] <= self.attempt.created_at
        ]

    def would_start_run(self) -> bool:
        def is_updated(asset: Any) -> bool:
            return any(is_about(event, **asset) for event in self.new_events)

        return not self.alternatives or any(all(map(is_updated, assets)) for assets in self.alternatives)

    def consumed(self) -> list[Any]:
        return [
            AssetEventDagRunReference(
                **event["source"],
                timestamp=event["timestamp"],
                extra=event["extra"],
                asset={"name": event["name"], "uri": event["uri"], "extra": {}},
                source_aliases=[{"name": event["alias"]}] if event.get("alias") else [],
            )
            for event in self.new_events
        ]
