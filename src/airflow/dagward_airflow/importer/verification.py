"""Has `dagward check` read the files before they are written, and gives up what it refuses."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from dagward_airflow.importer.dag_files import DagFile
from dagward_airflow.importer.dags import CONF_KEYS
from dagward_airflow.importer.drafts import DagDraft, Schedule, TaskDraft, first_task
from dagward_airflow.importer.program import Program, Refusal
from dagward_airflow.names import CONF_PARAM, SCHEDULE_GATE

# The DAG does the same work without these.
OPTIONAL_KEYS = ("name", "description", "owner", "tags", "max_active_runs", "max_active_tasks")


def give_up_task(dag: DagDraft, task: TaskDraft, message: str) -> bool:
    if task.native and task.airflow_id:
        task.keep_python(f"its native form is refused: {message}")
    elif task.order["when"] != "always" and task.order["needs"] and "never" in message:
        # The runner still applies the task's own trigger rule.
        task.order["when"] = "always"
    elif not task.fails:
        task.native, task.failure = None, f"Dagward refuses it: {message}"
    else:
        return False
    return True


def give_up(dag: DagDraft, kind: str, name: str, message: str) -> bool:
    """Says whether there was anything left to give up."""
    if kind == "task" and name in dag.tasks:
        return give_up_task(dag, dag.tasks[name], message)
    if kind == "param" and name in dag.params and name != CONF_PARAM:
        del dag.params[name]
        dag.params[CONF_PARAM] = CONF_KEYS
        dag.notes.append(f"The param `{name}` is refused: {message}. To set it, use the param `{CONF_PARAM}`.")
    elif kind == "key" and name in OPTIONAL_KEYS and name in dag.keys:
        del dag.keys[name]
        dag.notes.append(f"`{name}` is left out, since {message}.")
    elif kind == "key" and name in ("schedule", "timezone", "after") and not dag.schedule.failure:
        dag.keys.pop("after", None)
        dag.schedule.failure = message
    else:
        return False
    return True


def give_up_dag(dag: DagDraft, message: str) -> None:
    if list(dag.tasks) == [SCHEDULE_GATE]:
        raise Refusal(f"cannot write a DAG file for {dag.id}: {message}")
    dag.tasks = {SCHEDULE_GATE: first_task(SCHEDULE_GATE, "The whole DAG")}
    dag.tasks[SCHEDULE_GATE].failure = f"Dagward refuses its DAG: {message}"
    dag.keys, dag.schedule = {}, Schedule(["@daily"])


def verified_files(
    dags: dict[str, DagDraft], write: Callable[[], dict[str, DagFile]], shared: dict[str, str], program: Program
) -> dict[str, DagFile]:
    """`write` gives the file of each DAG as its draft is then. Each round gives something up, so the rounds end."""
    while files := write():
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in (shared | {file.name: file.text for file in files.values()}).items():
                Path(scratch, name).write_text(text, encoding="utf-8")
            errors = {Path(each["file"]).name: each["errors"] for each in program.check(Path(scratch))}
        if not any(errors.values()):
            break
        for dag_id, file in files.items():
            found = {file.part_at(error["line"]): error["message"] for error in reversed(errors.get(file.name, ()))}
            if found and not any([give_up(dags[dag_id], *part, message) for part, message in found.items()]):
                give_up_dag(dags[dag_id], next(iter(found.values())))
    return files
