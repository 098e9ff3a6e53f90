"""All that an import has to tell."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dagward_airflow.importer.drafts import DagDraft, LoadedFile, Lookups
from dagward_airflow.importer.installation import Installation
from dagward_airflow.names import connection_secret, variable_secret


def lookups_of_dag(dag: DagDraft) -> Lookups:
    lookups = Lookups()
    for task in (task for task in dag.tasks.values() if not task.fails):
        lookups |= task.native.lookups if task.native else task.lookups | dag.lookups
    return lookups


@dataclass
class Outcome:
    folder: Path
    version: int
    installation: Installation
    files: list[LoadedFile]
    dags: dict[str, DagDraft]
    notes: list[str] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)  # What became of each file that the import writes.

    def failures(self) -> list[dict[str, Any]]:
        """What fails, or is missing, until a person has mended it."""
        found: list[dict[str, Any]] = [
            {"file": each.file, "message": error} for each in self.files for error in each.errors
        ]
        for dag in self.dags.values():
            where = {"file": dag.file, "dag": dag.id}
            found += [where | {"message": dag.schedule.failure}] if dag.schedule.failure else []
            found += [where | {"task": task.id, "message": task.failure} for task in dag.tasks.values() if task.fails]
        return found

    def secrets(self) -> list[dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for dag in self.dags.values():
            lookups = lookups_of_dag(dag)
            needed = self.installation.split(lookups).secrets
            named = [(connection_secret(name), "connection", name) for name in lookups.connections]
            named += [(variable_secret(name), "variable", name) for name in lookups.variables]
            for secret, kind, name in named + [(name, "environment variable", name) for name in lookups.environment]:
                if secret in needed:
                    entry = found.setdefault(secret, {"name": secret, "kind": kind, "airflow_name": name, "dags": []})
                    entry["dags"].append(dag.id)
        return [found[name] for name in sorted(found)]

    def pools(self) -> dict[str, int | None]:
        """The size of each pool that a task claims, if it is known."""
        sizes: dict[str, int | None] = {}
        for dag in self.dags.values():
            for claim in (task.limits.get("pool", ()) for task in dag.tasks.values()):
                for name in [claim] if isinstance(claim, str) else claim:
                    sizes[name] = dag.pools.get(name, self.installation.pools.get(name))
        return dict(sorted(sizes.items()))

    def count_tasks(self) -> dict[str, int]:
        tasks = [task for dag in self.dags.values() for task in dag.tasks.values() if task.airflow_id]
        native, failing = sum(bool(task.native) for task in tasks), sum(task.fails for task in tasks)
        return {"native": native, "python": len(tasks) - native - failing, "failing": failing}
