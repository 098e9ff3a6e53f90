"""What the user's Airflow knows beside its DAG folder: connections, variables and pools. Nothing there is changed."""

import os
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy
from airflow.configuration import conf
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from dagward_airflow.connections import CONNECTION_FIELDS, connection_from_text
from dagward_airflow.importer.drafts import Lookups
from dagward_airflow.importer.inherited import is_set
from dagward_airflow.names import connection_secret, variable_secret


@dataclass
class Needs:
    """The names of variables."""

    secrets: list[str]
    unset: list[str]  # Airflow did not have these either.
    empty: list[str]  # A secret cannot be empty.


@dataclass
class Installation:
    environment: dict[str, str]  # The connections and variables that are set as AIRFLOW_CONN_ and AIRFLOW_VAR_.
    connections: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    pools: dict[str, int] = field(default_factory=dict)
    paused: set[str] = field(default_factory=set)
    version: int | None = None  # It is None if the database was not read.
    has_backend: bool = False  # Whether something like Vault is asked first.

    def lacks(self, secret: str, name: str, stored: dict[str, Any]) -> bool:
        return self.version is not None and secret not in self.environment and name not in stored

    def split(self, lookups: Lookups) -> Needs:
        wanted = {connection_secret(name): (name, self.connections) for name in lookups.connections}
        wanted |= {variable_secret(name): (name, self.variables) for name in lookups.variables}
        absent = {secret for secret, where in wanted.items() if self.lacks(secret, *where)}
        empty = {variable_secret(name) for name in lookups.variables if self.is_empty(name)}
        secrets = (wanted.keys() - absent - empty) | set(filter(is_set, lookups.environment))
        return Needs(sorted(secrets), [] if self.has_backend else sorted(absent), sorted(empty))

    def stored_connection(self, conn_id: str) -> dict[str, Any] | None:
        if not (row := self.connections.get(conn_id)):
            return None
        hidden = {"password": row["is_encrypted"], "extra": row["is_extra_encrypted"]}
        return {name: decrypted(row[name], hidden.get(name, False)) for name in CONNECTION_FIELDS}

    def is_empty(self, key: str) -> bool:
        try:
            return self.variable(key) == ""
        except (InvalidToken, ValueError):
            return False

    def variable(self, key: str) -> str | None:
        row = self.variables.get(key)
        return self.environment.get(variable_secret(key), row and decrypted(row["val"], row["is_encrypted"]))


def decrypted(text: str | None, is_encrypted: bool) -> str | None:
    if not text or not is_encrypted:
        return text
    keys = MultiFernet([Fernet(key) for key in conf.get("core", "fernet_key").split(",")])
    return str(keys.decrypt(text.encode()).decode())


def read_database(found: Installation) -> None:
    """Plain SQL reads the database of Airflow 2 as well."""
    url = sqlalchemy.engine.make_url(conf.get("database", "sql_alchemy_conn"))
    is_file = url.get_backend_name() == "sqlite"
    if is_file and not os.path.isfile(url.database or ""):
        return
    patience = {} if is_file else {"connect_timeout": 10}
    with sqlalchemy.create_engine(url, connect_args=patience, poolclass=sqlalchemy.pool.NullPool).connect() as database:

        def rows(table: str) -> list[dict[str, Any]]:
            return [dict(row) for row in database.execute(sqlalchemy.text(f"SELECT * FROM {table}")).mappings()]

        tables = sqlalchemy.inspect(database).get_table_names()
        if "variable" in tables:
            found.connections = {row["conn_id"]: row for row in rows("connection")}
            found.variables = {row["key"]: row for row in rows("variable")}
            found.pools = {row["pool"]: row["slots"] for row in rows("slot_pool")}
            found.paused = {row["dag_id"] for row in rows("dag") if row["is_paused"]}
            found.version = 3 if "dag_version" in tables else 2


def read_installation() -> tuple[Installation, str]:
    """Also gives any error of the database. The variables leave the environment, so that each use of one is seen."""
    names = [name for name in os.environ if name.startswith(("AIRFLOW_CONN_", "AIRFLOW_VAR_"))]
    found = Installation(
        {name: os.environ.pop(name) for name in names}, has_backend=bool(conf.get("secrets", "backend"))
    )
    try:
        read_database(found)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        return found, str(getattr(error, "orig", error)).partition("\n")[0]
    return found, ""


class LoadAnswers:
    """Answers what a DAG file asks as it loads, and notes it, since each of its tasks will load the file again."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.lookups = Lookups()

    def send(self, msg: Any) -> Any:
        match msg:
            case comms.GetVariable():
                self.lookups.variables.add(msg.key)
                value = self.installation.variable(msg.key)
                if value is None:
                    return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND)
                return comms.VariableResult(key=msg.key, value=value)
            case comms.GetConnection():
                self.lookups.connections.add(msg.conn_id)
                return self.connection(msg.conn_id)
            case comms.MaskSecret():
                return None
        raise RuntimeError(f"as it loads, it asks Airflow's server for {msg.type}, which Dagward has no answer to")

    def connection(self, conn_id: str) -> Any:
        if text := self.installation.environment.get(connection_secret(conn_id)):
            return connection_from_text(conn_id, text)
        if fields := self.installation.stored_connection(conn_id):
            return comms.ConnectionResult(**fields)
        return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND)
