"""What both commands must know about an operator."""

import inspect
import re
from contextlib import suppress
from typing import Any

from airflow.sdk import BaseSensorOperator


def class_names(task: Any) -> list[str]:
    """The task's class and its bases, also for a mapped task."""
    return [cls.__name__ for cls in getattr(task, "operator_class", type(task)).__mro__]


def setting(task: Any, name: str, default: Any = None) -> Any:
    """A mapped task has its operator's own arguments only in a dictionary."""
    return task.partial_kwargs.get(name, default) if task.is_mapped else getattr(task, name, default)


def callbacks_in(*settings: Any) -> list[Any]:
    """Each of Airflow's settings for callbacks is None, one function or a list of them."""
    return [callback for each in settings if each for callback in (each if isinstance(each, list) else [each])]


def is_sensor(task: Any) -> bool:
    return isinstance(task, BaseSensorOperator)


def returns_last_line(task: Any) -> bool:
    """Such a task's value is text even where it reads like a number."""
    given = getattr(task, "_BaseOperator__init_kwargs", {})
    is_changed = given.keys() & {"output_processor", "xcom_all", "retrieve_output"} or task.is_mapped
    return class_names(task)[0] in ("BashOperator", "DockerOperator") and task.do_xcom_push and not is_changed


def why_it_cannot_run(task: Any) -> str:
    """Names what is known, before the task does any of its work, to have no form in Dagward."""
    classes = class_names(task)
    if "SubDagOperator" in classes:
        return "Airflow 3 has no SubDagOperator; make it a task group, or a DAG of its own that a 'dag' task calls"
    if "HITLOperator" in classes:
        return "it asks a person through Airflow's web page; write it as a task with 'approval'"
    with suppress(OSError, TypeError):
        code = inspect.getsource(getattr(task, "python_callable", None) or setting(task, "python_callable"))
        if re.search(r"^[^#\n]*\bVariable\.(set|update|delete)\(", code, re.MULTILINE):
            return WRITES_VARIABLE
    return ""


WRITES_VARIABLE = "it writes an Airflow variable, and those can only be read here; keep the value in a 'cursor'"
