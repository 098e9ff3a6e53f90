"""The files that all imported DAGs use."""

import os
import sys
import zoneinfo
from pathlib import Path
from typing import Any

import pendulum
from airflow.configuration import conf

from dagward_airflow.importer.dag_files import BASE_FILE
from dagward_airflow.importer.drafts import DagDraft
from dagward_airflow.importer.shell import SHELL_FILE, SHELL_TEXT
from dagward_airflow.importer.yaml_text import comment, yaml_lines

# These decide a task's dates and values, so a task must have them as the import had them.
KEPT_SETTINGS = (
    ("core", "default_timezone"),
    ("core", "dag_run_conf_overrides_params"),
    ("core", "xcom_backend"),
    ("core", "allowed_deserialization_classes"),
    ("scheduler", "create_cron_data_intervals"),
)


def machine_zone() -> str:
    name = str(pendulum.local_timezone().name)
    return name if name in zoneinfo.available_timezones() else "UTC"


def base_text(folder: Path, home: str | None) -> str:
    variables = {"AIRFLOW_PYTHON": sys.executable, "AIRFLOW_DAGS": str(folder), "AIRFLOW_HOME": home}
    variables["AIRFLOW_PYTHONPATH"] = os.pathsep.join(
        map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    )
    variables["AIRFLOW__CORE__PLUGINS_FOLDER"] = os.environ.get("AIRFLOW__CORE__PLUGINS_FOLDER")
    for section, name in KEPT_SETTINGS:
        if conf.get(section, name) != conf.get_default_value(section, name):
            variables[f"AIRFLOW__{section}__{name}".upper()] = conf.get(section, name)
    return "".join(
        [
            comment("Each DAG that was imported from Airflow extends this file."),
            yaml_lines({"env": {name: value for name, value in variables.items() if value}}),
            comment("In Airflow, a task had the machine's time zone, and not its DAG's.", 2),
            yaml_lines({"TZ": machine_zone()}, 2),
            "\n" + comment("Airflow runs a DAG for as long as it is paused here, so those slots must not run again."),
            yaml_lines({"catchup_after_pause": False}),
            "\n" + comment("In Airflow, a task with no execution_timeout could hang for ever."),
            yaml_lines({"defaults": {"timeout": "24h"}}),
        ]
    )


def shared_files(folder: Path, home: str | None) -> dict[str, str]:
    return {BASE_FILE: base_text(folder, home), SHELL_FILE: SHELL_TEXT}


def links_of(dags: dict[str, DagDraft]) -> dict[str, Any]:
    """What the runner must know about other DAGs than the one that it has loaded."""
    return {
        "dags": {
            dag_id: {
                "dated_by": dag.schedule.dated_by,
                "groups": dag.groups,
                "text_tasks": [task.airflow_id for task in dag.tasks.values() if task.is_text],
                "silent_tasks": [
                    task.airflow_id for task in dag.tasks.values() if task.native and task.native.lacks_xcom
                ],
                "assets": dag.schedule.assets,
            }
            for dag_id, dag in dags.items()
        },
        "producers": [producer for dag in dags.values() for producer in dag.producers],
    }
