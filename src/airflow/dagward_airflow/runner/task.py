"""Finds the attempt's task in its DAG file, and gives the exit code for it."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from airflow.sdk.definitions._internal.dag_parsing_context import _airflow_parsing_context_manager

from dagward_airflow.conditions import RUN, SKIPPED
from dagward_airflow.loading import load_dags
from dagward_airflow.names import (
    CALLBACKS_TASK,
    EVENTS_GATE,
    FATAL_EXIT,
    INDEXES_OUTPUT,
    SKIP_EXIT,
    counter_id,
    dagward_id,
)
from dagward_airflow.operators import returns_last_line, why_it_cannot_run
from dagward_airflow.runner.answers import Answers
from dagward_airflow.runner.assets import AssetEvents
from dagward_airflow.runner.attempt import Attempt, read_attempt
from dagward_airflow.runner.child_requests import serve_children
from dagward_airflow.runner.dates import airflow_run
from dagward_airflow.runner.execution import Execution
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import History
from dagward_airflow.runner.log_filter import LogFilter
from dagward_airflow.runner.start_check import StartCheck, check_choice_is_followed, check_same_graph, closed_gate
from dagward_airflow.runner.xcom import XComs, holds_secret


def load_dag(folder: Path, file: str, dag_id: str, version: int, answers: Answers) -> Any:
    if not os.access(folder / file, os.R_OK):
        raise CannotRun(f"it cannot read {folder / file}; the folder is AIRFLOW_DAGS in _airflow.yaml")
    with _airflow_parsing_context_manager(dag_id=dag_id):
        dags, errors = load_dags(folder, file, version, answers)
    if answers.refusal:
        raise answers.refusal
    if dag_id in dags:
        return dags[dag_id]
    if not errors:
        raise CannotRun(f"{file} no longer has the DAG {dag_id}")
    sys.exit("\n".join(errors))


def task_for_callbacks(dag: Any, upstream: dict[str, Any]) -> Any:
    """Airflow gives a DAG's callback the context of a task that has failed, or else of the last."""
    failed = (task for task in dag.tasks if upstream.get(dagward_id(task.task_id), {}).get("state") == "failed")
    return next(failed, dag.topological_sort()[-1])


def indexes_text(count: int, attempt: Attempt) -> str:
    """An output must not hold a secret, and one of Airflow's variables may well be a small number."""
    numbers = json.dumps(list(range(count)))
    letters = json.dumps([str(index).translate(str.maketrans("0123456789", "abcdefghij")) for index in range(count)])
    return letters if holds_secret(numbers, attempt) else numbers


def run_task(folder: Path, arguments: argparse.Namespace, log: LogFilter) -> int:
    file, dag_id, version = arguments.file, arguments.dag, arguments.from_version
    attempt = read_attempt()
    # What the task writes to a relative path must not land in the DAG folder.
    home = os.environ["AIRFLOW_HOME"]
    os.chdir(home if os.access(home, os.R_OK | os.X_OK) else os.environ["TMPDIR"])
    answers = Answers(attempt, log)
    dag = load_dag(folder, file, dag_id, version, answers)
    run = airflow_run(dag, attempt, version)
    answers.history = History(attempt, dag)
    text_tasks = {task.task_id for task in dag.tasks if returns_last_line(task)}
    answers.xcoms = XComs(attempt, answers.history, run.run_id, text_tasks)
    answers.assets = AssetEvents(attempt, answers.history)
    serve_children(answers)

    if attempt.task == EVENTS_GATE:
        print(
            "Its assets have been updated."
            if answers.assets.would_start_run()
            else "Skipped, since its assets have not been updated."
        )
        return 0 if answers.assets.would_start_run() else SKIP_EXIT

    own = {dagward_id(task.task_id): task for task in dag.tasks}.get(attempt.task)
    task = own or {counter_id(task.task_id): task for task in dag.tasks}.get(attempt.task)
    if task is None and attempt.task != CALLBACKS_TASK:
        raise CannotRun(f"the DAG {dag_id} in {file} has no task {attempt.task}")
    if not attempt.is_tried_alone:
        check_same_graph(dag, task, answers)
    run.consumed_asset_events = answers.assets.consumed()
    execution = Execution(task or task_for_callbacks(dag, attempt.upstream), run, answers, version, folder)
    if closed_gate(attempt):
        print(f"Skipped, since {closed_gate(attempt)} has not succeeded.")
        return SKIP_EXIT
    if task is None:
        return execution.call_dag_callbacks()

    verdict = StartCheck(task, run, answers).verdict()
    if verdict.state == SKIPPED:
        print(f"Skipped, since {verdict.reason}.")
        return SKIP_EXIT
    if verdict.state != RUN:
        attempt.report("airflow.state", verdict.state)
        print(f"Error: it was not started, since {verdict.reason}")
        return FATAL_EXIT
    if own is None:
        attempt.report(INDEXES_OUTPUT, indexes_text(execution.count_instances(), attempt))
        return 0
    if arguments.decide:
        return 0
    if not attempt.is_tried_alone:
        check_choice_is_followed(task, attempt)
    if reason := why_it_cannot_run(task):
        raise CannotRun(reason)
    if task.get_needs_expansion() != (attempt.instance >= 0) or (
        attempt.instance >= 0 and attempt.instances != execution.count_instances()
    ):
        raise CannotRun(f"{file} now maps it over other items than the DAG file has; import the folder again")
    return execution.exit_code()
