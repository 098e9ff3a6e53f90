"""XCom values are outputs. Text stands as it is, so that any task can read it, and other values stand as JSON."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from airflow.sdk._shared.secrets_masker import redact

from dagward_airflow.names import RETURN_KEY, SKIP_KEY, dagward_id, output_name, short_hash
from dagward_airflow.runner import daemon
from dagward_airflow.runner.attempt import Attempt
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import History

# The output has this text if the value is too large for the database, or holds a secret.
IN_FILE = "(in the run's folder)"
LARGEST_OUTPUT = 64 * 1024
# Each task downstream is given the outputs of all instances.
LARGEST_OUTPUT_OF_INSTANCE = 4 * 1024
MOST_IN_OUTPUTS = 512 * 1024


def value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def text_of(value: Any, is_text: bool) -> str:
    if isinstance(value, str) and value.isprintable() and (is_text or value_of(value) == value):
        return value
    return IN_FILE if is_text else json.dumps(value, ensure_ascii=False)


def secret_lines() -> Iterator[str]:
    for name, value in os.environ.items():
        if name.startswith(("AIRFLOW_CONN_", "AIRFLOW_VAR_")):
            yield from (line.strip() for line in value.split("\n") if any(map(str.isalnum, line)))


def holds_secret(text: str) -> bool:
    spellings = (form for line in secret_lines() for form in (line, json.dumps(line, ensure_ascii=False)[1:-1]))
    readings = (text, unquote(text))
    return any(form in reading for form in spellings for reading in readings) or redact(text) != text


def file_of(task: str, index: int, key: str) -> Path:
    return Path(os.environ["DAGWARD_RUN_DIR"], f"xcom-{short_hash(json.dumps([task, index, key]))}.json")


class XComs:
    def __init__(self, attempt: Attempt, history: History, run_id: str, text_tasks: set[str]) -> None:
        """`text_tasks` are those of this DAG whose return value is always text."""
        self.attempt = attempt
        self.history = history
        self.run_id = run_id
        self.text_tasks = text_tasks
        self.pushed: dict[str, str] = {}

    def is_text(self, dag_id: str, task_id: str, key: str) -> bool:
        if key != RETURN_KEY or dag_id == self.history.dag.dag_id:
            return key == RETURN_KEY and task_id in self.text_tasks
        return task_id in self.attempt.links["dags"].get(dag_id, {}).get("text_tasks", ())

    def push(self, request: Any) -> None:
        is_own = request.dag_id == self.history.dag.dag_id and request.run_id == self.run_id
        if not is_own or dagward_id(request.task_id) != self.attempt.task:
            raise CannotRun(f"it writes an XCom of {request.task_id}, and a task can report only its own outputs")
        name = output_name(request.key)
        text = text_of(request.value, self.is_text(request.dag_id, request.task_id, request.key))
        most = LARGEST_OUTPUT if self.attempt.instance < 0 else LARGEST_OUTPUT_OF_INSTANCE
        size = len(text.encode(errors="replace"))
        has_room = size <= most and size + sum(map(len, self.pushed.values())) <= MOST_IN_OUTPUTS
        if text == IN_FILE or not has_room or not text.isprintable() or holds_secret(text):
            with open(file_of(self.attempt.task, self.attempt.instance, name), "w") as file:
                json.dump(request.value, file)
                file.flush()
                # The output outlives a power cut, so its file must too.
                os.fsync(file.fileno())
            text = IN_FILE
        self.pushed[name] = text
        self.attempt.report(name, text)

    def task_in_this_run(self, task: str) -> Any:
        if task == self.attempt.task:
            own: dict[str, Any] = {"outputs": self.pushed}
            before: list[Any] = [{"outputs": {}}] * self.attempt.instance
            return own if self.attempt.instance < 0 else {"outputs": {}, "instances": [*before, own]}
        if task in self.attempt.upstream or self.attempt.run is None:
            return self.attempt.upstream.get(task)
        return daemon.tasks_of(self.attempt.run).get(task)

    def candidates(self, request: Any) -> Iterator[tuple[Any, bool]]:
        """The task in each run that the request is about, the latest first, and whether that is this run."""
        task = dagward_id(request.task_id)
        is_own_dag = request.dag_id == self.history.dag.dag_id
        has_prior = getattr(request, "include_prior_dates", False)
        if request.run_id != self.run_id:
            runs = self.history.find_runs(request.dag_id, None, [request.run_id])
        elif is_own_dag:
            yield self.task_in_this_run(task), True
            runs = self.history.earlier_runs() if has_prior else []
        else:
            runs = self.history.runs_at_own_date(request.dag_id, has_prior)
        for run in runs:
            yield daemon.tasks_of(run["id"]).get(task), False

    def pull(self, request: Any) -> dict[int, Any]:
        """The values that the task has under the key, by map index."""
        name = output_name(request.key)
        for task, is_this_run in self.candidates(request):
            members = enumerate(daemon.members(task), 0 if task.get("instances") else -1) if task else ()
            texts = {index: each["outputs"][name] for index, each in members if name in each["outputs"]}
            if texts:
                return {index: self.read(request, index, text, is_this_run) for index, text in texts.items()}
        if request.key != SKIP_KEY and request.task_id in self.attempt.links["dags"].get(request.dag_id, {}).get(
            "silent_tasks", ()
        ):
            raise CannotRun(
                f"it reads the XCom {request.key!r} of {request.task_id}, which has to report an output of that name"
            )
        return {}

    def read(self, request: Any, index: int, text: str, is_this_run: bool) -> Any:
        if text != IN_FILE:
            return text if self.is_text(request.dag_id, request.task_id, request.key) else value_of(text)
        file = file_of(dagward_id(request.task_id), index, output_name(request.key))
        if not is_this_run or not file.exists():
            raise CannotRun(f"the XCom {request.key!r} of {request.task_id} is in a run's folder that it does not have")
        return json.loads(file.read_text())
