"""What Dagward tells an attempt, through its variables and the file `DAGWARD_INPUTS`."""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pendulum

from dagward_airflow.names import LINKS_FILE
from dagward_airflow.runner.failure import CannotRun


def parse_time(text: str) -> Any:
    return pendulum.parse(text).in_timezone("UTC")


@dataclass(frozen=True)
class Attempt:
    run: int | None  # Under `dagward try`, there is none.
    trigger: str
    params: dict[str, str]
    created_at: datetime
    started_at: datetime
    began_at: datetime
    interval_start: datetime
    interval_end: datetime
    is_stopping: bool
    task: str
    instance: int
    instances: int
    failures: int
    retries: int
    polling_since: datetime | None
    upstream: dict[str, Any]
    other_tasks: list[str]
    tasks_with_inputs: list[str]
    secrets: list[str]
    folder: Path  # That of the DAG file.

    @property
    def is_tried_alone(self) -> bool:
        return self.run is None and not self.upstream and not self.other_tasks

    @cached_property
    def links(self) -> Any:
        """What the import has found out about the other DAGs."""
        try:
            return json.loads((self.folder / LINKS_FILE).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise CannotRun(f"it needs {LINKS_FILE}, which the import wrote beside the DAG file: {error}") from None

    def report(self, name: str, value: str) -> None:
        with open(os.environ["DAGWARD_OUTPUT"], "a", encoding="utf-8") as outputs:
            outputs.write(f"{name}={value}\n")


def read_attempt() -> Attempt:
    if "DAGWARD_INPUTS" not in os.environ:
        raise CannotRun("dagward-airflow runs only as a task that has 'inputs: true'")
    inputs = json.loads(Path(os.environ["DAGWARD_INPUTS"]).read_text(encoding="utf-8"))
    return Attempt(
        **{name: inputs[name] for name in ("run", "trigger", "params", "task", "instances", "failures", "retries")},
        **{name: inputs[name] for name in ("upstream", "other_tasks", "tasks_with_inputs", "secrets")},
        created_at=parse_time(inputs["created_at"]),
        started_at=parse_time(inputs["started_at"]),
        began_at=pendulum.now("UTC"),
        interval_start=parse_time(os.environ["DAGWARD_INTERVAL_START"]),
        interval_end=parse_time(os.environ["DAGWARD_INTERVAL_END"]),
        is_stopping=inputs["stopping"] is not None,
        instance=-1 if inputs["instance"] is None else inputs["instance"],
        polling_since=inputs["polling_since"] and parse_time(inputs["polling_since"]),
        folder=Path.cwd(),
    )
