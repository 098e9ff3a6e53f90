"""A connection in a secret has one of the two forms that Airflow takes in a variable: a URI, or JSON."""

from typing import Any

from airflow.sdk import Connection
from airflow.sdk.execution_time.comms import ConnectionResult

CONNECTION_FIELDS = ("conn_id", "conn_type", "host", "schema", "login", "password", "port", "extra")
# Airflow's stock connection to the file system is no secret.
FILE_SYSTEM = "fs_default"


def connection_from_text(conn_id: str, text: str) -> Any:
    found = Connection.from_json(text, conn_id) if text.lstrip().startswith("{") else Connection.from_uri(text, conn_id)
    return ConnectionResult(**{field: getattr(found, field) for field in CONNECTION_FIELDS})
