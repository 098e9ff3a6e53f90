"""`dagward import airflow` has checked its arguments, and hands them over to this."""

import argparse
import os
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import metadata
from pathlib import Path

from dagward_airflow.environment import start_airflow
from dagward_airflow.importer.program import Refusal

ADVICE = "give --python PATH, a Python that has Airflow 3.1 and all that your DAGs import, also for DAGs of Airflow 2"


def check_airflow() -> None:
    """The runner uses parts of Airflow that change from one minor version to the next."""
    for package in ("apache-airflow-core", "apache-airflow"):
        for found in metadata.distributions(name=package):
            if found.version.startswith("3.1."):
                return
            raise Refusal(f"{sys.executable} has Airflow {found.version}; {ADVICE}")
    raise Refusal(f"{sys.executable} has no Airflow; {ADVICE}")


def find_home() -> str | None:
    """Airflow's own folder, if there is one."""
    home = os.path.abspath(os.path.expanduser(os.environ.pop("AIRFLOW_HOME", "~/airflow")))
    if not os.path.isdir(home):
        return None
    os.environ["AIRFLOW_HOME"] = home
    return home


def run(arguments: argparse.Namespace, scratch: str) -> int:
    folder = Path(os.path.abspath(arguments.folder))
    if not folder.is_dir():
        raise Refusal(f"{arguments.folder} is no folder; give the one that has Airflow's DAG files")
    if arguments.secrets and any(
        arguments.secrets.resolve().is_relative_to(each.resolve()) for each in (folder, arguments.out)
    ):
        raise Refusal("--secrets must be outside the DAG folders, which tasks can read and which may go into git")
    check_airflow()
    home = find_home()
    os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "CRITICAL"
    with redirect_stdout(sys.stderr):
        start_airflow(str(folder), scratch)
        from dagward_airflow.importer.conversion import import_folder
    return import_folder(arguments, folder, home)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser("dagward import airflow")
    parser.add_argument("--dagward", required=True)
    parser.add_argument("--folder", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--secrets", type=Path)
    parser.add_argument("--from-version", type=int)
    parser.add_argument("--json", action="store_true")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return run(parser.parse_args(words), scratch)
    except (Refusal, OSError) as error:
        print(f"dagward: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
