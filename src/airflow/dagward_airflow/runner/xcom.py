"""XCom values are outputs. Text stands as it is, so that any task can read it, and other values stand as JSON."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from airflow.sdk._shared.secrets_masker import redact

from dagward_airflow.names import FILE_ENDING, RETURN_KEY, SKIP_KEY, dagward_id, output_name, short_hash
from dagward_airflow.operators import returns_last_line
from dagward_airflow.runner import daemon
from dagward_airflow.runner.attempt import Attempt
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import History

LARGEST_OUTPUT = 64 * 1024
# Each task downstream is given the outputs of all instances.
LARGEST_OUTPUT_OF_INSTANCE = 4 * 1024
MOST_IN_OUTPUTS = 512 * 1024


def value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def text_of(value: Any, is_text: bool) -> str | None:
    """It gives None for a value that no output can stand for."""
    if isinstance(value, str) and value.isprintable() and (is_text or value_of(value) == value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() and not is_text else None


def holds_secret(text: str, attempt: Attempt) -> bool:
    lines = (line.strip() for name in attempt.secrets for line in os.environ.get(name, "").split("\n"))
    spellings = (
        form
        for line in lines
        if any(map(str.isalnum, line))
        for form in (line, json.dumps(line, ensure_ascii=False)[1:-1])
    )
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
        size = len((text or "").encode())
        has_room = size <= most and size + sum(map(len, self.pushed.values())) <= MOST_IN_OUTPUTS
        outputs = {name: text}
        # Once a value of the key is in the file, all later ones must be, since an output cannot be taken back.
        if text is None or not has_room or holds_secret(text, self.attempt) or name + FILE_ENDING in self.pushed:
            path = file_of(self.attempt.task, self.attempt.instance, name)
            with open(path, "w") as file:
                json.dump(request.value, file)
                file.flush()
                # The output outlives a power cut, so its file must too.
                os.fsync(file.fileno())
            outputs = {name + FILE_ENDING: "" if holds_secret(path.name, self.attempt) else path.name}
        for output, value in outputs.items():
            self.pushed[output] = value or ""
            self.attempt.report(output, value or "")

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
        silent = self.attempt.links["dags"].get(request.dag_id, {}).get("silent_tasks", ())
        if request.task_id in silent and request.key != SKIP_KEY:
            raise CannotRun(f"it reads an XCom of {request.task_id}, whose native form has none")
        names = {output_name(request.key), output_name(request.key) + FILE_ENDING}
        for task, is_this_run in self.candidates(request):
            members = dict(enumerate(daemon.members(task), 0 if task.get("instances") else -1) if task else ())
            found = {index: each["outputs"] for index, each in members.items() if names & each["outputs"].keys()}
            if found:
                return {index: self.read(request, index, outputs, is_this_run) for index, outputs in found.items()}
            if task and task.get("state") == "success" and self.is_owed(request):
                raise CannotRun(f"it reads the XCom {request.key!r} of {request.task_id}, which has not reported that")
        return self.pull_from_result(request)

    def is_owed(self, request: Any) -> bool:
        """In Airflow, a BashOperator that has succeeded always has its last line."""
        source = self.history.dag.task_dict.get(request.task_id) if request.dag_id == self.history.dag.dag_id else None
        return request.key == RETURN_KEY and type(source).__name__ == "BashOperator" and returns_last_line(source)

    def pull_from_result(self, request: Any) -> dict[int, Any]:
        """A task with `multiple_outputs` that has been rewritten may report only its whole result."""
        dag = self.history.dag
        source = dag.task_dict.get(request.task_id) if request.dag_id == dag.dag_id else None
        if request.key == RETURN_KEY or not getattr(source, "multiple_outputs", False):
            return {}
        results = self.pull(request.model_copy(update={"key": RETURN_KEY})).items()
        return {index: each[request.key] for index, each in results if isinstance(each, dict) and request.key in each}

    def read(self, request: Any, index: int, outputs: dict[str, str], is_this_run: bool) -> Any:
        name = output_name(request.key)
        if name + FILE_ENDING not in outputs:
            text = outputs[name]
            return text if self.is_text(request.dag_id, request.task_id, request.key) else value_of(text)
        file = file_of(dagward_id(request.task_id), index, name)
        if not is_this_run or not file.exists():
            raise CannotRun(f"the XCom {request.key!r} of {request.task_id} is in a run's folder that it does not have")
        return json.loads(file.read_text())
