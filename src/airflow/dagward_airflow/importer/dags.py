"""Makes the draft of a DAG."""

import re
from collections import defaultdict
from typing import Any

import pendulum
from airflow.sdk import Asset, AssetAlias

from dagward_airflow.importer.drafts import DagDraft, Keys, Lookups, TaskDraft
from dagward_airflow.importer.lookups import lookups_of_code, templates_of
from dagward_airflow.importer.schedules import schedule_of
from dagward_airflow.importer.source import Source
from dagward_airflow.importer.tasks import drafts_of
from dagward_airflow.importer.units import duration
from dagward_airflow.names import CALLBACKS_TASK, CONF_PARAM, dagward_id
from dagward_airflow.operators import callbacks_in
from dagward_airflow.params import is_optional, param_text

CONF_KEYS = {"default": "{}", "description": "More of the run's conf, as a JSON object"}
DATE_KEYS = {"default": "", "description": "The run's logical date, if it is not that of its interval"}
LOST_FROM_DAG = {
    "deadline": "Its deadline alert is not carried over. Set `due`.",
    "fail_fast": "It had `fail_fast`. Here, the other tasks go on after one has failed.",
    "max_consecutive_failed_dag_runs": "It is not paused after failures in a row. They open an incident.",
    "access_control": "Its `access_control` is not carried over. Dagward's roles hold for all DAGs.",
}


def keys_of(dag: Any, source: Source) -> Keys:
    keys = {
        "name": dag.dag_display_name != dag.dag_id and dag.dag_display_name,
        "description": source.is_fixed(dag.description) and (dag.description or "").strip(),
        "owner": ", ".join(sorted({task.owner for task in dag.tasks} - {"airflow", "", None})),
        "tags": sorted(dag.tags),
        "catchup": dag.catchup and dag.timetable.periodic and "all",
        # The runner cannot wait for an earlier run, so such runs must not overlap.
        "max_active_runs": 1 if any(task.depends_on_past for task in dag.tasks) else dag.max_active_runs,
        "max_active_tasks": dag.max_active_tasks,
        "timeout": dag.dagrun_timeout and duration(dag.dagrun_timeout),
    }
    return {"max_active_runs": 1} | {name: value for name, value in keys.items() if value}


def param_keys(param: Any) -> Any:
    value = param.serialize()["value"] if param.has_value else None
    keys = {
        "default": param_text(value) if is_optional(param) else None,
        "choices": [param_text(each) for each in param.schema.get("enum", ())] or None,
        "pattern": "-?[0-9]+" if param.schema.get("type") == "integer" else None,
        "description": param.description and " ".join(param.description.split()),
    }
    keys = {name: each for name, each in keys.items() if each is not None}
    return keys["default"] if list(keys) == ["default"] else keys or None


def params_of(dag: Any, source: Source, text: str, notes: list[str]) -> Keys:
    params: Keys = {}
    for name in dag.params:
        param = dag.params.get_param(name)
        is_taken = name.upper() in map(str.upper, params)
        if (
            re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            and not is_taken
            and source.is_fixed(param.value if param.has_value else None)
        ):
            params[name] = param_keys(param)
        else:
            notes.append(f"The param `{name}` keeps its default in Python. To set it, use the param `{CONF_PARAM}`.")
    if len(params) < len(dag.params) or re.search(r"""dag_run['"]?[\])]?\.conf\b""", text):
        params[CONF_PARAM] = CONF_KEYS
    return params


