"""`dagward-airflow FILE DAG` runs the task of that Airflow DAG whose id is the Dagward task's."""

import argparse
import os
import sys
from pathlib import Path

from dagward_airflow.environment import start_airflow
from dagward_airflow.names import FATAL_EXIT
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.log_filter import LogFilter


def take_over_environment() -> None:
    """The DAG file cannot set PATH and PYTHONPATH itself, since its containers would get them too."""
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    if path := os.environ.get("AIRFLOW_PYTHONPATH"):
        os.environ["PYTHONPATH"] = path
        sys.path[1:1] = path.split(os.pathsep)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser("dagward-airflow", description=__doc__)
    parser.add_argument("file", help="the Python file, in the folder that AIRFLOW_DAGS names")
    parser.add_argument("dag", help="the DAG's id in Airflow")
    parser.add_argument("--from-version", type=int, choices=(2, 3), default=3)
    parser.add_argument("--decide", action="store_true", help="only exit with 0 if Airflow would start the task")
    arguments = parser.parse_args(words)
    log = LogFilter()
    take_over_environment()
    folder = Path(os.path.abspath(os.environ["AIRFLOW_DAGS"]))
    start_airflow(str(folder), os.environ["TMPDIR"])
    from dagward_airflow.runner.task import run_task

    try:
        return run_task(folder, arguments, log)
    except CannotRun as refusal:
        print(f"Error: {refusal}")
        return FATAL_EXIT
