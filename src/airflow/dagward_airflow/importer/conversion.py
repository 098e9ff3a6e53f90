"""The steps of an import, from Airflow's folder to the files."""

import argparse
import json
import os
from pathlib import Path

from dagward_airflow.importer.dag_files import DagFile, DagWriter, file_name
from dagward_airflow.importer.drafts import DagDraft, LoadedFile
from dagward_airflow.importer.fallbacks import fall_back
from dagward_airflow.importer.installation import read_installation
from dagward_airflow.importer.links import Linker
from dagward_airflow.importer.outcome import Outcome
from dagward_airflow.importer.program import Program, Refusal
from dagward_airflow.importer.report import DATES, REPORT_FILE, failure_text, report_text, summary
from dagward_airflow.importer.secret_files import write_secrets
from dagward_airflow.importer.shared_files import links_of, shared_files
from dagward_airflow.importer.survey import load_folder
from dagward_airflow.importer.target import BESIDE, KEPT, Target
from dagward_airflow.importer.verification import verified_files
from dagward_airflow.importer.yaml_text import one_line


def collect_dags(files: list[LoadedFile]) -> dict[str, DagDraft]:
    """A file that imports a DAG from another file has that DAG too, which is no mistake."""
    by_id: dict[str, DagDraft] = {}
    for loaded in files:
        for dag in loaded.dags:
            first = by_id.setdefault(dag.id, dag)
            if (first.airflow_id, first.tasks, first.schedule) != (dag.airflow_id, dag.tasks, dag.schedule):
                loaded.errors.append(
                    f"{first.file} has another DAG with the id {dag.id}, and only that one is imported"
                )
    return {dag.airflow_id: dag for _, dag in sorted(by_id.items())}


def runner_command(program: Program) -> str:
    """Tasks have these two folders on their PATH."""
    path = Path(program.path).with_name("dagward-airflow")
    return path.name if str(path.parent) in ("/usr/bin", "/usr/local/bin") else str(path)


def survey(folder: Path, version: int | None) -> Outcome:
    installation, trouble = read_installation()
    files, version = load_folder(folder, version, installation)
    outcome = Outcome(folder, version, installation, files, collect_dags(files))
    if trouble:
        outcome.notes.append(
            f"Airflow's database could not be read, so its connections, variables and pools are not known: {trouble}"
        )
    if not outcome.dags and not outcome.failures():
        raise Refusal(f"{folder} has no DAG")
    return outcome


def write_files(outcome: Outcome, home: str | None, target: Target, program: Program) -> None:
    dags, shared = outcome.dags, shared_files(outcome.folder, home)

    def write() -> dict[str, DagFile]:
        fall_back(dags, outcome.installation)
        return {
            name: DagWriter(dag, runner_command(program), outcome.installation).write() for name, dag in dags.items()
        }

    files = verified_files(dags, write, shared, program)
    for dag_id in sorted(target.earlier["dags"].keys() - dags.keys()):
        outcome.notes.append(f"`{dag_id}` was imported earlier, and has not been found now. Its file is left as it is.")
    # What a DAG file needs is there before the daemon sees that file.
    target.save_links(links_of(dags))
    try:
        outcome.results = {name: target.put(name, text) for name, text in shared.items()}
        for dag_id, file in files.items():
            # A command may hold a password, so whoever could not read the Python cannot read this either.
            mode = os.stat(outcome.folder / dags[dag_id].file).st_mode & 0o666 | 0o600
            outcome.results[file.name] = target.put(file.name, file.text, mode, dags[dag_id].id)
        outcome.results[REPORT_FILE] = target.put(REPORT_FILE, report_text(outcome))
    finally:
        target.save_links(links_of(dags))


def print_json(outcome: Outcome, out: Path) -> None:
    dags = [
        {
            "id": dag.id,
            "source": dag.file,
            "file": str(out / file_name(dag.id)),
            "result": outcome.results[file_name(dag.id)],
            "tasks": {
                task.id: "native" if task.native else "failing" if task.fails else "python"
                for task in dag.tasks.values()
            },
        }
        for dag in outcome.dags.values()
    ]
    found = {"report": str(out / REPORT_FILE), "from_version": outcome.version, "notes": outcome.notes, "dags": dags}
    print(
        json.dumps(
            found | {"not_carried_over": outcome.failures(), "secrets": outcome.secrets(), "pools": outcome.pools()},
            indent=2,
        )
    )


def print_summary(outcome: Outcome, out: Path) -> None:
    lines = [summary(outcome), DATES[outcome.version], *outcome.notes, *map(failure_text, outcome.failures())]
    for name, result in outcome.results.items():
        if result in (KEPT, BESIDE):
            lines.append(
                f"{name} stays as you have left it" + (f"; this import's is {name}.new" if result == BESIDE else "")
            )
    lines.append(
        f"New DAGs start paused. {out / REPORT_FILE} has the secrets and pools to create, and how to cut over."
    )
    print("\n".join(one_line(line.replace("`", "")) for line in lines))


def import_folder(arguments: argparse.Namespace, folder: Path, home: str | None) -> int:
    program = Program(arguments.dagward)
    target = Target(arguments.out, folder, program)
    outcome = survey(folder, arguments.from_version)
    Linker(outcome.dags, program).link()
    write_files(outcome, home, target, program)
    if arguments.secrets:
        write_secrets(outcome, arguments.secrets)
    (print_json if arguments.json else print_summary)(outcome, arguments.out)
    return 1 if any(each.errors for each in outcome.files) else 0
