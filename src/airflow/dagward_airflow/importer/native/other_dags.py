"""Operators that start another DAG, or wait for one. `links` decides whether that DAG suits the form."""

import json
from datetime import timedelta
from typing import Any

from dagward_airflow.importer.drafts import Call, Keys, NeedsPython, Wait
from dagward_airflow.importer.templates import Translator
from dagward_airflow.names import dagward_id
from dagward_airflow.operators import class_names, setting
from dagward_airflow.params import param_text


def call_of(task: Any) -> Call | None:
    if "TriggerDagRunOperator" not in class_names(task):
        return None
    conf = setting(task, "conf")
    try:
        known = json.loads(json.dumps(conf or {})) if isinstance(conf or {}, dict) and not task.is_mapped else None
    except TypeError:
        known = None
    has_date = isinstance(setting(task, "logical_date"), str) or hasattr(setting(task, "logical_date"), "isoformat")
    return Call(str(setting(task, "trigger_dag_id")), known, has_date)


def trigger(task: Any, translator: Translator) -> Keys:
    call = call_of(task)
    if call is None or call.conf is None or "{{" in call.dag:
        raise NeedsPython("what it starts is known only when it runs")
    own_date = str(task.logical_date).replace(" ", "") in ("{{logical_date}}", "{{execution_date}}", "{{ts}}")
    if call.has_date and not (own_date and translator.schedule.dated_by == "interval_end"):
        raise NeedsPython("it gives the other DAG a date")
    if task.wait_for_completion is not True:
        raise NeedsPython("it does not wait for the other DAG, and a 'dag' task would")
    params = {
        name: (
            translator.with_references(translator.parts(value))
            if isinstance(value, str)
            else param_text(translator.fixed(value))
        )
        for name, value in (task.conf or {}).items()
    }
    if any("{{" in params[name] for name, value in (task.conf or {}).items() if not isinstance(value, str)):
        raise NeedsPython("it has a template deep in its conf")
    translator.native.lacks_xcom = True
    translator.native.uses_dates |= call.has_date
    translator.native.remark = f"gives {call.dag} this run's interval, and has no XCom `trigger_run_id`"
    translator.native.conf_texts = params
    return {"dag": dagward_id(call.dag)}


def external_task_sensor(task: Any, translator: Translator) -> Keys:
    if task.allowed_states != ["success"]:
        raise NeedsPython("it waits for another state than success")
    if "{{" in f"{task.external_dag_id} {task.external_task_ids}":
        raise NeedsPython("what it waits for is known only when it runs")
    tasks = [dagward_id(task_id) for task_id in task.external_task_ids or ()]
    translator.native.wait = Wait(task.external_dag_id, tasks, task.execution_delta or timedelta())
    translator.native.uses_dates = True
    translator.native.remark = "has become 'after', which waits for the other DAG's whole run, but not in a manual run"
    return {}
