"""The names and numbers on which an imported DAG file and the runner must agree."""

import hashlib
import re
from typing import Any

SKIP_EXIT = 99
FATAL_EXIT = 98
NOT_YET_EXIT = 97

LINKS_FILE = "_airflow.json"
CALLBACKS_TASK = "airflow_callbacks"
DATES_TASK = "airflow_dates"
# All first tasks need one of these where the DAG's runs may be ones that Airflow would not have started.
EVENTS_GATE = "airflow_assets"
SCHEDULE_GATE = "not_carried_over"
CONF_PARAM = "airflow_conf"
DATE_PARAM = "airflow_logical_date"
INDEXES_OUTPUT = "indexes"
RETURN_KEY = "return_value"
# An output with this ending stands for a value that is in a file.
FILE_ENDING = "-file"
SKIP_KEY = "skipmixin_key"
# This variable lists the connections and variables that Airflow did not have either.
UNSET_VARIABLE = "AIRFLOW_UNSET"

LONGEST_ID = 128


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def dagward_id(name: str) -> str:
    """Airflow allows longer ids, and ids that start with a dot or a hyphen."""
    name = "_" + name if name.startswith((".", "-")) else name
    return name if len(name) <= LONGEST_ID else f"{name[:LONGEST_ID - 17]}-{short_hash(name)}"


def counter_id(task_id: str) -> str:
    """The task that finds out how many instances a mapped task has."""
    return dagward_id(task_id + "-count")


def secret_name(prefix: str, name: str) -> str:
    """Airflow's own variable for a connection or a variable, but with nothing that a shell would refuse in a name."""
    return prefix + re.sub(r"[^A-Z0-9_]", lambda odd: "_" if odd[0].isascii() else f"_{ord(odd[0]):X}", name.upper())


def connection_secret(conn_id: str) -> str:
    return secret_name("AIRFLOW_CONN_", conn_id)


def variable_secret(key: str) -> str:
    return secret_name("AIRFLOW_VAR_", key)


def output_name(key: str) -> str:
    """An XCom key can be any text, and some names of outputs have a meaning of their own."""
    if (
        re.fullmatch(r"\w[\w-]{0,99}", key, re.ASCII)
        and key not in ("progress", "cursor", "checkpoint")
        and not key.endswith(FILE_ENDING)
    ):
        return key
    return f"xcom.{re.sub(r'[^A-Za-z0-9]+', '_', key)[:80]}.{short_hash(key)[:8]}"


def is_about(event: dict[str, Any], name: str | None, uri: str | None, alias: str | None) -> bool:
    """Whether an asset, or an event of one, is the one that goes by these names."""
    if alias:
        return bool(event.get("alias") == alias)
    return "uri" in event and name in (None, event["name"]) and uri in (None, event["uri"])
