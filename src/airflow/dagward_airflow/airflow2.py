"""Makes Airflow 3 take a DAG file that was written for Airflow 2, and give it the dates that Airflow 2 gave."""

import inspect
import os
from datetime import timedelta
from typing import Any

from airflow.configuration import conf
from airflow.sdk import DAG, BaseOperator
from airflow.sdk.api.datamodels._generated import DagRun
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from airflow.sdk.timezone import coerce_datetime

from dagward_airflow.airflow2_modules import restore_modules

RENAMED_DAG_ARGUMENTS = {"schedule_interval": "schedule", "timetable": "schedule", "concurrency": "max_active_tasks"}
UNUSED_DAG_ARGUMENTS = ("default_view", "orientation", "full_filepath", "sla_miss_callback")
RENAMED_TASK_ARGUMENTS = {
    "task_concurrency": "max_active_tis_per_dag",
    "xcom_push": "do_xcom_push",
    "execution_date": "logical_date",
    "use_task_execution_date": "use_task_logical_date",
    "use_task_execution_day": "use_task_logical_date",
    "skip_exit_code": "skip_on_exit_code",
}
RENAMED_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


def accept_old_dag_arguments() -> None:
    new_init = DAG.__init__

    def init(dag: Any, *args: Any, **kwargs: Any) -> None:
        kept = {RENAMED_DAG_ARGUMENTS.get(name, name): kwargs[name] for name in kwargs.keys() - UNUSED_DAG_ARGUMENTS}
        kept.setdefault("schedule", timedelta(days=1))
        # Airflow 3 would ask for a start date on the DAG, where Airflow 2 also took those of the tasks.
        catchup = kept.pop("catchup", None)
        new_init(dag, *args, **kept, catchup=False)
        is_configured = conf.getboolean("scheduler", "catchup_by_default") or has_own_catchup_setting()
        usual = conf.getboolean("scheduler", "catchup_by_default") if is_configured else True
        object.__setattr__(dag, "catchup", usual if catchup is None else bool(catchup))

    DAG.__init__ = init
    DAG.schedule_interval = property(lambda dag: dag.schedule)


def has_own_catchup_setting() -> bool:
    sources = conf.as_dict(display_source=True, display_sensitive=True, include_cmds=False, include_secret=False)
    return bool(sources["scheduler"]["catchup_by_default"][1] != "default")


def accept_old_task_arguments() -> None:
    def make(cls: type, **kwargs: Any) -> Any:
        known = {name for base in cls.__mro__ for name in inspect.signature(getattr(base, "__init__")).parameters}
        if "provide_context" not in known:
            kwargs.pop("provide_context", None)
        for old, new in RENAMED_TASK_ARGUMENTS.items():
            if old in kwargs and (old not in known or old == "task_concurrency"):
                kwargs[new] = kwargs.pop(old)
        if kwargs.get("trigger_rule") in RENAMED_RULES:
            kwargs["trigger_rule"] = RENAMED_RULES[kwargs["trigger_rule"]]
        if isinstance(kwargs.get("auto_remove"), bool) and cls.__name__ == "DockerOperator":
            kwargs["auto_remove"] = "success" if kwargs["auto_remove"] else "never"
        return type.__call__(cls, **kwargs)

    setattr(type(BaseOperator), "__call__", make)


def pull_from_any_task() -> None:
    """With no `task_ids`, Airflow 2 looked at every task. Airflow 3 looks only at the task itself, and finds None."""
    new_pull = RuntimeTaskInstance.xcom_pull

    def xcom_pull(ti: Any, task_ids: Any = None, *args: Any, **kwargs: Any) -> Any:
        default = kwargs.pop("default", None)
        if task_ids is None:
            wanted = {ti.task_id, *ti.task.get_flat_relative_ids(upstream=True)}
            latest_first = [task.task_id for task in reversed(ti.task.dag.topological_sort()) if task.task_id in wanted]
            found = (new_pull(ti, task_id, *args, **kwargs) for task_id in latest_first)
            return next((value for value in found if value is not None), default)
        if "map_indexes" in kwargs:
            return new_pull(ti, task_ids, *args, **kwargs, default=default)
        value = new_pull(ti, task_ids, *args, **kwargs)
        if not isinstance(task_ids, str):
            return [each for each in value if each is not None]
        return default if value is None else value

    RuntimeTaskInstance.xcom_pull = xcom_pull


def install() -> None:
    os.environ["AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS"] = "True"
    restore_modules()
    accept_old_dag_arguments()
    accept_old_task_arguments()
    pull_from_any_task()
    DagRun.execution_date = property(lambda run: coerce_datetime(run.logical_date))
    DagRun.external_trigger = property(lambda run: run.run_type == "manual")
    RuntimeTaskInstance.execution_date = property(lambda ti: ti.get_template_context()["logical_date"])


def old_context(context: dict[str, Any]) -> dict[str, Any]:
    """The names that only Airflow 2 had in a task's context."""
    logical = context["logical_date"]
    earlier = coerce_datetime(context["dag"].timetable.infer_manual_data_interval(run_after=logical).start)
    days = {"prev": earlier, "next": context["data_interval_end"]}
    days |= {"yesterday": logical - timedelta(1), "tomorrow": logical + timedelta(1)}
    events = context["triggering_asset_events"]
    return {
        **{f"{name}_ds": day.strftime("%Y-%m-%d") for name, day in days.items()},
        **{f"{name}_ds_nodash": day.strftime("%Y%m%d") for name, day in days.items()},
        "execution_date": logical,
        "prev_execution_date": days["prev"],
        "next_execution_date": days["next"],
        "prev_execution_date_success": context["prev_data_interval_start_success"],
        "triggering_dataset_events": {asset.uri: events[asset] for asset in events if hasattr(asset, "uri")},
        "conf": conf,
        "test_mode": False,
    }