def notes_on_tasks(dag: Any) -> list[str]:
    tasks_by_note = defaultdict(list)
    for task in dag.tasks:
        given = task.partial_kwargs if task.is_mapped else task._BaseOperator__init_kwargs
        losses = {
            "Airflow's mails are not sent. Dagward's alerts take their place": task.email,
            "The SLA is not carried over. Set `due` or `slow_after`": given.get("sla"),
            "The queue or the executor's settings are not carried over, so the task runs on this machine": (
                task.queue != "default" or task.executor or task.executor_config
            ),
            "A task that depends on the past fails where Airflow had it wait. Mend the earlier run, and retry": (
                task.depends_on_past
            ),
            "The rule for priorities is not carried over": not isinstance(given.get("weight_rule", ""), str),
        }
        for note in filter(losses.get, losses):
            tasks_by_note[note].append(task.task_id)
    return [
        f"{note} ({'all tasks' if len(ids) == len(dag.tasks) else ', '.join(f'`{each}`' for each in ids)})."
        for note, ids in tasks_by_note.items()
    ]


def producers_of(dag: Any) -> list[dict[str, Any]]:
    producers = []
    for task in dag.tasks:
        assets = [each for each in task.outlets if isinstance(each, Asset)]
        aliases = [each.name for each in task.outlets if isinstance(each, AssetAlias)]
        if assets or aliases:
            described = [{name: getattr(each, name) for name in ("name", "uri", "group", "extra")} for each in assets]
            ids = {"dag": dag.dag_id, "task": task.task_id, "id": dagward_id(task.task_id)}
            producers.append({**ids, "assets": described, "aliases": aliases})
    return producers


def keep_dates_in_python(dag: Any, draft: DagDraft) -> None:
    """Only the runner knows a task's first and last date."""
    now = pendulum.now()
    for task in dag.tasks if draft.schedule.rules else ():
        if task.end_date or (task.start_date and task.start_date > now):
            draft.tasks[dagward_id(task.task_id)].keep_python(
                "it has an end_date, or a start_date that is still to come"
            )
    if draft.schedule.rules and dag.end_date:
        draft.notes.append(f"After its end_date, {dag.end_date:%F}, its runs are skipped. Remove the file then.")


def add_callbacks(dag: Any, draft: DagDraft, source: Source) -> None:
    if callbacks := callbacks_in(dag.on_success_callback, dag.on_failure_callback):
        needed = {need for task in draft.tasks.values() for need in (*task.order["needs"], task.order.get("each"))}
        order = {"needs": [task for task in draft.tasks if task not in needed], "when": "always"}
        lookups = lookups_of_code(source.folder, callbacks)
        draft.tasks[CALLBACKS_TASK] = TaskDraft(CALLBACKS_TASK, "", "The DAG's callbacks", order, {}, {}, lookups)


def draft_of(dag: Any, file: str, version: int, source: Source, lookups: Lookups) -> DagDraft:
    notes = [note for name, note in LOST_FROM_DAG.items() if getattr(dag, name, None)] + notes_on_tasks(dag)
    text = "\n".join([source.text, *map(templates_of, dag.tasks)])
    schedule = schedule_of(dag, version, notes)
    keys, params = keys_of(dag, source), params_of(dag, source, text, notes)
    draft = DagDraft(
        dagward_id(dag.dag_id), dag.dag_id, file, version, keys, params, schedule, {}, lookups, notes=notes
    )
    for task in in_order(dag):
        for each in drafts_of(task, draft, source, text):
            if draft.tasks.setdefault(each.id, each) is not each:
                raise ValueError(f"two of its tasks would have the id {each.id}")
    keep_dates_in_python(dag, draft)
    add_callbacks(dag, draft, source)
    draft.producers = producers_of(dag)
    groups = dag.task_group_dict.items()
    draft.groups = {name: sorted(dagward_id(task.task_id) for task in group.iter_tasks()) for name, group in groups}
    return draft


def in_order(dag: Any) -> list[Any]:
    """The tasks as the file has made them, but each after its parents."""
    placed: dict[str, Any] = {}
    waiting = list(reversed(dag.tasks))
    while waiting:
        if parents := sorted(waiting[-1].upstream_task_ids - placed.keys(), reverse=True):
            waiting += map(dag.get_task, parents)
        else:
            task = waiting.pop()
            placed[task.task_id] = task
    return list(placed.values())
