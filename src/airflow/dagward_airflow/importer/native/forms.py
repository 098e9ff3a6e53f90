"""Chooses the native form of a task."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from airflow.sdk import BaseOperator, XComArg

from dagward_airflow.conditions import further_condition
from dagward_airflow.importer.drafts import Keys, Native, NeedsPython
from dagward_airflow.importer.inherited import is_set
from dagward_airflow.importer.native import commands, containers, other_dags
from dagward_airflow.importer.templates import Translator
from dagward_airflow.names import RETURN_KEY, variable_secret
from dagward_airflow.operators import callbacks_in, returns_last_line

CALLBACKS = [f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped")]
SENSOR = "poke_interval timeout mode deferrable exponential_backoff max_wait start_from_trigger end_from_trigger "


def empty(task: Any, translator: Translator) -> Keys:
    return {}


def approval(task: Any, translator: Translator) -> Keys:
    translator.native.lacks_xcom = True
    translator.native.remark = "fails the run if it is rejected"
    texts = (translator.with_references(translator.parts(text)) for text in (task.subject, task.body) if text)
    return {"approval": " ".join(" ".join(texts).split())}


# For each operator, its translation and the arguments that the translation honours.
FORMS: dict[str, tuple[Callable[[Any, Translator], Keys], str]] = {
    "EmptyOperator": (empty, ""),
    "BashOperator": (commands.bash, "bash_command env append_env cwd skip_on_exit_code"),
    "TimeSensor": (commands.time_sensor, SENSOR + "target_time"),
    "TimeSensorAsync": (commands.time_sensor, SENSOR + "target_time"),
    "TimeDeltaSensor": (commands.time_delta_sensor, SENSOR + "delta"),
    "TimeDeltaSensorAsync": (commands.time_delta_sensor, SENSOR + "delta"),
    "DateTimeSensor": (commands.date_time_sensor, SENSOR + "target_time"),
    "FileSensor": (commands.file_sensor, SENSOR + "filepath fs_conn_id recursive"),
    "DockerOperator": (containers.docker, containers.DOCKER_ARGUMENTS),
    "KubernetesPodOperator": (containers.pod, containers.POD_ARGUMENTS),
    "ApprovalOperator": (approval, "subject body fail_on_reject options multiple"),
    "TriggerDagRunOperator": (
        other_dags.trigger,
        "trigger_dag_id conf logical_date wait_for_completion poke_interval deferrable reset_dag_run",
    ),
    "ExternalTaskSensor": (
        other_dags.external_task_sensor,
        SENSOR + "external_dag_id external_task_id external_task_ids execution_delta allowed_states failed_states "
        "check_existence poll_interval",
    ),
}
COMMON_ARGUMENTS = {*inspect.signature(BaseOperator.__init__).parameters} - {"pre_execute", "post_execute"}


def callbacks_of(task: Any) -> list[Any]:
    return callbacks_in(*(getattr(task, name, None) for name in CALLBACKS))


def is_pulled(task: Any, text: str) -> bool:
    """Whether another task plainly reads this one's XCom. The runner refuses a pull that is missed here."""
    for later in task.downstream_list:
        arguments = later.iter_mapped_dependencies() if later.is_mapped else ()
        used = (
            each
            for each, _ in XComArg.iter_xcom_references([getattr(later, name, None) for name in later.template_fields])
        )
        if any(each.task_id == task.task_id for each in (*arguments, *used)):
            return True
    return bool(re.search(rf"xcom_pull\((\s*\)|[^)]*{re.escape(task.label)})", text))


def check_is_plain(task: Any, honoured: str) -> None:
    if task.get_needs_expansion():
        raise NeedsPython("it is mapped")
    if reason := further_condition(task):
        raise NeedsPython(reason)
    if callbacks_of(task):
        raise NeedsPython("it has callbacks")
    arguments = {
        name for name, value in task._BaseOperator__init_kwargs.items() if value is not None and value is not False
    }
    if unknown := arguments - COMMON_ARGUMENTS - set(honoured.split()):
        raise NeedsPython(f"it has the argument {min(unknown)}")


def native_form(task: Any, translator: Translator, text: str) -> Native:
    """`text` has the code and the templates of the task's DAG. `NeedsPython` has no text for other operators."""
    operator = getattr(task, "operator_class", type(task))
    if operator.__name__ not in FORMS or not operator.__module__.startswith("airflow."):
        raise NeedsPython("")
    translate, honoured = FORMS[operator.__name__]
    check_is_plain(task, honoured)
    native = translator.native
    native.keys = translate(task, translator) | native.keys
    renamed = native.keys.get("secrets", {})
    named = [name for name in map(variable_secret, native.lookups.variables) if name in str(native.keys.get("run"))]
    if secrets := {name: name for name in sorted([*named, *filter(is_set, native.lookups.environment)])}:
        native.keys["secrets"] = renamed | secrets if renamed else list(secrets)
    if returns_last_line(task):
        native.keys["last_line"] = RETURN_KEY
    # A last line that holds a secret is not reported.
    if (native.lacks_xcom or "secrets" in native.keys) and is_pulled(task, text):
        raise NeedsPython("another task reads its XCom")
    return native
