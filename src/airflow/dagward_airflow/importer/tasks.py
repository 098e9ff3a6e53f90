"""Makes the draft of a task."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

from airflow.sdk import AssetAlias, BaseSensorOperator
from airflow.sdk.definitions._internal.expandinput import NotFullyPopulated

from dagward_airflow.conditions import further_condition, parents_in_group, rule_of, when_of
from dagward_airflow.importer.drafts import DagDraft, Keys, NeedsPython, TaskDraft
from dagward_airflow.importer.lookups import lookups_of
from dagward_airflow.importer.native.forms import callbacks_of, native_form
from dagward_airflow.importer.native.other_dags import call_of
from dagward_airflow.importer.source import Source
from dagward_airflow.importer.templates import Translator
from dagward_airflow.importer.units import duration
from dagward_airflow.names import FATAL_EXIT, INDEXES_OUTPUT, counter_id, dagward_id
from dagward_airflow.operators import class_names, is_sensor, returns_last_line, why_it_cannot_run

# Airflow's own timeout must come first, since it calls callbacks and may mean a skip.
TIME_TO_LOAD = timedelta(minutes=1)
MOST_LISTED_INDEXES = 20
SKIPPING = re.compile(r"SkipException|skip_(on_)?exit_code|soft_fail|exit\W+99\b")


def order_of(task: Any) -> Keys:
    needs = [] if rule_of(task) == "always" else sorted(map(dagward_id, task.upstream_task_ids))
    return {"needs": needs, "when": when_of(task) if needs else "success"}


def limits_of(task: Any, dag: DagDraft) -> Keys:
    keys: Keys = {"timeout": task.execution_timeout and duration(task.execution_timeout), "user": task.run_as_user}
    if task.retries:
        longest = (task.max_retry_delay or timedelta(days=1)) if task.retry_exponential_backoff else task.retry_delay
        first = min(task.retry_delay, task.max_retry_delay or task.retry_delay)
        keys |= {
            "retries": task.retries,
            "retry_delay": duration(first),
            "max_retry_delay": duration(max(longest, first)),
        }
    pools = {} if task.pool == "default_pool" else {task.pool: task.pool_slots}
    at_once = [count for count in (task.max_active_tis_per_dag, task.max_active_tis_per_dagrun) if count]
    if task.max_active_tis_per_dag and dag.keys["max_active_runs"] > 1:
        name = dagward_id(f"{dag.id}.{task.task_id}")
        dag.pools[name], pools[name] = task.max_active_tis_per_dag, 1
    keys |= {
        "pool": next(iter(pools)) if list(pools.values()) == [1] else pools,
        "max_parallel": task.get_needs_expansion() and at_once and min(at_once),
        # Airflow's usual weight is 1, and Dagward's is 0.
        "priority": task.priority_weight - (task.priority_weight <= 1),
    }
    return {name: value for name, value in keys.items() if value}


def can_be_polled(task: Any) -> bool:
    """Any other sensor may keep something in memory from one look to the next."""
    pokes = type(task).poke is not BaseSensorOperator.poke
    is_known = class_names(task)[0] in ("ExternalTaskSensor", "FileSensor", "DateTimeSensor", "TimeDeltaSensor")
    return pokes and bool(task.mode == "reschedule" or getattr(task, "deferrable", False) or is_known)


def waits_for_own_run(task: Any) -> bool:
    return not task.is_mapped and bool(task.wait_for_completion) and not task.trigger_run_id


def python_keys(task: Any) -> Keys:
    limit = task.execution_timeout
    keys: Keys = {}
    if is_sensor(task):
        limit = timedelta(seconds=task.timeout + task.poke_interval)
        if can_be_polled(task):
            keys |= {"poll": duration(task.poke_interval), "fatal_exit_codes": [1, FATAL_EXIT]}
        if task.soft_fail or task.never_fail:
            # What it waited for has not come, so the run's work is not done.
            keys["allow_skip"] = False
    elif class_names(task)[0] == "TriggerDagRunOperator" and waits_for_own_run(task):
        # If it held a worker, the run that it waits for might get none.
        keys |= {"poll": duration(min(task.poke_interval, 15)), "fatal_exit_codes": [1, FATAL_EXIT]}
    if limit and (is_sensor(task) or callbacks_of(task) or limit < 5 * TIME_TO_LOAD):
        keys["timeout"] = duration(limit + TIME_TO_LOAD)
    return keys


def fan_out(task: Any, draft: TaskDraft, source: Source) -> list[TaskDraft]:
    """Gives a mapped task its instances, and returns it with any task that must come before it."""
    if parents := [dagward_id(task_id) for task_id in parents_in_group(task) if rule_of(task) != "always"]:
        draft.order |= {"each": parents[0], "needs": [need for need in draft.order["needs"] if need != parents[0]]}
        return [draft]
    with suppress(NotFullyPopulated):
        if 0 < (count := task.get_parse_time_mapped_ti_count()) <= MOST_LISTED_INDEXES and not source.is_changing:
            draft.order["matrix"] = {"index": list(range(count))}
            return [draft]
    label = f"Counts the items of {task.task_id}"
    counter = TaskDraft(counter_id(task.task_id), "", label, draft.order, {}, {})
    indexes = "${{ tasks.%s.%s }}" % (counter.id, INDEXES_OUTPUT)
    draft.order = {"needs": [counter.id], "when": "success", "matrix": {"index": indexes}}
    return [counter, draft]


def may_skip(task: Any, text: str) -> bool:
    """Whether a run may succeed although the task has not, or has not named its assets."""
    is_optional = further_condition(task) or rule_of(task) in ("one_failed", "all_failed") or task.get_needs_expansion()
    has_alias = any(isinstance(outlet, AssetAlias) for outlet in task.outlets)
    return bool(is_optional or has_alias or SKIPPING.search(text))


def drafts_of(task: Any, dag: DagDraft, source: Source, text: str) -> list[TaskDraft]:
    name = task.task_display_name
    draft = TaskDraft(
        id=dagward_id(task.task_id),
        airflow_id=task.task_id,
        label=task.operator_name + (f": {name}" if name not in (task.task_id, task.label) else ""),
        order=order_of(task),
        limits=limits_of(task, dag),
        python=python_keys(task),
        lookups=lookups_of(source.folder, task, callbacks_of(task)),
        failure=why_it_cannot_run(task),
        is_text=returns_last_line(task),
        call=call_of(task),
    )
    translator = Translator(task, source, dag.schedule, dag.params, dag.version)
    translator.native.lookups.environment = draft.lookups.environment
    try:
        draft.native = native_form(task, translator, text)
    except NeedsPython as reason:
        draft.why_python = str(reason) or further_condition(task)
    except (TypeError, ValueError, AttributeError, KeyError, SyntaxError):
        draft.why_python = "it has an argument of an unusual kind"
    draft.may_skip = may_skip(task, text) or any(dag.tasks[need].may_skip for need in draft.order["needs"])
    return fan_out(task, draft, source) if task.get_needs_expansion() else [draft]
