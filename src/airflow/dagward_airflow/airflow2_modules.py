"""Gives back the modules that Airflow 3 has moved or removed."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from types import ModuleType
from typing import Any

import airflow.utils.dates
from airflow.sdk import BaseOperator, timezone

STANDARD = "airflow.providers.standard."
SQL = "airflow.providers.common.sql."
POD = "airflow.providers.cncf.kubernetes.operators.pod"

# Each old module, without "airflow.", and the one that has its classes now.
MOVED_MODULES = {
    "operators.bash_operator": STANDARD + "operators.bash",
    "operators.python_operator": STANDARD + "operators.python",
    "operators.dummy": STANDARD + "operators.empty",
    "operators.dummy_operator": STANDARD + "operators.empty",
    "operators.branch": STANDARD + "operators.branch",
    "operators.branch_operator": STANDARD + "operators.branch",
    "operators.dagrun_operator": STANDARD + "operators.trigger_dagrun",
    "operators.latest_only_operator": STANDARD + "operators.latest_only",
    "operators.email_operator": "airflow.providers.smtp.operators.smtp",
    "operators.sql": SQL + "operators.sql",
    "operators.postgres_operator": SQL + "operators.sql",
    "operators.mysql_operator": SQL + "operators.sql",
    "operators.docker_operator": "airflow.providers.docker.operators.docker",
    "operators.http_operator": "airflow.providers.http.operators.http",
    "operators.subdag": "airflow.sdk",
    "operators.subdag_operator": "airflow.sdk",
    "sensors.base_sensor_operator": "airflow.sdk.bases.sensor",
    "sensors.date_time_sensor": STANDARD + "sensors.date_time",
    "sensors.external_task_sensor": STANDARD + "sensors.external_task",
    "sensors.time_delta_sensor": STANDARD + "sensors.time_delta",
    "sensors.sql": SQL + "sensors.sql",
    "sensors.sql_sensor": SQL + "sensors.sql",
    "sensors.http_sensor": "airflow.providers.http.sensors.http",
    "hooks.base_hook": "airflow.sdk.bases.hook",
    "hooks.dbapi": SQL + "hooks.sql",
    "hooks.dbapi_hook": SQL + "hooks.sql",
    "hooks.postgres_hook": "airflow.providers.postgres.hooks.postgres",
    "hooks.mysql_hook": "airflow.providers.mysql.hooks.mysql",
    "hooks.http_hook": "airflow.providers.http.hooks.http",
    "hooks.S3_hook": "airflow.providers.amazon.aws.hooks.s3",
    "contrib.operators.kubernetes_pod_operator": POD,
    "contrib.operators.ssh_operator": "airflow.providers.ssh.operators.ssh",
    "contrib.sensors.bash_sensor": STANDARD + "sensors.bash",
    "contrib.sensors.file_sensor": STANDARD + "sensors.filesystem",
    "contrib.sensors.python_sensor": STANDARD + "sensors.python",
    "providers.cncf.kubernetes.operators.kubernetes_pod": POD,
    "providers.postgres.operators.postgres": SQL + "operators.sql",
    "providers.mysql.operators.mysql": SQL + "operators.sql",
    "providers.sqlite.operators.sqlite": SQL + "operators.sql",
    "macros": "airflow.sdk.execution_time.macros",
}
RENAMED_CLASSES = {"DummyOperator": "EmptyOperator", "SimpleHttpOperator": "HttpOperator"}
SQL_OPERATORS = {"PostgresOperator": "postgres", "MySqlOperator": "mysql", "SqliteOperator": "sqlite"}


class SubDagOperator(BaseOperator):
    """It lets the rest of its file load. `blockers` keeps it from running."""

    def __init__(self, *, subdag: Any, conf: Any = None, propagate_skipped_state: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)


@cache
def sql_operator(name: str) -> type:
    """The operator of one database, which differed from the common one only in the name of its connection."""
    base = importlib.import_module(SQL + "operators.sql").SQLExecuteQueryOperator

    def __init__(self: Any, **kwargs: Any) -> None:
        argument = SQL_OPERATORS[name] + "_conn_id"
        usual = kwargs["default_args"].get(argument, SQL_OPERATORS[name] + "_default")
        kwargs.setdefault("conn_id", kwargs.pop(argument, usual))
        base.__init__(self, **kwargs)

    return type(base)(name, (base,), {"__init__": __init__, "__module__": __name__})


def forward_to(module: str) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in SQL_OPERATORS:
            return sql_operator(name)
        if name == "SubDagOperator":
            return SubDagOperator
        return getattr(importlib.import_module(module), RENAMED_CLASSES.get(name, name))

    return find


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> Any:
    return timezone.utcnow().replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - timedelta(n)


def exists(module: str) -> bool:
    try:
        return module in sys.modules or importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def restore_modules() -> None:
    for old, new in MOVED_MODULES.items():
        if not exists("airflow." + old):
            module = sys.modules["airflow." + old] = ModuleType("airflow." + old)
            setattr(module, "__getattr__", forward_to(new))
    airflow.macros = sys.modules["airflow.macros"]
    airflow.utils.dates.days_ago = days_ago
    setattr(importlib.import_module("airflow.utils.decorators"), "apply_defaults", lambda function: function)
