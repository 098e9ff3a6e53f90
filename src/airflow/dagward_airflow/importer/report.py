"""The report: what needs a person, what to set up, how to cut over, and how each DAG differs from Airflow's."""

import re
from collections.abc import Iterator
from typing import Any

from airflow.configuration import conf

from dagward_airflow.importer.drafts import DagDraft
from dagward_airflow.importer.inherited import is_set
from dagward_airflow.importer.outcome import Outcome, lookups_of_dag
from dagward_airflow.importer.yaml_text import one_line, yaml_lines

REPORT_FILE = "airflow-report.md"
NO_LIMIT = 1000
DATES = {
    2: "The DAGs are taken to have run in Airflow 2, where a run's logical date is the start of its interval.",
    3: "The DAGs are taken to have run in Airflow 3, where a run's logical date is by default its own slot.",
}
SECRETS = """
## Secrets to create

A task fails if it lacks one of its secrets. A connection is a URI or JSON, as in Airflow's variables of the same names.
To copy them out of Airflow, import again with `--secrets DIR`, and then move them to the daemon:

```sh
sudo install -o dagward-daemon -m 400 -t /etc/dagward/secrets DIR/* && rm -r DIR
```
"""
CUT_OVER = """
## Cutting over

Every DAG starts paused, since Airflow still runs it. Move DAGs that wait for each other together.

1. Try it where that does no harm: `dagward trigger DAG --wait`. Its tasks really run.
2. Just after one of its runs has ended in Airflow: `airflow dags pause DAG`
3. `dagward resume DAG`
4. `dagward gaps DAG` lists the slots that passed while it was paused here.
   If Airflow has run them: `dagward gaps DAG --accept`. If not: `dagward backfill DAG --missing`

Tasks that keep their Python still need Airflow's Python and its DAG folder, but none of its services.
"""
DIFFERENCES = """## Differences

These hold for every DAG:

- Any failed task fails the run, and a task with no timeout of its own has one of 24 hours.
- A task gets only those variables of Airflow's environment that its own code names. Add any that the programs which it
  calls need to `env` or `secrets`.
- In a native script, the quotes and the `$` in a variable or an XCom are plain text."""


def plain(text: str) -> str:
    """Users' text stays text, apart from the names that are set as code."""
    pieces = re.split(r"(`[^`]*`)", one_line(text))
    return "".join(piece if place % 2 else re.sub(r"([\\<\[*`])", r"\\\1", piece) for place, piece in enumerate(pieces))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def summary(outcome: Outcome) -> str:
    tasks = outcome.count_tasks()
    dags = sum(not dag.starts for dag in outcome.dags.values())
    return (
        f"{counted(dags, 'DAG')} with {counted(sum(tasks.values()), 'task')}: {tasks['native']} in a native form, "
        f"{tasks['python']} with their Python, and {tasks['failing']} not carried over."
    )


def failure_text(failure: dict[str, Any]) -> str:
    if "task" in failure:
        return f"`{failure['dag']}`: the task `{failure['task']}` fails, since {failure['message']}."
    if "dag" in failure:
        return f"`{failure['dag']}`: its runs on schedule fail, since {failure['message']}. A trigger works."
    return f"`{failure['file']}` has not loaded: {failure['message']}"


def secrets_section(outcome: Outcome) -> Iterator[str]:
    if not (secrets := outcome.secrets()):
        return
    yield SECRETS
    for each in secrets:
        yield "- " + plain(
            f"`{each['name']}`: the {each['kind']} {each['airflow_name']}, for {', '.join(each['dags'])}"
        )
    if outcome.installation.version is None:
        yield "\nIf Airflow lacks one of these too, move its name from `secrets` to the variable `AIRFLOW_UNSET`."


def settings_section(outcome: Outcome) -> Iterator[str]:
    pools = outcome.pools()
    sizes = {name: NO_LIMIT if size == -1 else size or 1 for name, size in pools.items()}
    yield "\n## Settings\n\nThese match Airflow's. A task fails if its pool is missing from Dagward's configuration.\n"
    yield "```yaml\n" + yaml_lines(
        {"workers": conf.getint("core", "parallelism")} | ({"pools": sizes} if pools else {})
    ) + "```"
    if unknown := [name for name, size in pools.items() if not size]:
        yield "\n" + plain(f"Correct the size of {', '.join(unknown)}, which `airflow pools list` shows.")


def remarks_on(dag: DagDraft, outcome: Outcome) -> Iterator[str]:
    if dag.airflow_id in outcome.installation.paused:
        yield "It is paused in Airflow too."
    if dag.version != outcome.version:
        yield f"Its file is written for Airflow {dag.version}, so it has that version's dates."
    if dag.id != dag.airflow_id:
        yield f"Its id was `{dag.airflow_id}`."
    yield from dag.notes
    if unset := sorted(name for name in lookups_of_dag(dag).environment if not is_set(name)):
        yield f"Its code reads {', '.join(unset)}, which the import lacked. If Airflow has it, import again with it."
    for task in dag.tasks.values():
        if task.native and task.native.remark:
            yield f"`{task.id}` {task.native.remark}."
        if task.native and task.native.keys.keys() & {"dag", "approval"} and task.limits.keys() - {"timeout"}:
            yield f"`{task.id}` runs no command, so it has no retries, pool or priority."
        if task.why_python and not task.fails:
            yield f"`{task.id}` keeps its Python, since {task.why_python}."


def report_lines(outcome: Outcome) -> Iterator[str]:
    yield f"# The import from Airflow\n\n{summary(outcome)}\n"
    yield f"{DATES[outcome.version]}\nIf that is wrong, import again with `--from-version {5 - outcome.version}`."
    yield from (f"\n{plain(note)}" for note in outcome.notes)
    if failures := outcome.failures():
        yield "\n## Not carried over\n"
        yield from (f"- {plain(failure_text(each))}" for each in failures)
    yield from secrets_section(outcome)
    yield from settings_section(outcome)
    yield CUT_OVER
    yield DIFFERENCES
    for dag in outcome.dags.values():
        if remarks := list(remarks_on(dag, outcome)):
            yield f"\n### `{dag.id}`\n"
            yield from (f"- {plain(remark)}" for remark in remarks)


def report_text(outcome: Outcome) -> str:
    return "\n".join(report_lines(outcome)) + "\n"
