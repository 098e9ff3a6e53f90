"""The run as Airflow would have described it."""

import json
from datetime import datetime
from typing import Any

from airflow.sdk.api.datamodels._generated import DagRun

from dagward_airflow.names import CONF_PARAM, DATE_PARAM
from dagward_airflow.params import param_text, param_value
from dagward_airflow.runner.attempt import Attempt, parse_time
from dagward_airflow.runner.failure import CannotRun

RUN_TYPES = {"schedule": "scheduled", "backfill": "backfill", "after": "asset_triggered"}


def given_date(params: dict[str, str]) -> Any:
    """The logical date that whoever triggered the run has chosen."""
    try:
        return parse_time(params[DATE_PARAM]) if params.get(DATE_PARAM) else None
    except ValueError:
        raise CannotRun(f"the param {DATE_PARAM} is no time: {params[DATE_PARAM]!r}") from None


def dates_of(dag: Any, slot: datetime, params: dict[str, str]) -> dict[str, Any]:
    """The DAG's own timetable says which interval ends at the slot."""
    chosen = given_date(params)
    interval = dag.timetable.infer_manual_data_interval(run_after=chosen or slot.replace(microsecond=0))
    dates = {"data_interval_start": interval.start, "data_interval_end": interval.end}
    dates |= {"logical_date": chosen or interval.start, "run_after": chosen or slot}
    return {name: parse_time(date.isoformat()) for name, date in dates.items()}


def conf_of(dag: Any, attempt: Attempt) -> dict[str, Any]:
    """Airflow's page sends every param with a manual run. A run on schedule has only what the DAG file has changed."""
    conf = {}
    for name, text in attempt.params.items():
        if name in (CONF_PARAM, DATE_PARAM):
            continue
        if name not in dag.params:
            conf[name] = text
            continue
        param = dag.params.get_param(name)
        is_default = text == param_text(param.serialize()["value"] if param.has_value else None)
        # `conf` goes over a task's own value for a param, which a mere default must not.
        is_shadowed = any(
            name in task.params and task.params.get_param(name).value != param.value for task in dag.tasks
        )
        if not is_default or (attempt.trigger in ("manual", "dag") and not is_shadowed):
            conf[name] = param_value(text, param)
    try:
        others = dict(json.loads(attempt.params.get(CONF_PARAM) or "{}"))
    except (TypeError, ValueError):
        raise CannotRun(f"the param {CONF_PARAM} must be a JSON object") from None
    for name in others.keys() & attempt.params.keys():
        if param_text(others[name]) != attempt.params[name]:
            raise CannotRun(f"{name} is a param of its own, so set it as that, and not in {CONF_PARAM}")
    return conf | others


def airflow_run(dag: Any, attempt: Attempt, version: int) -> Any:
    dates = dates_of(dag, attempt.interval_end, attempt.params)
    if version == 2 and attempt.trigger in ("after", "dag") and attempt.links["dags"][dag.dag_id]["assets"]:
        # Airflow 2 gave such a run the interval of the runs that had started it, and its own time as its date.
        dates |= {
            "data_interval_start": attempt.interval_start,
            "data_interval_end": attempt.interval_end,
            "logical_date": attempt.created_at,
        }
    run_type = RUN_TYPES.get(attempt.trigger, "manual")
    is_for_slot = run_type in ("scheduled", "backfill")
    named_for = dates["logical_date" if version == 2 else "run_after"] if is_for_slot else attempt.created_at
    return DagRun(
        **dates,
        dag_id=dag.dag_id,
        run_id=f"{run_type}__{named_for.isoformat()}",
        start_date=attempt.started_at,
        run_type=run_type,
        state="running",
        conf=conf_of(dag, attempt),
        consumed_asset_events=[],
    )
