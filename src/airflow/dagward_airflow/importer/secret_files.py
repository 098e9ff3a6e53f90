"""Copies the connections and variables that the DAGs need out of Airflow, as the files of a `secrets_dir`."""

import json
import os
from pathlib import Path

from cryptography.fernet import InvalidToken

from dagward_airflow.importer.outcome import Outcome
from dagward_airflow.importer.program import Refusal
from dagward_airflow.importer.target import replace


def write_secrets(outcome: Outcome, folder: Path) -> None:
    """A secret that is there already may have been changed on purpose, so it stays."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    installation = outcome.installation
    for secret in outcome.secrets():
        name, path = secret["airflow_name"], folder / secret["name"]
        try:
            if secret["kind"] == "environment variable":
                text = os.environ.get(name)
            elif secret["kind"] == "variable":
                text = installation.variable(name)
            else:
                fields = installation.stored_connection(name)
                fields = fields and {
                    key: value for key, value in fields.items() if value is not None and key != "conn_id"
                }
                text = installation.environment.get(secret["name"]) or (json.dumps(fields) if fields else None)
        except (InvalidToken, ValueError):
            raise Refusal(
                f"cannot decrypt the {secret['kind']} {name}; set AIRFLOW__CORE__FERNET_KEY as Airflow has it"
            ) from None
        if text is None:
            advice = f"Create the secret `{secret['name']}`, or import again where Airflow's database can be read"
            outcome.notes.append(f"The {secret['kind']} `{name}` was not found. {advice}.")
        elif not path.exists():
            replace(path, text + "\n", 0o600)
