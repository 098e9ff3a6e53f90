"""Loads one file of the DAG folder."""

import logging
from pathlib import Path
from typing import Any

from airflow.models import dagbag
from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.supervisor import block_orm_access

from dagward_airflow import airflow2


def load_dags(folder: Path, file: str, version: int, answers: object) -> tuple[dict[str, Any], list[str]]:
    """Gives the file's DAGs by their ids, and its errors. From here on, Airflow puts its questions to `answers`."""
    task_runner.SUPERVISOR_COMMS = answers
    block_orm_access()
    if version == 2:
        airflow2.install()
    # No executor runs these tasks, so the one that a task names need not be installed.
    dagbag._validate_executor_fields = lambda dag: None
    bag = dagbag.DagBag(folder, include_examples=False, collect_dags=False, load_op_links=False, bundle_path=folder)
    logging.disable(logging.ERROR)
    try:
        bag.process_file(str(folder / file), safe_mode=False)
    finally:
        logging.disable(logging.NOTSET)
    return bag.dags, list(bag.import_errors.values())
