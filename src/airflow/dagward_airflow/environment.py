"""Makes Airflow a library that needs no service. Both commands call this before they import any of it."""

import logging
import os
import sys
import warnings

SETTINGS = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
    "AIRFLOW__LOGGING__REMOTE_LOGGING": "False",
    "AIRFLOW__METRICS__STATSD_ON": "False",
    "AIRFLOW__METRICS__OTEL_ON": "False",
    "AIRFLOW__TRACES__OTEL_ON": "False",
    # With this, Airflow opens no engine for its database as it is imported.
    "PYTHON_OPERATORS_VIRTUAL_ENV_MODE": "1",
}


def start_airflow(dags_folder: str, scratch: str) -> None:
    """Whatever Airflow writes by itself goes to `scratch`."""
    os.environ.update(SETTINGS, AIRFLOW__CORE__DAGS_FOLDER=dags_folder)
    os.environ["AIRFLOW__LOGGING__BASE_LOG_FOLDER"] = os.path.join(scratch, "airflow-logs")
    os.environ.setdefault("AIRFLOW_HOME", os.path.join(scratch, "airflow"))
    sys.path.append(dags_folder)
    import airflow  # noqa: F401

    # It would begin each task's log with a list of its plugins.
    logging.getLogger("alembic").setLevel(logging.WARNING)
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("ignore", category=category)
